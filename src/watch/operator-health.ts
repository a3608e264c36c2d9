import { LEASE_NAME, SYSTEM_NAMESPACE } from '../api/names.js';
import { z } from 'zod';
import type { Client } from '../kube/client.js';
import { pause, systemClock } from '../kube/clock.js';
import { ignoring } from '../kube/errors.js';
import { leaseKind } from '../kube/leader.js';
import { ObjectMeta } from '../kube/objects.js';

/** Longer than a leader takes to renew. */
const LOOK_AGAIN_MS = 3000;

const Lease = z.object({
  metadata: ObjectMeta,
  spec: z.object({ leaseDurationSeconds: z.number().default(0), renewTime: z.string().optional() }).prefault({}),
});
const renewalKind = { ...leaseKind, parse: (raw: unknown) => Lease.parse(raw) };

/** Tells from the operator's Lease whether anything still keeps status up to date. */
export class OperatorHealth {
  readonly #client: Client;
  readonly #namespace: string;
  #seen: { renewTime: string; at: number } | undefined;

  constructor(client: Client, systemNamespace = SYSTEM_NAMESPACE) {
    this.#client = client;
    this.#namespace = systemNamespace;
  }

  /** Says so if the Lease has run out. With no Lease, or no right to read it, nothing is known and nothing is said. */
  async check(signal: AbortSignal): Promise<string | undefined> {
    const isFirstLook = this.#seen === undefined;
    const problem = await this.#look();
    if (!problem || !isFirstLook) return problem;
    // A first look can only compare two hosts' clocks. A renewal meanwhile shows that one of them is wrong.
    await pause(systemClock, LOOK_AGAIN_MS, signal);
    return this.#look();
  }

  /** Calls `onResult` with each check, until `signal` aborts. */
  async follow(signal: AbortSignal, onResult: (problem: string | undefined) => void): Promise<void> {
    while (!signal.aborted) {
      // A failed look changes nothing. Trouble with the API server is for the model's own watches to report.
      await this.check(signal).then(onResult, () => {});
      await pause(systemClock, LOOK_AGAIN_MS, signal);
    }
  }

  async #look(): Promise<string | undefined> {
    const address = { namespace: this.#namespace, name: LEASE_NAME };
    const lease = await this.#client.get(renewalKind, address).catch(ignoring(403, 404));
    if (lease?.spec.renewTime === undefined) return undefined;
    const { renewTime, leaseDurationSeconds } = lease.spec;
    const now = systemClock.elapsed();
    if (this.#seen?.renewTime !== renewTime) {
      const age = this.#seen ? 0 : Math.max(Date.now() - Date.parse(renewTime), 0);
      this.#seen = { renewTime, at: now - age };
    }
    if (now - this.#seen.at < leaseDurationSeconds * 1000) return undefined;
    return `the operator last renewed its Lease at ${renewTime.slice(0, 19)}Z, so status may be out of date; check that it is running`;
  }
}
