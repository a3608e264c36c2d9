import type { ServerResponse } from 'node:http';
import { OpenCounts } from './open-counts.js';
import { Refusal } from './server.js';

/** An agent tries a refused download again. */
const MAX_DOWNLOADS = 64;

/** Keeps one machine from using up the operator's sockets and open files. */
export class Downloads {
  readonly #counts = new OpenCounts(MAX_DOWNLOADS);

  /** Counts `response` against `machine` until it ends, or refuses it. */
  count(machine: string, response: ServerResponse): void {
    const { socket } = response;
    // One that waits behind another on the same connection would never be told that the caller has gone.
    const close = socket && !socket.destroyed && this.#counts.open(machine);
    if (!close)
      throw new Refusal(429, `a machine may have ${MAX_DOWNLOADS} downloads at once, each on its own connection`);
    response.once('close', close);
  }
}
