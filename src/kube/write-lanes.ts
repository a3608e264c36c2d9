import { Turns } from '../platform/turns.js';

/** The API server's write rate stops growing at about this many in flight. */
export const WRITES_IN_FLIGHT = 32;
/** Each write in flight lengthens the wait of every other, and a deploy is about ten in a row. */
const WHILE_SHARED = 12;
const SHARED_MS = 1000;

/** Limits each namespace's writes in flight, and further while another namespace is being written to as well. */
export class WriteLanes {
  readonly #turns = new Turns(() => (performance.now() < this.#sharedUntil ? WHILE_SHARED : WRITES_IN_FLIGHT));
  #sharedUntil = 0;
  #last: string | undefined;

  take<T>(namespace: string, write: () => Promise<T>): Promise<T> {
    if (namespace !== (this.#last ?? namespace)) this.#sharedUntil = performance.now() + SHARED_MS;
    this.#last = namespace;
    return this.#turns.take(namespace, write);
  }
}
