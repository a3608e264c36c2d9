import type { Dispatcher } from 'undici';
import * as z from 'zod';
import { invalid, ProviderError } from '../error.js';
import { parseReply, send } from '../shared/http.js';
import type { Grant } from '../shared/token.js';
import type { Account } from './clouds-yaml.js';
import { refusalIn } from './errors.js';

const Endpoint = z.object({ interface: z.string(), region_id: z.string().nullish(), url: z.string() });
const Catalog = z.array(z.object({ type: z.string(), endpoints: z.array(Endpoint) }));
const Token = z.object({
  token: z.object({
    issued_at: z.coerce.date(),
    expires_at: z.coerce.date(),
    project: z.object({ id: z.string() }),
    catalog: Catalog,
  }),
});

/** What to add to a service's URL, if the catalog has left it off. */
const VERSIONS = { identity: '/v3', compute: '', image: '/v2', network: '/v2.0' };
export type Service = Exclude<keyof typeof VERSIONS, 'identity'>;

export interface Session extends Grant {
  project: string;
  catalog: z.infer<typeof Catalog>;
}

export async function logIn(dispatcher: Dispatcher, account: Account, signal: AbortSignal): Promise<Session> {
  const url = `${versioned(account.authUrl, 'identity')}/auth/tokens`;
  const reply = await send(dispatcher, { method: 'POST', url, body: { auth: account.auth } }, signal);
  if (reply.status >= 300) {
    const refusal = refusalIn('identity', reply, account.secret);
    // A deleted application credential is a 404.
    throw refusal.kind === 'invalid' ? new ProviderError('auth', refusal.message) : refusal;
  }
  const { issued_at: issued, expires_at: expires, project, catalog } = parseReply(Token, reply).token;
  const token = reply.headers['x-subject-token']?.toString();
  if (!token) throw new ProviderError('unavailable', "Keystone's reply has no X-Subject-Token");
  return { token, lifetimeMs: +expires - +issued, project: project.id, catalog };
}

export function endpointOf({ catalog }: Session, account: Account, service: Service): { url: string; region: string } {
  const all = catalog
    .flatMap(({ type, endpoints }) => (type === service ? endpoints : []))
    .filter((each) => each.interface === account.interface);
  const regions = [...new Set(all.map((each) => each.region_id ?? ''))];
  const region = account.region ?? (regions.length === 1 ? regions[0] : undefined);
  const endpoint = all.find((each) => (each.region_id ?? '') === region);
  if (!endpoint || region === undefined) {
    const remedy =
      regions.length > 0
        ? `in the regions ${regions.join(', ')}; set the Cloud's openstack.region to one`
        : 'in no region';
    throw invalid(`the catalog has a ${account.interface} ${service} endpoint ${remedy}`);
  }
  if (/^https:/i.test(account.authUrl) && !/^https:/i.test(endpoint.url))
    throw invalid(`the catalog's ${service} endpoint is not https, though auth_url is; billet sends no token there`);
  return { url: versioned(endpoint.url, service), region };
}

function versioned(url: string, service: keyof typeof VERSIONS): string {
  const base = url.replace(/\/+$/, '');
  return base.endsWith(VERSIONS[service]) ? base : base + VERSIONS[service];
}
