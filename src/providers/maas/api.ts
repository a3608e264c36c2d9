import { randomUUID } from 'node:crypto';
import type { Dispatcher } from 'undici';
import * as z from 'zod';
import type { MaasSettings } from '../../api/clouds/maas.js';
import { invalid, ProviderError, type ProviderErrorKind } from '../error.js';
import type { ProviderContext } from '../factory.js';
import { readCredentials } from '../shared/credentials.js';
import { jsonOf, parseReply, type Reply, retryAfterOf, send } from '../shared/http.js';

const MAX_MESSAGE_CHARACTERS = 32_000;

const Credentials = z.object({
  'api-key': z.string().regex(/^[^:\s]+:[^:\s]+:[^:\s]+$/, 'a MAAS API key has three parts, with colons between them'),
});
const FormErrors = z.record(z.string(), z.array(z.string()));

/** A list repeats its field. */
export type Fields = Record<string, string | string[] | undefined>;

/** A refusal, with the HTTP status that it came with. */
export class MaasError extends ProviderError {
  readonly status: number;

  constructor(reply: Reply) {
    super(kindOf(reply), messageOf(reply), { retryAfterMs: retryAfterOf(reply) });
    this.status = reply.status;
  }
}

/** Version 2.0 of MAAS's API. */
export class MaasApi {
  readonly root: URL;
  readonly #key: string[];
  readonly #dispatcher: Dispatcher;

  constructor({ settings, credentials, dialer }: ProviderContext<MaasSettings>) {
    this.root = apiRoot(settings.endpoint);
    this.#key = readCredentials(Credentials, credentials)['api-key'].split(':');
    this.#dispatcher = dialer.dispatcher(settings.caCertificate ? { ca: settings.caCertificate } : {});
  }

  async get<Schema extends z.ZodType>(
    schema: Schema,
    path: string,
    query: Fields,
    signal: AbortSignal,
  ): Promise<z.infer<Schema>> {
    const url = new URL(path, this.root);
    url.search = toForm(query).toString();
    return parseReply(schema, await this.#send('GET', url, undefined, signal));
  }

  post(path: string, op: string, fields: Fields, signal: AbortSignal): Promise<Reply> {
    return this.#send('POST', new URL(`${path}?op=${op}`, this.root), toForm(fields), signal);
  }

  async #send(
    method: 'GET' | 'POST',
    url: URL,
    body: URLSearchParams | undefined,
    signal: AbortSignal,
  ): Promise<Reply> {
    const headers = { authorization: this.#authorization() };
    const reply = await send(this.#dispatcher, { method, url, headers, body }, signal);
    if (reply.status >= 300) throw new MaasError(reply);
    return reply;
  }

  /** OAuth 1.0 with PLAINTEXT. MAAS's consumer secret is empty, and it takes each nonce once. */
  #authorization(): string {
    const [consumerKey = '', token = '', secret = ''] = this.#key;
    const fields = {
      version: '1.0',
      signature_method: 'PLAINTEXT',
      consumer_key: consumerKey,
      token,
      signature: `&${encodeURIComponent(secret)}`,
      nonce: randomUUID(),
      timestamp: String(Math.floor(Date.now() / 1000)),
    };
    const pairs = Object.entries(fields).map(([name, value]) => `oauth_${name}="${encodeURIComponent(value)}"`);
    return `OAuth ${pairs.join(', ')}`;
  }
}

/** People have the URL with and without `/MAAS`, and with `/api/2.0` from MAAS's own CLI. */
export function apiRoot(endpoint: string): URL {
  if (!URL.canParse(endpoint)) throw invalid(`maas.endpoint "${endpoint}" is not a URL`);
  const { origin, pathname } = new URL(endpoint);
  return new URL(`${origin}${pathname.replace(/(\/api\/2\.0)?\/*$/, '') || '/MAAS'}/api/2.0/`);
}

function toForm(fields: Fields): URLSearchParams {
  const pairs = Object.entries(fields).flatMap(([name, values = []]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
  return new URLSearchParams(pairs);
}

/** A 409 may also be a wrong state, or a clash in MAAS's database, and both pass. */
function kindOf({ status, text }: Reply): ProviderErrorKind {
  if (status === 401 || status === 403) return 'auth';
  if (status === 429) return 'throttled';
  if (status === 409 && /^No (available )?machine/.test(text)) return 'capacity';
  return status >= 500 || status === 408 || status === 409 ? 'unavailable' : 'invalid';
}

function messageOf({ status, text, headers }: Reply): string {
  if (status < 400) return `MAAS redirects to ${String(headers.location)}; correct maas.endpoint`;
  const errors = Object.entries(FormErrors.safeParse(jsonOf(text)).data ?? {});
  const said = errors.map(([field, problems]) => `${field}: ${problems.join(' ')}`).join('; ') || text.trim();
  // A proxy's error page says no more than its status.
  if (said === '' || said.startsWith('<')) return `MAAS answered with HTTP status ${status}`;
  return said.slice(0, MAX_MESSAGE_CHARACTERS);
}
