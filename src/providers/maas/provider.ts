import { setTimeout as sleep } from 'node:timers/promises';
import type { MaasSettings } from '../../api/clouds/maas.js';
import { invalid, ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import type { Instance, InstanceRef, Provider } from '../provider.js';
import { gone, observeInBatch, unknown } from '../shared/batch.js';
import { sharingOverlaps } from '../../platform/overlap.js';
import { MaasApi } from './api.js';
import { Deployer, LAG_MS } from './deploy.js';
import { type Finding, Fleet } from './fleet.js';
import { describeFailure, explainFailure, type Machine, pathOf, STATUS, toInstance } from './machine.js';
import { planner } from './plan.js';

const POWER_POLL_MS = 1000;
const HIDDEN = 'MAAS does not show the machine to this user: another user has it, or this one has lost a right';

/** MAAS has no firewall, so there is no `setIngress`. */
export function maasProvider(context: ProviderContext<MaasSettings>): Provider {
  const api = new MaasApi(context);
  const fleet = new Fleet(api, context);
  const deployer = new Deployer(api, fleet, context);
  const share = sharingOverlaps<Instance>();
  /** What was released here. If another user takes it before the next look, that it is hidden means that it is gone. */
  const released = new Set<string>();

  async function find(ref: InstanceRef, signal: AbortSignal): Promise<Finding> {
    const finding = await fleet.find(ref, signal);
    return finding === 'hidden' && released.has(`${ref.id} ${ref.key}`) ? 'gone' : finding;
  }

  async function ask(ref: InstanceRef, signal: AbortSignal): Promise<Instance> {
    const finding = await find(ref, signal);
    if (finding === 'hidden') return unknown(ref, HIDDEN);
    if (finding === 'gone') return gone(ref, 'it was released or deleted');
    const instance = toInstance(finding, ref.key);
    if (finding.status !== STATUS.failedDeployment) return instance;
    return { ...instance, message: await explainFailure(api, finding, signal) };
  }

  /** A failed deployment is left to `ask`, which reads its events. */
  async function listed(refs: InstanceRef[], signal: AbortSignal): Promise<Instance[]> {
    const machines = await fleet.listed(refs, signal);
    return machines.flatMap((machine) => (machine.status === STATUS.failedDeployment ? [] : [toInstance(machine)]));
  }

  async function powerOff(machine: Machine, ref: InstanceRef, signal: AbortSignal): Promise<void> {
    await api.post(pathOf(machine), 'power_off', {}, signal);
    // MAAS refuses a power action while another is under way.
    for (let seen = await find(ref, signal); typeof seen !== 'string' && seen.power_state === 'on';) {
      await sleep(POWER_POLL_MS);
      seen = await find(ref, signal);
    }
  }

  return {
    timing: { eagerPollMs: 5000, steadyPollMs: 60_000, lagMs: LAG_MS },
    account: async (signal) => `${await fleet.username(signal, { fresh: true })}@${api.root.hostname}`,
    plan: planner(api, context.settings),
    ensure: (launch, signal) =>
      share(launch.key, async () => toInstance(await deployer.ensure(launch, signal), launch.key)),
    observe: (refs, signal) =>
      observeInBatch(refs, { many: () => listed(refs, signal), one: (ref) => ask(ref, signal) }),
    async list(key, signal) {
      const machines = await (key === undefined ? fleet.all(signal) : fleet.withKey(key, signal));
      return machines.map((machine) => toInstance(machine, key));
    },
    async restart(ref, signal) {
      const machine = await find(ref, signal);
      if (typeof machine === 'string') throw invalid(`${ref.id} is no longer this Machine's`);
      if (machine.status !== STATUS.deployed)
        throw invalid(`${machine.hostname} is "${machine.status_name}"; mend it in MAAS`);
      if (machine.power_state === 'on') await powerOff(machine, ref, signal);
      await api.post(pathOf(machine), 'power_on', {}, signal);
    },
    async destroy(ref, signal) {
      const machine = await find(ref, signal);
      if (machine === 'hidden') throw new ProviderError('unavailable', HIDDEN);
      if (machine === 'gone') return;
      // MAAS would refuse with a bare 403.
      if (machine.locked) throw new ProviderError('unavailable', `${machine.hostname} is locked; unlock it in MAAS`);
      if (machine.status === STATUS.failedReleasing || machine.status === STATUS.failedErasing)
        throw new ProviderError('unavailable', `${describeFailure(machine)}; mend and release it in MAAS`);
      if (machine.status !== STATUS.releasing && machine.status !== STATUS.erasing)
        await deployer.release(machine, signal);
      released.add(`${ref.id} ${ref.key}`);
    },
  };
}
