import { parse, YAMLParseError } from 'yaml';
import * as z from 'zod';
import type { OpenStackSettings } from '../../api/clouds/openstack.js';
import { ProviderError } from '../error.js';
import { readCredentials } from '../shared/credentials.js';

const FILE = 'clouds.yaml';
const APPLICATION_CREDENTIAL = 'v3applicationcredential';

const Secret = z.object({ [FILE]: z.string(), cacert: z.string().includes('-----BEGIN', 'it is not PEM').optional() });

const word = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

const Auth = z.object({
  auth_url: z.url({ protocol: /^https?$/, error: 'it must be the http or https URL of Keystone' }),
  application_credential_id: word,
  application_credential_name: word,
  application_credential_secret: word,
  username: word,
  user_id: word,
  password: word,
  project_id: word,
  project_name: word,
  user_domain_id: word,
  user_domain_name: word,
  project_domain_id: word,
  project_domain_name: word,
  domain_id: word,
  domain_name: word,
});
type Auth = z.infer<typeof Auth>;

const Entry = z.object({
  auth: Auth,
  auth_type: z
    .enum(
      ['', 'password', 'v3password', APPLICATION_CREDENTIAL],
      'billet takes an application credential or a password',
    )
    .nullish(),
  region_name: word,
  interface: word.pipe(
    z
      .string()
      .regex(/^(public|internal|admin)(URL)?$/, 'it must be public, internal or admin')
      .optional(),
  ),
  cacert: word,
  cert: z.null('billet takes no client certificate').optional(),
  verify: z
    .stringbool()
    .pipe(z.literal(true, 'billet always verifies; give the CA as the Secret\'s "cacert"'))
    .nullish(),
});

export interface Account {
  authUrl: string;
  /** The `auth` of a token request. */
  auth: object;
  /** The password or the credential's secret. */
  secret: string;
  region: string | undefined;
  interface: string;
  ca: string | undefined;
}

/** Reads the file that OpenStack's own clients read. No message quotes a value from it. */
export function readAccount(credentials: Record<string, string>, settings: OpenStackSettings): Account {
  const { cacert } = readCredentials(Secret, credentials);
  // As it was saved: trimming would take the indentation off its first line alone.
  const [name, given] = entryIn(credentials[FILE] ?? '', settings.cloud);
  const { data: entry, error } = Entry.safeParse(given, {
    error: ({ input }) => (input === undefined ? 'it is missing' : undefined),
  });
  if (error)
    throw unusable(`${['clouds', name, ...(error.issues[0]?.path ?? [])].join('.')}: ${error.issues[0]?.message}`);
  if (entry.cacert && !cacert)
    throw unusable('it names a cacert file; put the content of that file in the Secret, as "cacert"');
  const usesCredential = entry.auth_type
    ? entry.auth_type === APPLICATION_CREDENTIAL
    : !entry.auth.password && hasCredential(entry.auth);
  return {
    authUrl: entry.auth.auth_url,
    ...(usesCredential ? byCredential(entry.auth) : byPassword(entry.auth)),
    region: settings.region ?? entry.region_name,
    interface: (entry.interface ?? 'public').replace(/URL$/, ''),
    ca: cacert,
  };
}

function entryIn(text: string, wanted: string | undefined): [string, unknown] {
  const clouds = z.object({ clouds: z.record(z.string(), z.unknown()) }).safeParse(documentOf(text)).data?.clouds ?? {};
  const names = Object.keys(clouds);
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (name !== undefined && names.includes(name)) return [name, clouds[name]];
  if (names.length === 0) throw unusable('it has no entry under "clouds"');
  throw unusable(`set the Cloud's openstack.cloud to one of its entries: ${names.join(', ')}`);
}

/** The parser takes time by the square of a file's keys and aliases, on the thread that serves every model. */
const MAX_BYTES = 64 * 1024;
const MAX_ALIASES = 100;
const ALIAS = /[\s,:[{]\*/g;

/** Every scalar but null stays text, since a password or an id may look like a number. */
function documentOf(text: string): unknown {
  if (Buffer.byteLength(text) > MAX_BYTES) throw unusable('it is larger than 64 KiB; keep only the entry that is used');
  if ((text.match(ALIAS)?.length ?? 0) > MAX_ALIASES) throw unusable(`it has more than ${MAX_ALIASES} aliases`);
  try {
    return parse(text, { schema: 'failsafe', customTags: ['null'], merge: true, logLevel: 'error' });
  } catch (error) {
    // The parser's message quotes the line, which may hold the password.
    const where = error instanceof YAMLParseError ? ` at line ${error.linePos?.[0].line} (${error.code})` : '';
    throw unusable(`it is not valid YAML${where}`);
  }
}

function hasCredential(auth: Auth): boolean {
  return Boolean(
    auth.application_credential_id ?? auth.application_credential_name ?? auth.application_credential_secret,
  );
}

/** An application credential has its project in it, and Keystone refuses a scope beside it. */
function byCredential(auth: Auth): Pick<Account, 'auth' | 'secret'> {
  const { application_credential_id: id, application_credential_name: name } = auth;
  const secret = required(auth, 'application_credential_secret');
  const which = name && !id ? { name, user: userOf(auth) } : { id: required(auth, 'application_credential_id') };
  const identity = { methods: ['application_credential'], application_credential: { ...which, secret } };
  return { auth: { identity }, secret };
}

function byPassword(auth: Auth): Pick<Account, 'auth' | 'secret'> {
  const password = required(auth, 'password');
  const identity = { methods: ['password'], password: { user: { ...userOf(auth), password } } };
  const project = auth.project_id
    ? { id: auth.project_id }
    : { name: required(auth, 'project_name'), domain: domainOf(auth, 'project') };
  return { auth: { identity, scope: { project } }, secret: password };
}

function userOf(auth: Auth): object {
  return auth.user_id ? { id: auth.user_id } : { name: required(auth, 'username'), domain: domainOf(auth, 'user') };
}

function domainOf(auth: Auth, of: 'user' | 'project'): object {
  for (const prefix of [`${of}_`, '', 'user_'] as const) {
    const [id, name] = [auth[`${prefix}domain_id`], auth[`${prefix}domain_name`]];
    if (id ?? name) return id ? { id } : { name };
  }
  return { id: 'default' };
}

function required(auth: Auth, field: keyof Auth): string {
  const value = auth[field];
  if (value === undefined) throw unusable(`its "auth" has no ${field}`);
  return value;
}

function unusable(why: string): ProviderError {
  return new ProviderError('auth', `the ${FILE} in the credentials Secret cannot be used: ${why}`);
}
