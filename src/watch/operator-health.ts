import { LEASE_NAME, SYSTEM_NAMESPACE } from '../api/names.js';
import { CLAIMS, holderOf } from '../api/shards.js';
import type { Client } from '../kube/client.js';
import { pause, systemClock } from '../kube/clock.js';
import { ignoring } from '../kube/errors.js';
import { leaseKind } from '../kube/leader.js';
import { configMapKind } from '../kube/objects.js';

/** Longer than a leader takes to renew. */
const LOOK_AGAIN_MS = 3000;

/** Tells from the Lease of a model's operator whether anything still keeps status up to date. */
export class OperatorHealth {
  readonly #client: Client;
  readonly #model: string;
  readonly #namespace: string;
  #seen: { renewTime: string; at: number } | undefined;

  constructor(client: Client, model: string, systemNamespace = SYSTEM_NAMESPACE) {
    this.#client = client;
    this.#model = model;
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
    const claims = await this.#client.get(configMapKind, CLAIMS).catch(ignoring(403, 404));
    const address = { namespace: holderOf(claims?.data, this.#model) ?? this.#namespace, name: LEASE_NAME };
    const lease = await this.#client.get(leaseKind, address).catch(ignoring(403, 404));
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
