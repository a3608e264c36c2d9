import type { ConnectionOptions } from 'node:tls';
import { type Dispatcher, request } from 'undici';
import * as z from 'zod';
import { ProviderError } from '../error.js';

/** For all large replies that are being read at once. Well above the unpaged list of a large MAAS or LXD. */
const MAX_HELD_BYTES = 256 * 2 ** 20;
/** A smaller reply is always read, so that one model's endpoint cannot shut out the clouds of the rest. */
const LARGE_REPLY_BYTES = 2 * 2 ** 20;
/** No call is made meanwhile, and a timer that is set for weeks fires at once. */
const MAX_RETRY_AFTER_MS = 3_600_000;

/** A provider's only way out: it reaches just the addresses that the operator's administrator allows. */
export interface Dialer {
  /** The addresses of `host` that may be dialled. It throws if there are none. */
  resolve(host: string): Promise<string[]>;
  dispatcher(tls?: ConnectionOptions): Dispatcher;
}

export interface Call {
  method: Dispatcher.HttpMethod;
  url: string | URL;
  headers?: Record<string, string> | undefined;
  /** An object is sent as JSON, and `URLSearchParams` as a form. A string is sent as it is. */
  body?: object | string | undefined;
}

export interface Reply {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  text: string;
}

/** Sends once, and follows no redirect. Any status is a reply; only the lack of one throws. */
export async function send(dispatcher: Dispatcher, call: Call, signal: AbortSignal): Promise<Reply> {
  const { method, url, body } = call;
  const isForm = body instanceof URLSearchParams;
  const type = isForm ? 'application/x-www-form-urlencoded' : 'application/json';
  try {
    const response = await request(url, {
      dispatcher,
      method,
      signal,
      // The core's deadline ends a call, and a create may take minutes.
      headersTimeout: 0,
      headers: { accept: 'application/json', ...(body && { 'content-type': type }), ...call.headers },
      body: isForm || typeof body === 'string' ? body.toString() : body && JSON.stringify(body),
    });
    return { status: response.statusCode, headers: response.headers, text: await readText(response.body) };
  } catch (error) {
    throw unreachable(new URL(url).host, error);
  }
}

export function unreachable(host: string, cause: unknown): ProviderError {
  const { name, message } = cause as Error;
  return new ProviderError(name === 'ForbiddenAddress' ? 'invalid' : 'unavailable', `${host}: ${message}`, { cause });
}

export function parseReply<Schema extends z.ZodType>(schema: Schema, { text }: Pick<Reply, 'text'>): z.infer<Schema> {
  const parsed = schema.safeParse(jsonOf(text));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const where = issue?.path.length ? ` at ${z.core.toDotPath(issue.path)}` : '';
  throw new ProviderError('unavailable', `the cloud's reply was not understood${where}: ${issue?.message}`);
}

/** Nothing, if it is not JSON: a proxy's error page, say. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The header holds seconds, or a date. */
export function retryAfterOf({ headers }: Pick<Reply, 'headers'>): number | undefined {
  const value = String(headers['retry-after']);
  const ms = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : undefined;
}

let heldBytes = 0;

async function readText(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let [size, held] = [0, 0];
  try {
    for await (const chunk of body) {
      chunks.push(chunk);
      if ((size += chunk.length) <= LARGE_REPLY_BYTES) continue;
      heldBytes += size - held;
      held = size;
      if (heldBytes > MAX_HELD_BYTES) throw new Error(`the clouds' replies are over ${MAX_HELD_BYTES >> 20} MiB`);
    }
    return Buffer.concat(chunks).toString();
  } finally {
    heldBytes -= held;
  }
}
