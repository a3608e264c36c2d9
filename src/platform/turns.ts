import pLimit, { type LimitFunction } from 'p-limit';

/** Runs work one piece at a time for each name, or a few at a time, and forgets names that are idle. */
export class Turns {
  readonly #limits = new Map<string, { limit: LimitFunction; users: number }>();

  constructor(private readonly atOnce: () => number = () => 1) {}

  countFor(name: string): number {
    return this.#limits.get(name)?.users ?? 0;
  }

  async take<T>(name: string, work: () => Promise<T>): Promise<T> {
    const atOnce = this.atOnce();
    const entry = this.#limits.get(name) ?? { limit: pLimit(atOnce), users: 0 };
    if (entry.limit.concurrency !== atOnce) entry.limit.concurrency = atOnce;
    this.#limits.set(name, entry);
    entry.users++;
    try {
      return await entry.limit(work);
    } finally {
      if (--entry.users === 0) this.#limits.delete(name);
    }
  }
}
