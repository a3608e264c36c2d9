import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';

/** Room for a fleet of 10,000 that dials all at once. */
const MAX_STRANGERS = 16_384;
const LOGIN_MS = 60_000;
const LOGGED_IN = 'billet:logged-in';

/** Says that the caller has shown who it is, so that its connection may stay. */
export function markLoggedIn({ socket }: IncomingMessage): void {
  socket.emit(LOGGED_IN);
}

/**
 * The connections whose callers have yet to show who they are. When there are too many the oldest is closed, so that
 * whoever has filled the lobby with idle ones cannot keep out a caller who gets on with it.
 */
export class Lobby {
  /** By the addresses, which are all that a TLS socket shows of the TCP one under it. The oldest first. */
  readonly #waiting = new Map<string, { evict: () => void; exit: () => void }>();

  constructor(private readonly capacity = MAX_STRANGERS) {}

  enter(socket: Socket): void {
    const ends = endsOf(socket);
    const exit = (): void => {
      clearTimeout(deadline);
      if (this.#waiting.get(ends)?.exit === exit) this.#waiting.delete(ends);
    };
    const evict = (): void => {
      exit();
      socket.destroy();
    };
    const deadline = setTimeout(evict, LOGIN_MS);
    socket.once('close', exit);
    this.#waiting.set(ends, { evict, exit });
    const [oldest] = this.#waiting.size > this.capacity ? this.#waiting.values() : [];
    oldest?.evict();
  }

  leave(socket: Socket): void {
    this.#waiting.get(endsOf(socket))?.exit();
  }

  /** Lets the connection under `secured` out at its first `markLoggedIn`. */
  awaitLogin(secured: Socket): void {
    secured.once(LOGGED_IN, () => this.leave(secured));
  }
}

function endsOf({ remoteAddress, remotePort, localAddress }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress}`;
}
