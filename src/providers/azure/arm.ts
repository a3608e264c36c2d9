import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import * as z from 'zod';
import type { AzureSettings } from '../../api/clouds/azure.js';
import { ProviderError } from '../error.js';
import { type Call, type Dialer, parseReply, type Reply, retryAfterOf, send } from '../shared/http.js';
import { type Grant, TokenKeeper } from '../shared/token.js';
import { ArmError, isAbsent, isGroupAbsent, kindOf, refusalIn, wordsOf } from './errors.js';
import { type Identity, logIn } from './login.js';

const GLOBAL_AZURE = { resourceManager: 'https://management.azure.com', login: 'https://login.microsoftonline.com' };
const OPERATION_POLL_MS = 2000;

const COMPUTE = { provider: 'Microsoft.Compute', version: '2024-07-01' };
const NETWORK = { provider: 'Microsoft.Network', version: '2024-05-01' };
const TYPES = {
  virtualMachines: COMPUTE,
  disks: { ...COMPUTE, version: '2024-03-02' },
  skus: { ...COMPUTE, version: '2021-07-01' },
  virtualNetworks: NETWORK,
  networkInterfaces: NETWORK,
  publicIPAddresses: NETWORK,
  networkSecurityGroups: NETWORK,
  applicationSecurityGroups: NETWORK,
};
export type ResourceType = keyof typeof TYPES;

const Operation = z.object({ status: z.string(), error: ArmError.optional() });

/** Azure Resource Manager, for one resource group. */
export class Arm {
  /** The resource group's id. */
  readonly group: string;
  readonly #subscription: string;
  readonly #origin: string;
  readonly #dispatcher: Dispatcher;
  readonly #tokens: TokenKeeper<Grant>;

  constructor({ subscriptionId, resourceGroup, endpoints }: AzureSettings, identity: Identity, dialer: Dialer) {
    this.#subscription = `/subscriptions/${subscriptionId}`;
    this.group = `${this.#subscription}/resourceGroups/${resourceGroup}`;
    this.#origin = new URL((endpoints ?? GLOBAL_AZURE).resourceManager).origin;
    this.#dispatcher = dialer.dispatcher({ ca: endpoints?.caCertificate });
    this.#tokens = new TokenKeeper((signal) => logIn(this.#dispatcher, endpoints ?? GLOBAL_AZURE, identity, signal));
  }

  id(type: ResourceType, name?: string): string {
    return `${this.group}/providers/${TYPES[type].provider}/${type}${name === undefined ? '' : `/${name}`}`;
  }

  /** Of a resource in the group, of one with the given id, or with no name, of the group's list. */
  path(type: ResourceType, name?: string, query: Record<string, string> = {}): string {
    return withQuery(name?.startsWith('/') ? name : this.id(type, name), type, query);
  }

  subscriptionPath(type: ResourceType, query: Record<string, string>): string {
    return withQuery(`${this.#subscription}/providers/${TYPES[type].provider}/${type}`, type, query);
  }

  /** Any status is a reply. `url` is a path, or a link from an earlier reply. */
  async send(call: Call, signal: AbortSignal): Promise<Reply> {
    const url = new URL(call.url, this.#origin);
    if (url.origin !== this.#origin)
      throw new ProviderError(
        'unavailable',
        `a reply links to ${url.origin}; billet sends its token only to ${this.#origin}`,
      );
    return this.#tokens.send(({ token }) => {
      const headers = { ...call.headers, authorization: `Bearer ${token}` };
      return send(this.#dispatcher, { ...call, url, headers }, signal);
    }, signal);
  }

  async call(call: Call, signal: AbortSignal): Promise<Reply> {
    return accepted(await this.send(call, signal));
  }

  async get<S extends z.ZodType>(url: string, schema: S, signal: AbortSignal): Promise<z.infer<S>> {
    return parseReply(schema, await this.call({ method: 'GET', url }, signal));
  }

  /** Nothing, only if Azure says that there is no such resource. */
  async find<S extends z.ZodType>(url: string, schema: S, signal: AbortSignal): Promise<z.infer<S> | undefined> {
    const reply = await this.send({ method: 'GET', url }, signal);
    return isAbsent(reply) ? undefined : parseReply(schema, accepted(reply));
  }

  /** A resource group that has been deleted holds nothing. */
  async list<T>(path: string, item: z.ZodType<T>, signal: AbortSignal): Promise<T[]> {
    const Page = z.object({ value: z.array(item), nextLink: z.string().nullish() });
    const pages: T[][] = [];
    for (let url: string | null | undefined = path; url;) {
      const reply = await this.send({ method: 'GET', url }, signal);
      if (isGroupAbsent(reply)) return [];
      const page: z.infer<typeof Page> = parseReply(Page, accepted(reply));
      pages.push(page.value);
      url = page.nextLink;
    }
    return pages.flat();
  }

  /** Makes or replaces a resource, and waits until that is done. */
  async put(type: ResourceType, name: string, body: object, signal: AbortSignal): Promise<void> {
    await this.#finish(await this.call({ method: 'PUT', url: this.path(type, name), body }, signal), signal);
  }

  /** Waits until it has gone. It need not exist. */
  async remove(type: ResourceType, name: string, signal: AbortSignal): Promise<void> {
    const reply = await this.send({ method: 'DELETE', url: this.path(type, name) }, signal);
    if (!isAbsent(reply)) await this.#finish(accepted(reply), signal);
  }

  /** Why an operation failed, if it has and Azure still remembers it. */
  async failureOf(operation: string, signal: AbortSignal): Promise<ArmError | undefined> {
    const reply = await this.send({ method: 'GET', url: operation }, signal);
    return reply.status === 404 ? undefined : parseReply(Operation, accepted(reply)).error;
  }

  async #finish(started: Reply, signal: AbortSignal): Promise<void> {
    const url = operationOf(started);
    for (let waitMs = retryAfterOf(started) ?? 0; url !== undefined;) {
      await sleep(waitMs, undefined, { signal });
      const reply = await this.call({ method: 'GET', url }, signal);
      const { status, error = { code: status } } = parseReply(Operation, reply);
      if (status === 'Succeeded') return;
      if (status === 'Failed' || status === 'Canceled') throw new ProviderError(kindOf(error), wordsOf(error));
      waitMs = retryAfterOf(reply) ?? OPERATION_POLL_MS;
    }
  }
}

export function operationOf({ headers }: Reply): string | undefined {
  return headers['azure-asyncoperation']?.toString();
}

export function accepted(reply: Reply): Reply {
  if (reply.status >= 300) throw refusalIn(reply);
  return reply;
}

function withQuery(path: string, type: ResourceType, query: Record<string, string>): string {
  const fields = Object.entries({ 'api-version': TYPES[type].version, ...query });
  return `${path}?${fields.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join('&')}`;
}
