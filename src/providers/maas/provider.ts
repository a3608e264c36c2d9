import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import type { MaasSettings } from '../../api/clouds/maas.js';
import { ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import type { Instance, InstanceRef, Provider } from '../provider.js';
import { TAGS } from '../shared/ownership.js';
import { sharingOverlaps } from '../shared/overlap.js';
import { MaasApi } from './api.js';
import { Deployer, LAG_MS } from './deploy.js';
import { type Finding, Fleet } from './fleet.js';
import { describeFailure, explainFailure, type Machine, pathOf, STATUS, toInstance } from './machine.js';
import { planner } from './plan.js';

const DIRECT_QUESTIONS_IN_FLIGHT = 8;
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

  async function describe({ id, key }: InstanceRef, finding: Finding, signal: AbortSignal): Promise<Instance> {
    if (finding === 'hidden') return { id, key, state: 'unknown', message: HIDDEN, addresses: [] };
    if (finding === 'gone') return { id, key, state: 'gone', message: 'it was released or deleted', addresses: [] };
    const instance = toInstance(finding, key);
    if (finding.status !== STATUS.failedDeployment) return instance;
    return { ...instance, message: await explainFailure(api, finding, signal) };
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
    async observe(refs, signal) {
      const listed = await fleet.listed(refs, signal);
      const observe = async (ref: InstanceRef): Promise<Instance> =>
        describe(ref, listed.get(ref.id) ?? (await find(ref, signal)), signal);
      return pMap(refs, observe, { concurrency: DIRECT_QUESTIONS_IN_FLIGHT });
    },
    async list(key, signal) {
      const machines = await (key === undefined ? fleet.all(signal) : fleet.withKey(key, signal));
      return machines.map((machine) => toInstance(machine, key ?? machine.workload_annotations[TAGS.key] ?? ''));
    },
    async restart(ref, signal) {
      const machine = await find(ref, signal);
      if (typeof machine === 'string') throw new ProviderError('invalid', `${ref.id} is no longer this Machine's`);
      if (machine.status !== STATUS.deployed)
        throw new ProviderError('invalid', `${machine.hostname} is "${machine.status_name}"; mend it in MAAS`);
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
