import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import { Connection } from '../../src/kube/connection.js';
import type { Model } from './model.js';

/** A faulty network between a reader and the real API server. `kubeconfig` leads through it. */
export async function startApiProxy(model: Model) {
  const connection = await Connection.open(model.cluster);
  const open = new Map<ServerResponse, IncomingMessage>();
  /** The collections whose next watch asks for a position that the server has forgotten. */
  const expired = new Set<string>();
  const counts = { gone: 0 };
  let isSilent = false;

  const server = createServer(async (request, response) => {
    if (isSilent) return;
    const url = new URL(request.url!, 'http://proxy');
    if (url.searchParams.has('watch') && expired.delete(url.pathname)) url.searchParams.set('resourceVersion', '1');
    const upstream = await connection.send({ method: 'GET', path: url.pathname + url.search, headers: {} });
    response.on('close', () => (open.delete(response), upstream.destroy()));
    upstream.on('error', () => response.destroy());
    upstream.on('response', (reply) => {
      response.writeHead(reply.statusCode!, { 'content-type': reply.headers['content-type'] }).flushHeaders();
      if (isSilent) return;
      reply.on('data', (chunk) => (counts.gone += Number(String(chunk).includes('"code":410')))).pipe(response);
      if (url.searchParams.has('watch')) open.set(response, Object.assign(reply, { url: url.pathname }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  const kubeconfig = model.path('proxy.kubeconfig');
  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  const contexts = [{ name: 'proxy', context: { cluster: 'proxy', user: 'proxy' } }];
  const config = { clusters: [{ name: 'proxy', cluster }], users: [{ name: 'proxy' }], contexts };
  writeFileSync(kubeconfig, JSON.stringify({ ...config, 'current-context': 'proxy' }));

  /** Open watches stay open, and deliver nothing more. */
  const stall = () => open.forEach((reply, response) => reply.unpipe(response));
  return {
    kubeconfig,
    counts,
    watches: () => open.size,
    stall,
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
  };
}
