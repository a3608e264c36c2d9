import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { Connection } from '../../src/kube/connection.js';
import type { Model } from './model.js';

/** A custom kind's history starts with its CRD. That of a built-in kind may reach back to 1, and be replayed whole. */
const FORGOTTEN = '/apis/billet.dev/v1alpha1/namespaces/default/clouds?watch=true&resourceVersion=1';

export interface ApiCall {
  method: string;
  /** Without the query. */
  path: string;
}

/** What befalls one call that is no watch. */
export type Mishap =
  /** It is answered with this code, and never reaches the server. */
  | { refuse: number }
  /** Its connection breaks, before it reaches the server or once it has taken effect. `onLost` runs at that moment. */
  | { lose: 'request' | 'reply'; onLost?: () => void };

export type ApiProxy = Awaited<ReturnType<typeof openApiProxy>>;

/** `openApiProxy` for an administrator, until the test ends. */
export async function startApiProxy(model: Model) {
  const proxy = await openApiProxy(model.cluster.kubeconfig, model.path('proxy.kubeconfig'));
  onTestFinished(proxy.close);
  return proxy;
}

/** A faulty network between a client and the real API server. It writes a `kubeconfig` that leads through it. */
export async function openApiProxy(upstreamKubeconfig: string, kubeconfig: string) {
  const connection = await Connection.open({ kubeconfig: upstreamKubeconfig });
  const open = new Map<ServerResponse, IncomingMessage>();
  /** The collections whose next watch asks for a position that the server has forgotten. */
  const expired = new Set<string>();
  const counts = { inFlight: 0 };
  /** The collections, such as `secrets`, whose watch has had a 410. */
  const gone = new Set<string>();
  const faults: {
    mishap?: (call: ApiCall) => Mishap | undefined;
    /** The call reaches the server only once this is done. */
    holds?: (call: ApiCall) => Promise<void> | undefined;
    /** What the watches of these collections carry waits for `flush`. */
    delays?: (path: string) => boolean;
  } = {};
  const delayed = new Map<ServerResponse, Buffer[]>();
  const stalled = new WeakSet<ServerResponse>();
  let isSilent = false;

  function relayWatch(path: string, reply: IncomingMessage, response: ServerResponse) {
    open.set(response, Object.assign(reply, { url: path }));
    // What is still delayed then comes again on the next watch.
    reply.on('end', () => stalled.has(response) || (take(response), response.end()));
    reply.on('data', (chunk: Buffer) => {
      if (stalled.has(response)) return;
      if (chunk.includes('"code":410')) gone.add(basename(path));
      if (delayed.has(response) || faults.delays?.(path)) delayed.set(response, [...take(response), chunk]);
      else response.write(chunk);
    });
  }

  function take(response: ServerResponse) {
    const chunks = delayed.get(response) ?? [];
    delayed.delete(response);
    return chunks;
  }

  async function forward(request: IncomingMessage, response: ServerResponse) {
    const [method, url, body] = [request.method!, new URL(request.url!, 'http://proxy'), await text(request)];
    const isWatch = url.searchParams.has('watch');
    const mishap = isWatch ? undefined : faults.mishap?.({ method, path: url.pathname });
    if (mishap && 'refuse' in mishap) return refuse(response, mishap.refuse);
    const lose = () => (mishap?.onLost?.(), response.destroy());
    if (mishap?.lose === 'request') return lose();
    await faults.holds?.({ method, path: url.pathname });
    const path = isWatch && expired.delete(url.pathname) ? FORGOTTEN : url.pathname + url.search;
    const headers = {
      'content-type': request.headers['content-type'] ?? '',
      'content-length': `${Buffer.byteLength(body)}`,
    };
    const upstream = await connection.send({ method, path, headers, body });
    if (!isWatch) counts.inFlight++;
    upstream.on('close', () => isWatch || counts.inFlight--);
    // A write goes on though its sender has gone, as it may on a real network.
    response.on('close', () => (open.delete(response), take(response), isWatch && upstream.destroy()));
    upstream.on('error', () => response.destroy());
    upstream.on('response', (reply) => {
      reply.on('error', () => response.destroy());
      if (mishap) lose();
      if (response.destroyed) return void (isWatch ? upstream.destroy() : reply.resume());
      response.writeHead(reply.statusCode!, { 'content-type': reply.headers['content-type'] }).flushHeaders();
      if (isSilent) return;
      if (isWatch) relayWatch(url.pathname, reply, response);
      else reply.on('data', (chunk) => response.write(chunk)).on('end', () => response.end());
    });
  }

  const server = createServer((request, response) => {
    if (!isSilent) forward(request, response).catch(() => response.destroy());
  });
  // Otherwise it may close a socket just as the client uses it again.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  const contexts = [{ name: 'proxy', context: { cluster: 'proxy', user: 'proxy' } }];
  const config = { clusters: [{ name: 'proxy', cluster }], users: [{ name: 'proxy' }], contexts };
  writeFileSync(kubeconfig, JSON.stringify({ ...config, 'current-context': 'proxy' }));

  /** Open watches stay open, and deliver nothing more. */
  const stall = () => open.forEach((_, response) => (stalled.add(response), take(response)));
  return {
    kubeconfig,
    counts,
    gone,
    faults,
    watches: () => open.size,
    stall,
    /** Delivers what has been delayed, and tells whether there was anything. */
    flush() {
      const waiting = [...delayed.keys()];
      for (const response of waiting) response.write(Buffer.concat(take(response)));
      return waiting.length > 0;
    },
    /** Nothing is answered, and no connection is closed, until the next `cut`. */
    silence() {
      isSilent = true;
      stall();
    },
    /** Breaks every connection. */
    cut() {
      isSilent = false;
      server.closeAllConnections();
    },
    /** Ends every watch cleanly, so that the next one gets a 410 from the server itself. */
    expire() {
      stall();
      for (const [response, { url }] of open) {
        expired.add(url!);
        response.end();
      }
    },
    close: () => void server.close().closeAllConnections(),
  };
}

function refuse(response: ServerResponse, code: number) {
  const status = { kind: 'Status', code, message: `the proxy answers ${code}` };
  response.writeHead(code, { 'content-type': 'application/json', 'retry-after': '0.05' }).end(JSON.stringify(status));
}
