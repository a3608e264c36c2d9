import { once, setMaxListeners } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { backoff, pause, systemClock } from './clock.js';
import type { Connection } from './connection.js';
import { ApiError, isInconclusive, messageOf } from './errors.js';
import type { Kind, KubeObject } from './objects.js';
import { type Address, collectionPath, namespaceIn, objectPath, type Selection, selectionPath } from './paths.js';
import { type Guard, guardRequest } from './request-guard.js';
import { WriteLanes } from './write-lanes.js';

const DEFAULT_DEADLINE_MS = 30_000;
const MAX_THROTTLED_TRIES = 8;
const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 5000;
const PAGE_SIZE = 500;
/** The server ends each watch after this long, so a longer silence means a dead connection. */
const DEFAULT_WATCH_SECONDS = 120;
const WATCH_GRACE_SECONDS = 10;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';

export interface Manifest {
  metadata: Address & Record<string, unknown>;
  [field: string]: unknown;
}

export type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: T; resourceVersion: string }
  | { type: 'BOOKMARK'; resourceVersion: string };

export interface ClientOptions {
  /** Aborting it ends every call, in flight or later. */
  signal?: AbortSignal;
  deadlineMs?: number;
  /** How long each watch request lasts. A shorter one notices a silent server sooner. */
  watchSeconds?: number;
  /** For clients whose namespaces should make way for each other. */
  lanes?: WriteLanes;
  onResponse?: (method: string, code: number, path: string) => void;
}

interface Call {
  method: string;
  path: string;
  body?: unknown;
  contentType?: string;
  accept?: string;
}

type Exchange = Guard & { response: IncomingMessage };

const Page = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});
const RawEvent = z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']), object: z.unknown() });
const Bookmark = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const StatusReply = z.object({ kind: z.literal('Status') });

/** Typed calls on any kind, each with a deadline. Only a 429 or an expired credential is sent again. */
export class Client {
  readonly #connection: Connection;
  readonly #options: ClientOptions;
  readonly #writes: WriteLanes;

  constructor(connection: Connection, options: ClientOptions = {}) {
    this.#connection = connection;
    this.#options = options;
    this.#writes = options.lanes ?? new WriteLanes();
    if (options.signal) setMaxListeners(0, options.signal);
  }

  async get<T extends KubeObject>(kind: Kind<T>, address: Address): Promise<T> {
    return kind.parse(await this.call({ method: 'GET', path: objectPath(kind, address) }));
  }

  /** As `get`, but it waits for a server that is away, until this client's signal aborts. */
  async getPatiently<T extends KubeObject>(kind: Kind<T>, address: Address): Promise<T> {
    const { signal } = this.#options;
    for (let failures = 1; ; failures++) {
      try {
        return await this.get(kind, address);
      } catch (error) {
        if (!isInconclusive(error) || !signal || signal.aborted) throw error;
      }
      await pause(systemClock, backoff(failures, FIRST_RETRY_MS, MAX_RETRY_MS), signal);
    }
  }

  async list<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection = {},
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const items: T[] = [];
    let resourceVersion = '';
    for await (const page of this.pages(kind, selection)) {
      items.push(...page.items);
      resourceVersion = page.resourceVersion;
    }
    return { items, resourceVersion };
  }

  /** A list, a page at a time. The server prepares each page while the one before is being read. */
  async *pages<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection,
  ): AsyncGenerator<{ items: T[]; resourceVersion: string }> {
    const request = (token?: string): Promise<unknown> =>
      this.call({ method: 'GET', path: selectionPath(kind, selection, { limit: String(PAGE_SIZE), continue: token }) });
    for (let reply: Promise<unknown> | undefined = request(); reply;) {
      const { items, metadata }: z.infer<typeof Page> = Page.parse(await reply);
      reply = metadata.continue ? request(metadata.continue) : undefined;
      // The next turn of the loop throws it, if the caller stays that long.
      reply?.catch(() => {});
      // Lets the request leave before parsing takes the thread.
      if (reply) await setImmediate();
      yield { items: items.map((item) => kind.parse(item)), resourceVersion: metadata.resourceVersion };
    }
  }

  /** One watch request. It ends when the server closes it, and throws when it fails or falls silent. */
  async *watch<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection,
    resourceVersion: string,
    signal: AbortSignal,
  ): AsyncGenerator<WatchEvent<T>> {
    const { watchSeconds = DEFAULT_WATCH_SECONDS } = this.#options;
    const query = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: `${watchSeconds}`, resourceVersion };
    const exchange = await this.#open({ method: 'GET', path: selectionPath(kind, selection, query) }, signal);
    exchange.extend((watchSeconds + WATCH_GRACE_SECONDS) * 1000);
    // Ending the request is itself an error to the reader, and comes when the loop no longer listens.
    const lines = createInterface({ input: exchange.response, crlfDelay: Infinity }).on('error', () => {});
    try {
      for await (const line of lines) {
        const { type, object: raw } = RawEvent.parse(JSON.parse(line));
        if (type === 'ERROR') throw ApiError.fromStatus(raw);
        if (type === 'BOOKMARK') {
          yield { type, resourceVersion: Bookmark.parse(raw).metadata.resourceVersion };
        } else {
          const object = kind.parse(raw);
          yield { type, object, resourceVersion: object.metadata.resourceVersion };
        }
      }
    } catch (cause) {
      if (cause instanceof ApiError) throw cause;
      const what = exchange.hasExpired() ? 'it has fallen silent' : `the watch broke off (${messageOf(cause)})`;
      throw new Error(`lost the API server at ${this.#connection.server.host}: ${what}`, { cause });
    } finally {
      exchange.finish();
    }
  }

  async create<T extends KubeObject>(kind: Kind<T>, manifest: Manifest): Promise<T> {
    const path = collectionPath(kind, manifest.metadata.namespace);
    return kind.parse(await this.call({ method: 'POST', path, body: typed(kind, manifest) }));
  }

  /** As `create`, but the server does not send the object back. */
  async deposit(kind: Kind<KubeObject>, manifest: Manifest): Promise<void> {
    const path = collectionPath(kind, manifest.metadata.namespace);
    await this.call({ method: 'POST', path, body: typed(kind, manifest), accept: METADATA_ONLY });
  }

  /** Server-side apply, taking over any field that another manager holds. */
  async apply<T extends KubeObject>(kind: Kind<T>, manifest: Manifest): Promise<T> {
    const path = `${objectPath(kind, manifest.metadata)}?fieldManager=billet&force=true&fieldValidation=Strict`;
    const body = typed(kind, manifest);
    return kind.parse(await this.call({ method: 'PATCH', path, body, contentType: 'application/apply-patch+yaml' }));
  }

  /** A JSON merge patch. A `metadata.resourceVersion` in it makes it conditional. */
  async patch<T extends KubeObject>(kind: Kind<T>, address: Address, body: object): Promise<T> {
    const path = objectPath(kind, address);
    return kind.parse(await this.call({ method: 'PATCH', path, body, contentType: 'application/merge-patch+json' }));
  }

  async replaceStatus<T extends KubeObject>(kind: Kind<T>, object: T, status: unknown): Promise<T> {
    const { name, namespace, resourceVersion } = object.metadata;
    const body = typed(kind, { metadata: { name, namespace, resourceVersion }, status });
    return kind.parse(await this.call({ method: 'PUT', path: `${objectPath(kind, object.metadata)}/status`, body }));
  }

  /** Deletes this very object, never a later one of its name. Returns it if a finalizer still holds it. */
  async delete<T extends KubeObject>(kind: Kind<T>, object: T): Promise<T | undefined> {
    const body = { preconditions: { uid: object.metadata.uid } };
    const reply = await this.call({ method: 'DELETE', path: objectPath(kind, object.metadata), body });
    if (StatusReply.safeParse(reply).success) return undefined;
    const remaining = kind.parse(reply);
    return remaining.metadata.finalizers.length > 0 ? remaining : undefined;
  }

  async call(call: Call): Promise<unknown> {
    const send = (): Promise<string> => this.callForText(call);
    const namespace = call.method === 'GET' ? undefined : namespaceIn(call.path);
    return JSON.parse(await (namespace === undefined ? send() : this.#writes.take(namespace, send)));
  }

  async callForText(call: Call): Promise<string> {
    const exchange = await this.#open(call);
    return text(exchange.response).finally(exchange.finish);
  }

  async #open(call: Call, signal = this.#options.signal): Promise<Exchange> {
    for (let tries = 1; ; tries++) {
      const exchange = await this.#exchange(call, signal);
      const { statusCode: code = 0, headers } = exchange.response;
      this.#options.onResponse?.(call.method, code, call.path);
      if (code < 300) return exchange;
      const body = await text(exchange.response).finally(exchange.finish);
      if (code === 401 && tries === 1) {
        this.#connection.forgetCredentials();
      } else if (code === 429 && tries < MAX_THROTTLED_TRIES) {
        await sleep(Math.min(Number(headers['retry-after']) || 1, 30) * 1000, undefined, { signal });
      } else {
        throw ApiError.fromReply(code, body, `${call.method} ${call.path.split('?')[0]}`);
      }
    }
  }

  async #exchange(call: Call, signal: AbortSignal | undefined): Promise<Exchange> {
    const { method, path, body, contentType = 'application/json', accept = 'application/json' } = call;
    signal?.throwIfAborted();
    const payload = body === undefined ? undefined : encode(body, contentType);
    const length = String(Buffer.byteLength(payload ?? ''));
    const headers = { accept, 'content-type': contentType, 'content-length': length, 'user-agent': 'billet' };
    const request = await this.#connection.send({ method, path, headers, body: payload });
    const guard = guardRequest(request, signal, this.#options.deadlineMs ?? DEFAULT_DEADLINE_MS);
    try {
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      return { response, ...guard };
    } catch (cause) {
      guard.finish();
      throw new Error(`cannot reach the API server at ${this.#connection.server.host}: ${messageOf(cause)}`, { cause });
    }
  }
}

/** A long list comes in a chunk for each object, and the standard consumer decodes and awaits each by itself. */
async function text(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  await finished(response.on('data', (chunk: Buffer) => chunks.push(chunk)));
  return Buffer.concat(chunks).toString();
}

function typed({ apiVersion, kind }: Kind<KubeObject>, manifest: object): object {
  return { apiVersion, kind, ...manifest };
}

/** An apply is read as YAML, which refuses some characters that JSON leaves bare, and takes others for line breaks. */
function encode(body: unknown, contentType: string): string {
  const json = JSON.stringify(body);
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return contentType.endsWith('+yaml') ? json.replace(/[\x7f-\x9f\u2028\u2029\ufffe\uffff]/g, escape) : json;
}
