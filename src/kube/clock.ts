/** Time, injected so that tests can skip deadlines and backoff. */
export interface Clock {
  /** Wall time, for timestamps that people read. */
  now(): Date;
  /** Milliseconds that only ever grow, for deadlines. */
  elapsed(): number;
  /** Calls `action` once after `ms`, and returns a function that cancels it. */
  after(ms: number, action: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => new Date(),
  elapsed: () => performance.now(),
  after(ms, action) {
    const timer = setTimeout(action, ms);
    return () => clearTimeout(timer);
  },
};

/** Resolves after `ms`, or as soon as `signal` aborts. */
export function pause(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const finish = (): void => {
      cancel();
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const cancel = clock.after(ms, finish);
    signal.addEventListener('abort', finish);
  });
}

/** Doubles from `firstMs` up to `maxMs`. The jitter keeps a fleet from retrying in step. */
export function backoff(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), maxMs) * (0.9 + Math.random() * 0.1);
}

/** The API server keeps whole seconds, so a finer time would never compare equal to what was stored. */
export function timestamp(date: Date): string {
  return `${date.toISOString().slice(0, 19)}Z`;
}
