import { setTimeout as sleep } from 'node:timers/promises';
import { translate } from './errors.js';

/** EC2 refills an account's bucket for RunInstances at two a second. */
const CREATE_INTERVAL_MS = 500;
const PACED_FOR_MS = 30_000;
const BATCH_WINDOW_MS = 10;

/** Runs creates at once until one is throttled, and then at EC2's own rate for as long as they keep coming. */
export function createPacer(): <T>(create: () => Promise<T>, signal: AbortSignal) => Promise<T> {
  let nextAt = -Infinity;
  return async (create, signal) => {
    const now = performance.now();
    if (now < nextAt + PACED_FOR_MS) {
      nextAt = Math.max(now, nextAt + CREATE_INTERVAL_MS);
      await sleep(nextAt - now, undefined, { signal });
    }
    return create().catch((error: unknown) => {
      if (translate(error).kind === 'throttled') nextAt = Math.max(nextAt, performance.now());
      throw error;
    });
  };
}

/** Questions that come close together share one call, and each gets the whole answer. */
export function batched<T>(
  ask: (names: string[], signal: AbortSignal) => Promise<T>,
): (names: string[], signal: AbortSignal) => Promise<T> {
  let open: { names: Set<string>; answer: Promise<T> } | undefined;
  return (names, signal) => {
    if (!open) {
      const all = new Set<string>();
      const answer = sleep(BATCH_WINDOW_MS).then(() => {
        open = undefined;
        return ask([...all], signal);
      });
      open = { names: all, answer };
    }
    for (const name of names) open.names.add(name);
    return open.answer;
  };
}
