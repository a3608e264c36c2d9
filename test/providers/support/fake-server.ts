import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { createAuthority, issueServerCertificate } from '../../../src/gateway/certificates.js';

export interface FakeRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  text: string;
  /** The body, if it is JSON. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  json: any;
  /** The query, and the body if it is a form. */
  fields: URLSearchParams;
  /** What the route's `:names` matched. */
  params: Record<string, string>;
}

export interface FakeReply {
  status: number;
  headers?: Record<string, string>;
  /** A string is sent as it is, and anything else as JSON. */
  body?: unknown;
}

/** `drop` closes the connection, and `hold` leaves the caller waiting. */
export type Silence = 'drop' | 'hold';

const authority = await createAuthority('a fake cloud', new Date());

/** What a client must trust to reach any of these servers, in PEM. */
export const FAKE_CA = authority.certificate;

/** HTTPS on a free port of `host`, which is one of this machine's addresses. */
export async function serve(answer: (request: FakeRequest) => Promise<FakeReply | Silence>, host = '127.0.0.1') {
  const identity = await issueServerCertificate(authority, [host], new Date());
  const server = createServer({ cert: identity.certificate, key: identity.key }, (incoming, response) => {
    // A caller that is killed in mid-request has asked nothing.
    read(incoming).then(async (request) => write(response, await answer(request)), response.destroy.bind(response));
  });
  // Closing an idle connection could cross a new request, and lose a reply that no test meant to lose.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, host), 'listening');
  return {
    url: `https://${host}:${(server.address() as AddressInfo).port}`,
    close: () => void server.close().closeAllConnections(),
  };
}

/** A pattern is like `POST /machines/:id/?op=deploy`. Paths match in any case, and the query against `fields`. */
export function matcher(pattern: string) {
  const [method, path, query] = pattern.split(/[ ?]/);
  const expression = new RegExp(`^${path!.replaceAll('.', '\\.').replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`, 'i');
  const wanted = [...new URLSearchParams(query)];
  return (request: FakeRequest) => {
    const match = request.method === method && expression.exec(decodeURIComponent(request.url.pathname));
    return match && wanted.every(([name, value]) => request.fields.get(name) === value) && { ...match.groups };
  };
}

async function read(incoming: IncomingMessage): Promise<FakeRequest> {
  const { method = '', headers } = incoming;
  const url = new URL(`https://${headers.host}${incoming.url}`);
  const text = await readText(incoming);
  const type = headers['content-type'] ?? '';
  const form = new URLSearchParams(type.includes('x-www-form-urlencoded') ? text : '');
  const json = type.includes('json') && text ? JSON.parse(text) : undefined;
  return { method, url, headers, text, json, fields: new URLSearchParams([...url.searchParams, ...form]), params: {} };
}

function write(response: ServerResponse, reply: FakeReply | Silence) {
  if (reply === 'drop') response.destroy();
  if (typeof reply === 'string') return;
  const isJson = reply.body !== undefined && typeof reply.body !== 'string';
  response.writeHead(reply.status, { ...(isJson && { 'content-type': 'application/json' }), ...reply.headers });
  response.end(isJson ? JSON.stringify(reply.body) : reply.body);
}
