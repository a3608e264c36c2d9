import { setTimeout as sleep } from 'node:timers/promises';

/** How long a tool waits for an operator that is away. */
const PATIENCE_MS = 30_000;
const PAUSE_MS = 250;

/** Tries again while the error is one that `mayPass`, for long enough to wait out a restart of the operator. */
export async function patiently<T>(attempt: () => Promise<T>, mayPass: (error: unknown) => boolean): Promise<T> {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(PAUSE_MS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!mayPass(error) || performance.now() > deadline) throw error;
    }
  }
}
