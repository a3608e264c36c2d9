import type { ServerResponse } from 'node:http';
import { Refusal } from './server.js';

/** An agent tries a refused download again. */
const MAX_DOWNLOADS = 64;

/** Keeps one machine from using up the operator's sockets and open files. */
export class Downloads {
  readonly #open = new Map<string, number>();

  /** Counts `response` against `machine` until it ends, or refuses it. */
  count(machine: string, response: ServerResponse): void {
    const { socket } = response;
    // One that waits behind another on the same connection would never be told that the caller has gone.
    if (!socket || socket.destroyed || this.#open.get(machine) === MAX_DOWNLOADS)
      throw new Refusal(429, `a machine may have ${MAX_DOWNLOADS} downloads at once, each on its own connection`);
    this.#add(machine, 1);
    response.once('close', () => this.#add(machine, -1));
  }

  #add(machine: string, change: number): void {
    const open = (this.#open.get(machine) ?? 0) + change;
    if (open > 0) this.#open.set(machine, open);
    else this.#open.delete(machine);
  }
}
