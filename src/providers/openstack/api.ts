import type { Dispatcher } from 'undici';
import * as z from 'zod';
import { type Dialer, parseReply, type Reply, send } from '../shared/http.js';
import { TokenKeeper } from '../shared/token.js';
import type { Account } from './clouds-yaml.js';
import { isAbsent, refusalIn } from './errors.js';
import { endpointOf, logIn, type Service, type Session } from './keystone.js';

/** Stein. From it on, a server in an unreachable cell is `UNKNOWN`, and no error. */
const MICROVERSION = 'compute 2.69';

const Links = z.array(z.object({ rel: z.string(), href: z.string() })).default([]);

export interface Request {
  method: Dispatcher.HttpMethod;
  path: string;
  body?: object;
}

/** Nova, Glance and Neutron, at the addresses that Keystone's catalog gives. */
export class Api {
  readonly #dispatcher: Dispatcher;
  readonly #tokens: TokenKeeper<Session>;

  constructor(
    private readonly account: Account,
    dialer: Dialer,
  ) {
    this.#dispatcher = dialer.dispatcher({ ca: account.ca });
    this.#tokens = new TokenKeeper((signal) => logIn(this.#dispatcher, account, signal));
  }

  async identity(signal: AbortSignal): Promise<{ project: string; region: string }> {
    const session = await this.#tokens.grant(signal);
    return { project: session.project, region: endpointOf(session, this.account, 'compute').region };
  }

  /** Any status is a reply. */
  send(service: Service, { method, path, body }: Request, signal: AbortSignal): Promise<Reply> {
    return this.#tokens.send((session) => {
      const url = endpointOf(session, this.account, service).url + path;
      const version = service === 'compute' && { 'openstack-api-version': MICROVERSION };
      return send(
        this.#dispatcher,
        { method, url, body, headers: { 'x-auth-token': session.token, ...version } },
        signal,
      );
    }, signal);
  }

  accepted(service: Service, reply: Reply): Reply {
    if (reply.status >= 300) throw refusalIn(service, reply, this.account.secret);
    return reply;
  }

  async call(service: Service, request: Request, signal: AbortSignal): Promise<Reply> {
    return this.accepted(service, await this.send(service, request, signal));
  }

  /** Nothing, only if the service says that there is no such resource. */
  async tryCall(service: Service, request: Request, signal: AbortSignal): Promise<Reply | undefined> {
    const reply = await this.send(service, request, signal);
    return isAbsent(reply) ? undefined : this.accepted(service, reply);
  }

  /**
   * Every page of `/servers/detail`, `/security-groups` or the like. Only the marker is taken from a link to the next:
   * behind a proxy, its host is often wrong, and the token must not go there.
   */
  async list<T>(
    service: Service,
    path: string,
    query: Record<string, string>,
    item: z.ZodType<T>,
    signal: AbortSignal,
  ): Promise<T[]> {
    const name = path.split('/')[1]?.replaceAll('-', '_') ?? '';
    const Page = z.preprocess(
      (page: Record<string, unknown> | undefined) => ({
        items: page?.[name],
        links: page?.[`${name}_links`],
        next: page?.next,
      }),
      z.object({ items: z.array(item), links: Links, next: z.string().optional() }),
    );
    const fields = new URLSearchParams(query);
    const pages: T[][] = [];
    for (;;) {
      const search = fields.size > 0 ? `?${fields.toString()}` : '';
      const page = parseReply(Page, await this.call(service, { method: 'GET', path: path + search }, signal));
      pages.push(page.items);
      const link = page.next ?? page.links.find(({ rel }) => rel === 'next')?.href;
      const marker = new URLSearchParams(link?.split('?')[1]).get('marker');
      if (marker === null || marker === fields.get('marker')) return pages.flat();
      fields.set('marker', marker);
    }
  }
}

export function isUuid(text: string): boolean {
  return z.guid().safeParse(text).success;
}
