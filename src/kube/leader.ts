import { z } from 'zod';
import type { Client } from './client.js';
import { type Clock, pause } from './clock.js';
import { ignoring } from './errors.js';
import { builtInKind, ObjectMeta } from './objects.js';

const Lease = z.object({
  metadata: ObjectMeta,
  spec: z.object({ holderIdentity: z.string().default(''), leaseTransitions: z.number().default(0) }).prefault({}),
});
type Lease = z.infer<typeof Lease>;
export const leaseKind = builtInKind('coordination.k8s.io/v1', 'Lease', 'leases', Lease);

/** Others take over once the Lease has been unchanged this long. */
const LEASE_MS = 15_000;
/** The leader stops this long after its last renewal began, which is well before that. */
const RENEW_DEADLINE_MS = 10_000;
const RETRY_MS = 2000;

export interface ElectionOptions {
  client: Client;
  clock: Clock;
  namespace: string;
  name: string;
  identity: string;
  onError: (error: unknown) => void;
}

/** Lease election by elapsed time alone: clocks of different hosts are never compared. */
export class Election {
  readonly #options: ElectionOptions;
  #seen: { version: string; since: number } | undefined;

  constructor(options: ElectionOptions) {
    this.#options = options;
  }

  /** Runs `lead` whenever this process holds the Lease, until `stop` aborts. `lead` must end when its signal does. */
  async run(stop: AbortSignal, lead: (term: AbortSignal) => Promise<void>): Promise<void> {
    while (!stop.aborted) {
      const deadline = await this.#claim();
      if (deadline === undefined) await pause(this.#options.clock, RETRY_MS, stop);
      else await this.#serveTerm(deadline, stop, lead);
    }
  }

  async #serveTerm(deadline: number, stop: AbortSignal, lead: (term: AbortSignal) => Promise<void>): Promise<void> {
    const { clock } = this.#options;
    const lost = new AbortController();
    const end = (): void => lost.abort();
    stop.addEventListener('abort', end);
    if (stop.aborted) end();
    let cancelExpiry = clock.after(deadline - clock.elapsed(), end);
    const renew = async (): Promise<void> => {
      for (;;) {
        await pause(clock, RETRY_MS, lost.signal);
        if (lost.signal.aborted) return;
        const next = await this.#claim(end);
        if (next === undefined) continue;
        cancelExpiry();
        cancelExpiry = clock.after(next - clock.elapsed(), end);
      }
    };
    const renewing = renew();
    try {
      await lead(lost.signal);
    } finally {
      end();
      await renewing;
      cancelExpiry();
      stop.removeEventListener('abort', end);
      await this.#resign().catch(this.#options.onError);
    }
  }

  /** Takes or renews the Lease, and returns the elapsed time until which leading is safe. */
  async #claim(onTaken?: () => void): Promise<number | undefined> {
    const { client, clock, namespace, name, identity, onError } = this.#options;
    const began = clock.elapsed();
    const renewTime = clock.now().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: identity, leaseDurationSeconds: LEASE_MS / 1000, renewTime };
    try {
      const lease = await client.get(leaseKind, { namespace, name }).catch(ignoring(404));
      if (!lease) {
        await client.create(leaseKind, { metadata: { namespace, name }, spec: { ...spec, acquireTime: renewTime } });
      } else if (lease.spec.holderIdentity === identity) {
        await this.#update(lease, spec);
      } else if (this.#isFree(lease)) {
        await this.#update(lease, {
          ...spec,
          acquireTime: renewTime,
          leaseTransitions: lease.spec.leaseTransitions + 1,
        });
      } else {
        onTaken?.();
        return undefined;
      }
      return began + RENEW_DEADLINE_MS;
    } catch (error) {
      onError(error);
      return undefined;
    }
  }

  #isFree({ metadata, spec }: Lease): boolean {
    const now = this.#options.clock.elapsed();
    if (this.#seen?.version !== metadata.resourceVersion)
      this.#seen = { version: metadata.resourceVersion, since: now };
    return spec.holderIdentity === '' || now - this.#seen.since >= LEASE_MS;
  }

  async #resign(): Promise<void> {
    const { client, namespace, name, identity } = this.#options;
    const lease = await client.get(leaseKind, { namespace, name });
    if (lease.spec.holderIdentity === identity) await this.#update(lease, { holderIdentity: null });
  }

  async #update({ metadata }: Lease, spec: object): Promise<void> {
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, spec };
    await this.#options.client.patch(leaseKind, metadata, patch);
  }
}
