import { setTimeout as pause } from 'node:timers/promises';
import * as z from 'zod';
import { ProviderError, type ProviderErrorKind } from '../error.js';
import { jsonOf, parseReply } from '../shared/http.js';

/** Shorter than any proxy's patience, and than that of the HTTP client for a body. */
const WAIT_SECONDS = 20;
const SUCCESS = 200;
const BUSY_PAUSE_MS = 250;
const BUSY_TRIES = 160;

export interface LxdCall {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** From `/1.0` on, with its query. */
  path: string;
  body?: object | undefined;
}

/** Carries one call to an LXD. Any status is a reply; for the lack of one it throws a `ProviderError`. */
export type Transport = (call: LxdCall, signal: AbortSignal) => Promise<{ status: number; text: string }>;

const Envelope = z.object({
  type: z.enum(['sync', 'async', 'error']),
  error: z.string().default(''),
  error_code: z.int().default(0),
  metadata: z.unknown().optional(),
});

export const Operation = z.object({
  id: z.string(),
  description: z.string(),
  status_code: z.int(),
  err: z.string(),
  resources: z.record(z.string(), z.array(z.string()).nullable()).nullish(),
});
export type Operation = z.infer<typeof Operation>;

/** LXD answered, and said no. `code` is an HTTP status, or 0 if it gave none. */
export class Refusal extends ProviderError {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(kindOf(code, message), message);
  }
}

/** LXD accepted the call, and then its operation failed. */
export class FailedOperation extends Refusal {}

/** LXD has no error codes, only a status and prose. */
function kindOf(code: number, message: string): ProviderErrorKind {
  if (/Reached maximum/.test(message)) return 'quota';
  if (/evacuated|no space left on device|disk quota exceeded/i.test(message)) return 'capacity';
  if (code === 401 || code === 403) return 'auth';
  if (code === 400 || code === 404 || /image couldn't be found|is forbidden/.test(message)) return 'invalid';
  return 'unavailable';
}

/** For `.catch`: turns a refusal with one of these statuses into `undefined`. */
export function unless(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof Refusal && codes.includes(error.code)) return undefined;
    throw error;
  };
}

/** For `.catch`. Not every version gives a duplicate the status 409. */
export function unlessDuplicate(error: unknown): undefined {
  if (error instanceof Refusal && (error.code === 409 || /already exists/i.test(error.message))) return undefined;
  throw error;
}

/** A path with each value escaped. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** The API of one project, for the length of one call of the provider. */
export class Api {
  constructor(
    private readonly transport: Transport,
    readonly project: string,
    private readonly signal: AbortSignal,
  ) {}

  async get<Schema extends z.ZodType>(schema: Schema, where: string): Promise<z.infer<Schema>> {
    const { reply } = await this.#send({ method: 'GET', path: where });
    return (parseReply(z.object({ metadata: schema }), reply) as { metadata: z.infer<Schema> }).metadata;
  }

  /** A file, such as a log. Empty if there is none. */
  async text(where: string): Promise<string> {
    const { status, text } = await this.transport({ method: 'GET', path: this.#inProject(where) }, this.signal);
    return status === SUCCESS ? text : '';
  }

  /** Waits for the operation at once, if there is one: its error is kept for only a few seconds. */
  async change(method: LxdCall['method'], where: string, body?: object): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        const { reply, type } = await this.#send({ method, path: where, body });
        if (type === 'async') await this.finish(parseReply(z.object({ metadata: Operation }), reply).metadata);
        return;
      } catch (error) {
        // LXD refuses, and does not queue, a change to an instance that it is still working on.
        const isBusy = error instanceof Refusal && error.message.includes('Instance is busy');
        if (!isBusy || tries >= BUSY_TRIES) throw error;
        await pause(BUSY_PAUSE_MS);
      }
    }
  }

  /** Throws the operation's own error. */
  async finish(begun: Operation): Promise<void> {
    let operation = begun;
    while (operation.status_code < SUCCESS) {
      const where = `${path`/operations/${begun.id}/wait`}?timeout=${WAIT_SECONDS}`;
      operation = await this.get(Operation, where).catch((error: unknown) => this.#afterRefusedWait(begun, error));
    }
    if (operation.status_code !== SUCCESS)
      throw new FailedOperation(0, operation.err || `"${begun.description}" was cancelled`);
  }

  /** The error may be the wait's own, or in some versions the operation's. Only the operation tells which. */
  async #afterRefusedWait(begun: Operation, error: unknown): Promise<Operation> {
    if (!(error instanceof Refusal) || error.kind === 'auth') throw error;
    const operation = await this.get(Operation, path`/operations/${begun.id}`).catch(() => undefined);
    if (!operation) {
      if (/deadline exceeded/.test(error.message)) return begun;
      throw new ProviderError('unavailable', `the outcome of "${begun.description}" was lost: ${error.message}`);
    }
    // Only the wait gives the error's status.
    if (operation.err && error.message.includes(operation.err)) throw new FailedOperation(error.code, operation.err);
    if (operation.status_code < SUCCESS) await pause(BUSY_PAUSE_MS);
    return operation;
  }

  async #send(call: LxdCall): Promise<{ reply: { text: string }; type: 'sync' | 'async' }> {
    const reply = await this.transport({ ...call, path: this.#inProject(call.path) }, this.signal);
    // By the body, since a wait sends its status before it knows the outcome.
    const envelope = Envelope.safeParse(jsonOf(reply.text)).data;
    if (!envelope) throw new ProviderError('unavailable', `the reply, with status ${reply.status}, is not LXD's`);
    if (envelope.type === 'error') throw new Refusal(envelope.error_code, envelope.error);
    return { reply, type: envelope.type };
  }

  #inProject(where: string): string {
    return `/1.0${where}${where.includes('?') ? '&' : '?'}project=${encodeURIComponent(this.project)}`;
  }
}
