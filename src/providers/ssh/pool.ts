import { isDeepStrictEqual } from 'node:util';
import { ProviderError } from '../error.js';
import type { Launch, Needs } from '../provider.js';
import type { Scope } from '../shared/ownership.js';
import { bySize, listedMisfit, occupantOf, reportedMisfit } from './fit.js';
import type { Answer, Host } from './host.js';
import { claimScript, type Marker, type Report } from './scripts.js';

/** A burst of Machines shares one look at each host. The claim itself never relies on it. */
export const RECENT_MS = 5000;
const REASONS_SHOWN = 3;

export interface Sighting<Said = Answer> {
  host: Host;
  answer: Said;
}

export function hasAnswered(sighting: Sighting): sighting is Sighting<Report> {
  return !(sighting.answer instanceof ProviderError);
}

export function summarise(reasons: string[]): string {
  const more = reasons.length - REASONS_SHOWN;
  return reasons.slice(0, REASONS_SHOWN).join('; ') + (more > 0 ? `; and ${more} more` : '');
}

/** A Cloud's hosts, and the choice among them. */
export class Pool {
  readonly #byId: Map<string, Host>;
  /** Hosts that a claim is on its way to, which the rest of a burst pass over. */
  readonly #contested = new Set<Host>();

  constructor(
    readonly hosts: Host[],
    private readonly scope: Scope,
  ) {
    this.#byId = new Map(hosts.map((host) => [host.id, host]));
  }

  host(id: string): Host | undefined {
    return this.#byId.get(id);
  }

  markerFor({ id }: Host, key: string): Marker {
    const { namespace, cloud } = this.scope.owner;
    return { namespace, cloud, key, id };
  }

  /** The host is claimed with `key`, or with none, by this installation for the Cloud. */
  holds({ host, answer }: Sighting<Report>, key: string | undefined): boolean {
    if (key === undefined && answer.installation !== this.scope.installation) return false;
    return isDeepStrictEqual(answer.marker, this.markerFor(host, key ?? answer.marker?.key ?? ''));
  }

  survey(maxAgeMs: number, hosts = this.hosts): Promise<Sighting[]> {
    return Promise.all(hosts.map(async (host) => ({ host, answer: await host.glance(maxAgeMs) })));
  }

  /** The host that has the launch's key already, or else the smallest free one that fits. */
  async claim(launch: Launch, needs: Needs, signal: AbortSignal): Promise<Sighting<Report>> {
    // A host that was sent the claim may have it. No other is tried until that one has answered.
    const pendingId = launch.pending?.get();
    const doubtful = pendingId === undefined ? undefined : this.host(pendingId);
    const resumed = doubtful && (await this.#claimOne(doubtful, launch, signal));
    if (resumed) return resumed;
    let sightings: Sighting[] = [];
    for (const maxAgeMs of [RECENT_MS, 0]) {
      sightings = await this.survey(maxAgeMs);
      const answered = sightings.filter(hasAnswered);
      const earlier = answered.filter((each) => this.holds(each, launch.key));
      const free = answered.filter((each) => isWanted(each.host, launch, needs) && !obstacleOf(each, needs));
      for (const { host } of [...earlier, ...free.sort((a, b) => bySize(a.answer, b.answer))]) {
        if (this.#contested.has(host) && !earlier.some((each) => each.host === host)) continue;
        const claimed = await this.#claimOne(host, launch, signal);
        if (claimed) return claimed;
      }
    }
    throw noRoom(
      sightings.filter(({ host }) => isWanted(host, launch, needs)),
      needs,
    );
  }

  async #claimOne(host: Host, launch: Launch, signal: AbortSignal): Promise<Sighting<Report> | undefined> {
    const { key, userData, pending } = launch;
    const script = claimScript(this.markerFor(host, key), this.scope.installation, userData);
    this.#contested.add(host);
    try {
      await pending?.set(host.id);
      const answer = await host.change(script, signal);
      if (answer instanceof ProviderError) throw new ProviderError('unavailable', answer.message);
      if (this.holds({ host, answer }, key)) return { host, answer };
      await pending?.set(undefined);
      return undefined;
    } finally {
      this.#contested.delete(host);
    }
  }
}

function isWanted({ entry }: Host, { candidate }: Launch, needs: Needs): boolean {
  return (candidate.zone === undefined || entry.zone === candidate.zone) && !listedMisfit(entry, needs);
}

function obstacleOf({ answer }: Sighting<Report>, needs: Needs): string | undefined {
  return reportedMisfit(answer, needs) ?? occupantOf(answer);
}

/** Hosts that cannot be asked come first, since they are what someone could mend. */
function noRoom(sightings: Sighting[], needs: Needs): ProviderError {
  const failures = sightings.flatMap(({ answer }) => (answer instanceof ProviderError ? [answer.message] : []));
  const taken = sightings
    .filter(hasAnswered)
    .filter(({ answer }) => !reportedMisfit(answer, needs))
    .map(({ host, answer }) => `${host.id}: ${occupantOf(answer) ?? 'a Machine has claimed it'}`);
  const reasons = summarise([...failures, ...taken]);
  return new ProviderError('capacity', `no host that fits is free${reasons && `: ${reasons}`}`);
}
