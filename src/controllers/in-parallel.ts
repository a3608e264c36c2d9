import pMap from 'p-map';
import { WRITES_IN_FLIGHT } from '../kube/write-lanes.js';
import { worstOf } from '../kube/errors.js';

/** Tries `write` on every item, so that one that fails holds up no other, then throws the worst error. */
export async function inParallel<T>(items: Iterable<T>, write: (item: T) => Promise<unknown>): Promise<void> {
  try {
    await pMap(items, write, { concurrency: WRITES_IN_FLIGHT, stopOnError: false });
  } catch (error) {
    throw worstOf((error as AggregateError).errors as unknown[]);
  }
}
