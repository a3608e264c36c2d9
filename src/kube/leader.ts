import * as z from 'zod';
import type { Client } from './client.js';
import { type Clock, pause } from './clock.js';
import { ignoring } from './errors.js';
import { builtInKind, ObjectMeta } from './objects.js';
import { scopeOf } from './scope.js';

const Lease = z.object({
  metadata: ObjectMeta,
  spec: z
    .object({
      holderIdentity: z.string().default(''),
      leaseDurationSeconds: z.number().default(0),
      leaseTransitions: z.number().default(0),
      renewTime: z.string().optional(),
    })
    .prefault({}),
});
type Lease = z.infer<typeof Lease>;
export const leaseKind = builtInKind('coordination.k8s.io/v1', 'Lease', 'leases', Lease);

export const DEFAULT_LEASE_MS = 15_000;
/** The leader stops this far into its Lease, counted from when its last renewal began. */
const SAFE_SHARE = 2 / 3;
const RENEWAL_SHARE = 2 / 15;
const MAX_RENEWAL_MS = 2000;
/** A look costs one read, and a leader that has resigned is replaced at the next one. */
const MAX_LOOK_MS = 1000;
const ADDRESS_ANNOTATION = 'billet.dev/peer-address';

export interface ElectionOptions {
  client: Client;
  clock: Clock;
  namespace: string;
  name: string;
  identity: string;
  /** Others take over once the Lease has been unchanged this long. */
  leaseMs?: number | undefined;
  /** Where the others reach this process while it leads. */
  address?: string | undefined;
  /** More annotations that the Lease has from when this process takes it. An undefined one is removed. */
  notes?: Record<string, string | undefined>;
  /** Called after each look at the Lease, with the holder if that is another process. */
  onLook?: (other: { identity: string; address: string | undefined } | undefined) => void;
  onError: (error: unknown) => void;
}

/** A moment by both of this host's clocks. Elapsed time stands still while a host sleeps; wall time may be set back. */
interface Moment {
  elapsed: number;
  wall: number;
}

/** Lease election by the time that passes on each host: clocks of different hosts are never compared. */
export class Election {
  readonly #options: ElectionOptions;
  readonly #leaseMs: number;
  readonly #renewalMs: number;
  #seen: { version: string; since: number } | undefined;

  constructor(options: ElectionOptions) {
    this.#options = options;
    this.#leaseMs = options.leaseMs ?? DEFAULT_LEASE_MS;
    this.#renewalMs = Math.min(this.#leaseMs * RENEWAL_SHARE, MAX_RENEWAL_MS);
  }

  /** Runs `lead` whenever this process holds the Lease, until `stop` aborts. `lead` must end when its signal does. */
  async run(stop: AbortSignal, lead: (term: AbortSignal) => Promise<void>): Promise<void> {
    while (!stop.aborted) {
      const claimed = await this.#claim();
      if (claimed) await this.#serveTerm(claimed, stop, lead);
      else await pause(this.#options.clock, Math.min(this.#renewalMs, MAX_LOOK_MS), stop);
    }
  }

  async #serveTerm(claimed: Moment, stop: AbortSignal, lead: (term: AbortSignal) => Promise<void>): Promise<void> {
    const { clock } = this.#options;
    let renewed = claimed;
    const leftMs = (): number =>
      this.#leaseMs * SAFE_SHARE - Math.max(clock.elapsed() - renewed.elapsed, +clock.now() - renewed.wall);
    const { signal, end } = scopeOf(stop, () => leftMs() <= 0);
    const expire = async (): Promise<void> => {
      while (!signal.aborted) await pause(clock, leftMs(), signal);
    };
    const renew = async (): Promise<void> => {
      for (;;) {
        await pause(clock, this.#renewalMs, signal);
        if (signal.aborted) return;
        renewed = (await this.#claim(end)) ?? renewed;
      }
    };
    const upkeep = Promise.all([expire(), renew()]);
    try {
      if (!signal.aborted) await lead(signal);
    } finally {
      end();
      await upkeep;
      await this.#resign().catch(this.#options.onError);
    }
  }

  /** Takes or renews the Lease, and returns when it set out to. */
  async #claim(onTaken?: () => void): Promise<Moment | undefined> {
    const { client, clock, namespace, name, identity, address, onLook, onError } = this.#options;
    const began = { elapsed: clock.elapsed(), wall: +clock.now() };
    const renewTime = clock.now().toISOString().replace('Z', '000Z');
    const renewal = { holderIdentity: identity, leaseDurationSeconds: Math.ceil(this.#leaseMs / 1000), renewTime };
    const acquisition = { ...renewal, acquireTime: renewTime };
    try {
      const lease = await client.get(leaseKind, { namespace, name }).catch(ignoring(404));
      if (lease?.spec.holderIdentity === identity) {
        await this.#update(lease, renewal, address);
      } else if (!this.#isFree(lease)) {
        onTaken?.();
        onLook?.(lease && { identity: lease.spec.holderIdentity, address: addressIn(lease) });
        return undefined;
      } else if (lease) {
        await this.#update(lease, { ...acquisition, leaseTransitions: lease.spec.leaseTransitions + 1 }, address);
      } else {
        const metadata = { namespace, name, annotations: { ...this.#options.notes, [ADDRESS_ANNOTATION]: address } };
        await client.create(leaseKind, { metadata, spec: acquisition });
      }
      this.#seen = undefined;
      onLook?.(undefined);
      return began;
    } catch (error) {
      onError(error);
      return undefined;
    }
  }

  /** The holder's own duration counts, since replicas differ while a change to it rolls out. */
  #isFree(lease: Lease | undefined): boolean {
    const now = this.#options.clock.elapsed();
    // Its holder does not know at once that a Lease was deleted.
    if (!lease) return !this.#seen || now - this.#seen.since >= this.#leaseMs;
    const { metadata, spec } = lease;
    if (this.#seen?.version !== metadata.resourceVersion)
      this.#seen = { version: metadata.resourceVersion, since: now };
    return spec.holderIdentity === '' || now - this.#seen.since >= spec.leaseDurationSeconds * 1000;
  }

  async #resign(): Promise<void> {
    const { client, namespace, name, identity } = this.#options;
    const lease = await client.get(leaseKind, { namespace, name });
    if (lease.spec.holderIdentity === identity) await this.#update(lease, { holderIdentity: null }, undefined);
  }

  async #update({ metadata }: Lease, spec: object, address: string | undefined): Promise<void> {
    const wanted = Object.entries({ ...this.#options.notes, [ADDRESS_ANNOTATION]: address });
    const annotations = Object.fromEntries(wanted.map(([name, value]) => [name, value ?? null]));
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, annotations }, spec };
    await this.#options.client.patch(leaseKind, metadata, patch);
  }
}

function addressIn({ metadata }: Lease): string | undefined {
  return metadata.annotations[ADDRESS_ANNOTATION];
}
