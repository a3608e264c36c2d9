import { randomUUID } from 'node:crypto';
import { type Dispatcher, fetch } from 'undici';
import * as z from 'zod';
import { DEFAULT_CHANNEL } from '../charm/channel.js';
import { CharmError } from '../charm/error.js';
import { fetchFailure } from './download.js';

const PUBLIC_CHARMHUB = 'https://api.charmhub.io';
/** In place of a URL: never ask any Charmhub. */
const OFF = 'off';
const DEFAULT_ARCH = 'amd64';
const CALL_MS = 30_000;
const FIELDS = ['bases', 'config-yaml', 'download', 'id', 'metadata-yaml', 'name', 'resources', 'revision', 'type'];
const PASSING_ERRORS = ['rate-limit-exceeded', 'api-error', 'service-unavailable'];

const hex = (digits: number): z.ZodType<string> =>
  z
    .string()
    .toLowerCase()
    .regex(new RegExp(`^[0-9a-f]{${digits}}$`));

const Download = z
  .object({
    url: z.string().regex(/^https?:\/\//),
    size: z.int().min(0),
    'hash-sha-256': hex(64).optional().catch(undefined),
    'hash-sha-384': hex(96).optional().catch(undefined),
  })
  .transform(({ url, size, 'hash-sha-256': sha256, 'hash-sha-384': sha384 }) => ({ url, size, sha256, sha384 }))
  .refine(({ sha256, sha384 }) => sha256 ?? sha384, 'it has no digest');
export type Download = z.infer<typeof Download>;

const Base = z.object({ name: z.string(), channel: z.string(), architecture: z.string() });
type Base = z.infer<typeof Base>;

const Refusal = z.object({
  code: z.string(),
  message: z.string().default(''),
  extra: z
    .object({
      'default-bases': z.array(Base).nullish(),
      releases: z.array(z.object({ channel: z.string(), base: Base })).nullish(),
    })
    .nullish()
    .catch(undefined),
});
type Refusal = z.infer<typeof Refusal>;

const Entity = z.object({
  type: z.string().default('charm'),
  revision: z.int(),
  download: Download,
  bases: z.array(Base).nullish().catch(undefined),
  resources: z.array(z.object({ name: z.string(), type: z.string(), revision: z.int(), download: Download })).nullish(),
  'metadata-yaml': z.string().nullish(),
  'config-yaml': z.string().nullish(),
});
type Entity = z.infer<typeof Entity>;

const Reply = z.object({
  results: z
    .array(z.object({ 'instance-key': z.string(), charm: z.unknown().optional(), error: Refusal.nullish() }))
    .nullish(),
  'error-list': z.array(Refusal).nullish(),
});

export interface Wanted {
  name: string;
  channel?: string | undefined;
  revision?: number | undefined;
  /** Such as `ubuntu@24.04`. If absent, Charmhub suggests one. */
  base?: string | undefined;
  arch?: string | undefined;
}

/** One revision of a charm or a bundle. */
export interface Published {
  isBundle: boolean;
  revision: number;
  download: Download;
  /** The system that it was chosen for. */
  base: string | undefined;
  /** The file resources that are released with it. */
  resources: Map<string, { revision: number; download: Download }>;
  metadataYaml: string;
  configYaml: string;
}

/** Charmhub has no such thing. */
class NotPublished extends CharmError {
  constructor(
    what: string,
    readonly refusal: Refusal,
  ) {
    const { releases, 'default-bases': bases } = refusal.extra ?? {};
    const others = releases?.map(({ channel, base }) => `${channel} for ${titleOf(base)}`) ?? bases?.map(titleOf) ?? [];
    const listed = [...new Set(others)].slice(0, 12).join(', ');
    super(
      `Charmhub refuses ${what}: ${refusal.message} (${refusal.code}); ${listed ? `it has ${listed}` : 'check the name, channel and revision'}`,
    );
  }
}

/** Asks Charmhub which files make up a release. A `CharmError` is final; any other failure may pass. */
export class Charmhub {
  readonly #endpoint: URL | undefined;

  constructor(
    url: string | undefined,
    private readonly dispatcher: Dispatcher,
  ) {
    const base = url || PUBLIC_CHARMHUB;
    if (base === OFF) return;
    if (!/^https?:\/\/[^@?#]+$/.test(base) || !URL.canParse(base))
      throw new Error(`the Charmhub URL must be like ${PUBLIC_CHARMHUB}, with no login or query, or be "${OFF}"`);
    this.#endpoint = new URL(`${base.replace(/\/+$/, '')}/v2/charms/refresh`);
  }

  /** The given revision, or else the channel's latest. Resources are released to a channel, so they come from there. */
  async resolve(wanted: Wanted, signal?: AbortSignal): Promise<Published> {
    if (wanted.revision === undefined) return this.#latest(wanted, signal);
    const pinned = await this.revision(wanted.name, wanted.revision, {}, signal);
    const base = wanted.base ?? pinned.base;
    const latest = await this.#latest({ ...wanted, base }, signal).catch((error: unknown) => {
      if (!(error instanceof NotPublished)) throw error;
    });
    return { ...pinned, base, resources: latest?.resources ?? pinned.resources };
  }

  /** It has only the resources that are asked for. */
  async revision(
    name: string,
    revision: number,
    resources: Record<string, number>,
    signal?: AbortSignal,
  ): Promise<Published> {
    const listed = Object.entries(resources).map(([name, revision]) => ({ name, revision }));
    const action = { name, revision, base: null, ...(listed.length > 0 && { 'resource-revisions': listed }) };
    const entity = await this.#ask(`revision ${revision} of ${name}`, action, signal);
    return toPublished(entity, entity.bases?.[0]);
  }

  async #latest(wanted: Wanted, signal: AbortSignal | undefined): Promise<Published> {
    const { name, channel = DEFAULT_CHANNEL, arch: architecture = DEFAULT_ARCH } = wanted;
    const askFor = async (base: Base): Promise<Published> => {
      const what = `${name} in ${channel} for ${base.name === 'NA' ? architecture : titleOf(base)}`;
      const entity = await this.#ask(what, { name, channel, base }, signal);
      return toPublished(entity, base.name === 'NA' ? entity.bases?.[0] : base);
    };
    // "NA" is how a client asks which bases there are.
    const [system = 'NA', version = 'NA'] = wanted.base?.split('@') ?? [];
    return askFor({ name: system, channel: version, architecture }).catch((error: unknown) => {
      const offered = error instanceof NotPublished && !wanted.base ? error.refusal.extra?.['default-bases'] : [];
      const base = offered?.find((each) => [architecture, 'all'].includes(each.architecture));
      if (!base) throw error;
      return askFor({ ...base, architecture });
    });
  }

  async #ask(what: string, action: object, signal: AbortSignal | undefined): Promise<Entity> {
    const key = randomUUID();
    const actions = [{ action: 'install', 'instance-key': key, ...action }];
    const { status, body } = await this.#post({ context: [], actions, fields: FIELDS }, signal);
    const reply = Reply.safeParse(body).data;
    const result = reply?.results?.find((each) => each['instance-key'] === key);
    const refusal = reply?.['error-list']?.[0] ?? result?.error;
    const mayPass = status === 429 || status >= 500 || PASSING_ERRORS.includes(refusal?.code ?? '');
    if (refusal && !mayPass) throw new NotPublished(what, refusal);
    if (refusal || !result)
      throw new Error(`Charmhub answered ${status} for ${what}: ${refusal?.message ?? 'no result'}`);
    const { data, error } = Entity.safeParse(result.charm);
    if (data) return data;
    throw new Error(
      `cannot read Charmhub's answer for ${what}: ${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}`,
    );
  }

  async #post(request: object, stop: AbortSignal | undefined): Promise<{ status: number; body: unknown }> {
    if (!this.#endpoint) throw new CharmError(`Charmhub is turned ${OFF}; see BILLET_CHARMHUB_URL and --charmhub-url`);
    try {
      const response = await fetch(this.#endpoint, {
        method: 'POST',
        headers: { 'content-type': 'application/json', accept: 'application/json' },
        body: JSON.stringify(request),
        dispatcher: this.dispatcher,
        signal: AbortSignal.any([AbortSignal.timeout(CALL_MS), ...(stop ? [stop] : [])]),
      });
      return { status: response.status, body: await response.json().catch(() => undefined) };
    } catch (error) {
      throw fetchFailure(this.#endpoint, error);
    }
  }
}

function toPublished(entity: Entity, base: Base | undefined): Published {
  const files = entity.resources?.filter(({ type }) => type === 'file') ?? [];
  const system = base && `${base.name}@${base.channel.split('/')[0]}`;
  return {
    isBundle: entity.type === 'bundle',
    revision: entity.revision,
    download: entity.download,
    base: /^[a-z][a-z0-9-]*@\d[0-9a-z.]*$/.test(system ?? '') ? system : undefined,
    resources: new Map(files.map(({ name, revision, download }) => [name, { revision, download }])),
    metadataYaml: entity['metadata-yaml'] ?? '',
    configYaml: entity['config-yaml'] ?? '',
  };
}

function titleOf({ name, channel, architecture }: Base): string {
  return `${name}@${channel} on ${architecture}`;
}
