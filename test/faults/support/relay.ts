import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** The address that agents dial. It stays the same while operators come and go behind it, each on a port of its own. */
export class Relay {
  /** A new connection brings its caller about this many bytes, and then hangs. */
  stallAfter = Infinity;
  #target: number | undefined;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (socket) => {
    if (this.#target === undefined) return void socket.destroy();
    const upstream = connect({ port: this.#target, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ] as const) {
      this.#sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => this.#sockets.delete(from));
      from.pipe(to);
    }
    const { stallAfter } = this;
    upstream.on('data', () => upstream.bytesRead > stallAfter && upstream.unpipe(socket));
  });

  static async open() {
    const relay = new Relay();
    await once(relay.#server.listen(0, '127.0.0.1'), 'listening');
    return relay;
  }

  get port() {
    return (this.#server.address() as AddressInfo).port;
  }

  leadTo(port: number) {
    this.#target = port;
  }

  /** Breaks every connection, and takes no more until the next `leadTo`. */
  cut() {
    this.#target = undefined;
    for (const socket of this.#sockets) socket.destroy();
  }

  close() {
    this.cut();
    this.#server.close();
  }
}
