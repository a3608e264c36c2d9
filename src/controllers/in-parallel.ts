import pMap from 'p-map';
import { isStale } from '../kube/errors.js';

/** The API server's write rate stops growing at about this many in flight. */
export const WRITES_IN_FLIGHT = 32;

/** Tries `write` on every item, so that one that fails holds up no other, then throws the worst error. */
export async function inParallel<T>(items: Iterable<T>, write: (item: T) => Promise<unknown>): Promise<void> {
  try {
    await pMap(items, write, { concurrency: WRITES_IN_FLIGHT, stopOnError: false });
  } catch (error) {
    const errors = (error as AggregateError).errors as unknown[];
    throw errors.find((each) => !isStale(each)) ?? errors[0];
  }
}
