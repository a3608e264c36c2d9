import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_REUSE_MS } from '../../protocol/requests.js';
import type { Operator } from '../link.js';

/** How long a hook waits for an operator that is away, before it is told that it does not lead. */
const PATIENCE_MS = 5000;
const PAUSE_MS = 100;
const REFUSED_PAUSE_MS = 500;

/** A unit's proof that it leads. Times are elapsed, and count from the asking, so a late answer proves nothing. */
export class Lease {
  #granted: { term: number; askedAt: number } | undefined;
  #seeking = false;

  constructor(
    private readonly operator: Operator,
    private readonly unitId: string,
    private readonly now = (): number => performance.now(),
  ) {}

  /** Whether the unit may be promised, now, that it leads. It waits longer while `promisedMs` of an earlier yes are left. */
  async confirm(term: number, promisedMs = 0): Promise<boolean> {
    const deadline = this.now() + Math.max(PATIENCE_MS, promisedMs);
    while (this.#granted?.term !== term || this.now() - this.#granted.askedAt >= LEASE_REUSE_MS) {
      const askedAt = this.now();
      const request = { ask: 'lease', unitId: this.unitId, term } as const;
      const reply =
        askedAt > deadline ? { granted: false } : await this.operator.ask(request, LEASE_REUSE_MS).catch(() => {});
      if (!reply) await sleep(PAUSE_MS);
      else this.#granted = reply.granted ? { term, askedAt } : undefined;
      if (reply?.granted === false) return false;
    }
    return true;
  }

  /** Whether the last answer for `term` was yes. If not, it asks, and calls `onChange` when it is worth looking again. */
  seek(term: number, onChange: () => void): boolean {
    if (this.#granted?.term === term) return true;
    if (!this.#seeking) void this.#seek(term).then(onChange);
    return false;
  }

  async #seek(term: number): Promise<void> {
    this.#seeking = true;
    if (!(await this.confirm(term))) await sleep(REFUSED_PAUSE_MS);
    this.#seeking = false;
  }
}
