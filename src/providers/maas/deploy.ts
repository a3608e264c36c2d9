import type { MaasSettings } from '../../api/clouds/maas.js';
import { ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import type { Launch } from '../provider.js';
import { parseReply } from '../shared/http.js';
import { launchTags } from '../shared/ownership.js';
import { type Fields, type MaasApi, MaasError } from './api.js';
import type { Fleet } from './fleet.js';
import { Machine, pathOf, STATUS } from './machine.js';

/** Allocations queue behind one lock, so one whose caller has gone may still land this much later. */
export const LAG_MS = 30_000;

const ERASURES: Record<NonNullable<MaasSettings['erase']>, Fields> = {
  Quick: { erase: 'true', quick_erase: 'true' },
  Secure: { erase: 'true', secure_erase: 'true' },
  Full: { erase: 'true' },
};

/** Allocates, annotates and deploys, and takes up wherever an earlier try left off. */
export class Deployer {
  /** By key: when an allocation got no clear answer. Another would take a second machine. */
  readonly #unanswered = new Map<string, number>();

  constructor(
    private readonly api: MaasApi,
    private readonly fleet: Fleet,
    private readonly context: ProviderContext<MaasSettings>,
  ) {}

  async ensure(launch: Launch, signal: AbortSignal): Promise<Machine> {
    const found = (await this.fleet.withKey(launch.key, signal)).filter(({ status }) => status !== STATUS.erasing);
    const machine =
      found.find(({ status }) => status !== STATUS.allocated) ?? found[0] ?? (await this.#allocate(launch, signal));
    this.#unanswered.delete(launch.key);
    try {
      for (const extra of found)
        if (extra !== machine && extra.status === STATUS.allocated) await this.release(extra, signal);
      return machine.status === STATUS.allocated ? await this.#deploy(machine, launch, signal) : machine;
    } catch (error) {
      const { kind, message, retryAfterMs } = error as ProviderError;
      // Any other kind tells the core that nothing is held.
      const isUndone =
        kind === 'invalid' &&
        (await this.release(machine, signal).then(
          () => true,
          () => false,
        ));
      throw isUndone ? error : new ProviderError('unavailable', message, { retryAfterMs });
    }
  }

  /** Never a DELETE, which would take the machine out of MAAS. One that was never deployed holds nothing to erase. */
  async release(machine: Machine, signal: AbortSignal): Promise<void> {
    const { erase } = this.context.settings;
    const erasure = erase && machine.status !== STATUS.allocated ? ERASURES[erase] : {};
    await this.api.post(pathOf(machine), 'release', { comment: 'Released by billet', ...erasure }, signal);
  }

  async #allocate({ key, machine, candidate }: Launch, signal: AbortSignal): Promise<Machine> {
    if (performance.now() - (this.#unanswered.get(key) ?? -Infinity) < LAG_MS)
      throw new ProviderError(
        'unavailable',
        'MAAS gave no clear answer to an allocation; waiting to see if it took effect',
      );
    const constraints = JSON.parse(candidate.settings.allocate ?? '{}') as Fields;
    const comment = `For billet's Machine ${this.context.owner.namespace}/${machine}`;
    const fields = { ...constraints, comment, zone: candidate.zone, agent_name: this.fleet.agentName(key) };
    try {
      return parseReply(Machine, await this.api.post('machines/', 'allocate', fields, signal));
    } catch (error) {
      if (!(error instanceof MaasError) || error.status >= 500) this.#unanswered.set(key, performance.now());
      throw error;
    }
  }

  async #deploy(machine: Machine, launch: Launch, signal: AbortSignal): Promise<Machine> {
    await this.api.post(pathOf(machine), 'set_workload_annotations', launchTags(this.context, launch), signal);
    const fields = {
      user_data: Buffer.from(launch.userData).toString('base64'),
      distro_series: launch.candidate.settings.image || undefined,
      // A deploy allocates a machine that someone has released meanwhile, and it must then still be found.
      agent_name: this.fleet.agentName(launch.key),
    };
    return parseReply(Machine, await this.api.post(pathOf(machine), 'deploy', fields, signal));
  }
}
