import type { Hook, LockReport } from '../protocol/report.js';

/** A routine hook that has run this long is shown like any other. */
const SLOW_MS = 5000;
/** The lock is kept free this long for a unit that awaits admission, then offered to the next in line. */
const ADMISSION_MS = 1000;

export interface Claim {
  id: string;
  name: string;
  hook: Hook;
  quiet: boolean;
  admitted: boolean;
}

interface Hold extends Claim {
  since: number;
}

/** The machine lock: one hook at a time, first come first served. Times are elapsed milliseconds. */
export class Lock {
  readonly #line = new Map<string, Claim>();
  #holder: Hold | undefined;
  #reserved: Hold | undefined;

  get holderId(): string | undefined {
    return this.#holder?.id;
  }

  /** Says who wants the lock now. Those already in line keep their places. */
  setClaims(claims: Claim[]): void {
    const ids = new Set(claims.map(({ id }) => id));
    for (const id of this.#line.keys()) if (!ids.has(id)) this.#line.delete(id);
    for (const claim of claims) if (claim.id !== this.#holder?.id) this.#line.set(claim.id, claim);
  }

  /** Gives a free lock to the first in line, unless that one still has to be admitted. */
  grant(now: number): Claim | undefined {
    if (this.#holder) return undefined;
    const overdue = this.#reserved && now - this.#reserved.since >= ADMISSION_MS && this.#line.get(this.#reserved.id);
    if (overdue && !overdue.admitted) {
      this.#line.delete(overdue.id);
      this.#line.set(overdue.id, overdue);
      this.#reserved = undefined;
    }
    const [next] = this.#line.values();
    if (next && !next.admitted) {
      if (this.#reserved?.id !== next.id) this.#reserved = { ...next, since: now };
      return undefined;
    }
    this.#reserved = undefined;
    this.#holder = next && { ...next, since: now };
    if (next) this.#line.delete(next.id);
    return next;
  }

  release(): void {
    this.#holder = undefined;
  }

  /** When the passing of time alone will next change what `grant` or `report` gives. */
  nextTimer(): number {
    if (this.#reserved) return this.#reserved.since + ADMISSION_MS;
    return this.#holder?.quiet ? this.#holder.since + SLOW_MS : Infinity;
  }

  report(now: number): LockReport | undefined {
    const hold = this.#holder ?? this.#reserved;
    if (!hold) return undefined;
    const waiters = [...this.#line.values()].filter(({ id }) => id !== hold.id);
    if (hold.quiet && now - hold.since < SLOW_MS && waiters.every(({ quiet }) => quiet)) return undefined;
    const { id, name, hook, admitted, since } = hold;
    return {
      holder: { id, name, hook, heldMs: Math.round(now - since), awaitsAdmission: !admitted },
      waiters: waiters.map((claim) => ({ id: claim.id, name: claim.name, hook: claim.hook })),
    };
  }
}
