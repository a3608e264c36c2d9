import { once } from 'node:events';
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type { Clock } from '../kube/clock.js';
import { GATEWAY_SERVER_NAME } from '../protocol/link.js';
import { issueServerCertificate, type KeyPair } from './certificates.js';

const RENEW_MS = 86_400_000;
const HANDSHAKE_MS = 10_000;

/** Thrown by a route to refuse a caller. */
export class Refusal extends Error {
  constructor(
    readonly code: number,
    message = STATUS_CODES[code],
  ) {
    super(message);
  }
}

export interface Route {
  matches(path: string): boolean;
  request?(request: IncomingMessage, response: ServerResponse): Promise<void>;
  upgrade?(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void>;
}

export interface GatewayOptions {
  listen: { host: string; port: number };
  /** Other names under which clients reach it. */
  hosts: string[];
  authority: KeyPair;
  clock: Clock;
  onError: (error: unknown) => void;
}

export interface Gateway {
  port: number;
  /** Until this is called, every caller is told to come back later. */
  serve(routes: Route[]): void;
  /** Sets the CAs, in PEM, of the client certificates that count. Callers known under earlier ones are cut off. */
  trustClients(certificates: string | undefined): void;
  close(): Promise<void>;
}

/** The operator's one TLS port. */
export async function openGateway({ listen, hosts, authority, clock, onError }: GatewayOptions): Promise<Gateway> {
  const issue = async (): Promise<{ cert: string; key: string }> => {
    const { certificate, key } = await issueServerCertificate(authority, [GATEWAY_SERVER_NAME, ...hosts], clock.now());
    return { cert: certificate, key };
  };
  let routes: Route[] | undefined;
  const routeFor = async ({ url = '' }: IncomingMessage): Promise<Route | undefined> => {
    if (!routes) throw new Refusal(503, 'the operator is starting; try again');
    return routes.find((route) => route.matches(url.split('?')[0] ?? ''));
  };
  const notFound = (): Promise<never> => Promise.reject(new Refusal(404));
  const asRefusal = (error: unknown): Refusal => {
    if (error instanceof Refusal) return error;
    onError(error);
    return new Refusal(503, 'the operator cannot answer now; its log says why');
  };

  // An empty list, because with none Node would trust the public CAs.
  let context = { ...(await issue()), ca: [] as string[] };
  const server = https.createServer({
    ...context,
    requestCert: true,
    rejectUnauthorized: false,
    handshakeTimeout: HANDSHAKE_MS,
    headersTimeout: HANDSHAKE_MS,
  });
  const change = (part: Partial<typeof context>): void => server.setSecureContext((context = { ...context, ...part }));
  const [sockets, certified] = [new Set<Duplex>(), new Set<Duplex>()];
  const track = (set: Set<Duplex>, socket: Duplex): unknown => set.add(socket.on('close', () => set.delete(socket)));
  server.on('connection', (socket: Duplex) => track(sockets, socket));
  server.on('secureConnection', (socket: TLSSocket) => socket.authorized && track(certified, socket));
  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    routeFor(request)
      .then((route) => route?.request?.(request, response) ?? notFound())
      .catch((error) => {
        if (response.headersSent) return void response.destroy();
        const { code, message } = asRefusal(error);
        response.writeHead(code, { 'content-type': 'text/plain; charset=utf-8' }).end(`${message}\n`);
      });
  });
  server.on('upgrade', (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    socket.on('error', () => socket.destroy());
    routeFor(request)
      .then((route) => route?.upgrade?.(request, socket, head) ?? notFound())
      .catch((error) => {
        const { code } = asRefusal(error);
        socket.end(`HTTP/1.1 ${code} ${STATUS_CODES[code]}\r\nconnection: close\r\n\r\n`, () => socket.destroy());
      });
  });
  await once(server.listen({ ...listen, backlog: 4096 }), 'listening');
  server.on('error', onError);

  const renewLater = (): (() => void) =>
    clock.after(RENEW_MS, () => {
      issue().then(change, onError);
      cancelRenewal = renewLater();
    });
  let cancelRenewal = renewLater();

  return {
    port: (server.address() as AddressInfo).port,
    serve: (given) => void (routes = given),
    trustClients(certificates) {
      if (certificates === context.ca[0]) return;
      change({ ca: certificates === undefined ? [] : [certificates] });
      for (const socket of certified) socket.destroy();
    },
    async close() {
      cancelRenewal();
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
