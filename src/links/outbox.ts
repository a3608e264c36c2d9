import type { WebSocket } from 'ws';

/** No more is handed to a socket while it holds this much. */
const WINDOW_BYTES = 1024 * 1024;
const MAX_BACKLOG_LENGTH = 64 * 1024 * 1024;

/** Sends messages in order, as fast as the agent takes them. */
export class Outbox {
  #queue: (string | (() => string))[] = [];
  #backlogLength = 0;

  constructor(
    private readonly socket: WebSocket,
    private readonly term: AbortSignal,
  ) {}

  /** A message that is given as a function takes no room until its turn comes. */
  send(message: string | (() => string)): void {
    if (this.socket.readyState !== this.socket.OPEN) return;
    if (typeof message === 'string') this.#backlogLength += message.length;
    this.#queue.push(message);
    this.#flush();
    if (this.#backlogLength <= MAX_BACKLOG_LENGTH) return;
    // An agent that does not read must not make messages pile up here. It gets the latest when it dials again.
    this.#queue = [];
    this.socket.terminate();
  }

  readonly #flush = (): void => {
    const { socket, term } = this;
    while (!term.aborted && socket.readyState === socket.OPEN && socket.bufferedAmount < WINDOW_BYTES) {
      const next = this.#queue.shift();
      if (next === undefined) return;
      if (typeof next === 'string') this.#backlogLength -= next.length;
      socket.send(typeof next === 'string' ? next : next(), this.#flush);
    }
  };
}
