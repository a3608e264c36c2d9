import * as z from 'zod';
import { CharmError } from './error.js';
import { parseCharmYaml } from './yaml.js';

const count = z.bigint().transform(Number);
const Name = z.string().regex(/^[a-zA-Z0-9][\w.-]{0,99}$/, 'must be letters, digits, dots, hyphens or underscores');

const DeclaredEndpoint = z.preprocess(
  (value) => (typeof value === 'string' ? { interface: value } : value),
  z.object(
    { interface: z.string().max(255), scope: z.enum(['global', 'container']).nullish(), limit: count.nullish() },
    'must name an interface',
  ),
);
const Endpoints = z.record(Name, DeclaredEndpoint).nullish();

const DeclaredStorage = z.object({
  type: z.enum(['filesystem', 'block']),
  location: z.string().nullish(),
  multiple: z.object({ range: z.coerce.string().regex(/^\d+([-+]|-\d+)?$/, 'must be m, m-n or m+') }).nullish(),
});

const MetadataFile = z.object({
  name: z.string('a charm needs a name').min(1).max(255),
  subordinate: z.boolean().nullish(),
  provides: Endpoints,
  requires: Endpoints,
  peers: Endpoints,
  'extra-bindings': z.record(z.string(), z.unknown()).nullish(),
  storage: z.record(Name, DeclaredStorage).nullish(),
  resources: z.record(Name, z.object({ type: z.string().nullish(), filename: z.string().nullish() })).nullish(),
  containers: z.record(z.string(), z.unknown()).nullish(),
  series: z.array(z.string()).nullish(),
});

export interface Endpoint {
  name: string;
  role: 'provider' | 'requirer' | 'peer';
  interface: string;
  scope: 'global' | 'container';
  /** The most relations that it may have. */
  limit?: number | undefined;
}

export interface Storage {
  name: string;
  type: 'filesystem' | 'block';
  location?: string | undefined;
  min: number;
  max?: number | undefined;
}

export interface Metadata {
  name: string;
  subordinate: boolean;
  forKubernetes: boolean;
  /** Those that it declares, which leaves out the implicit `juju-info`. */
  endpoints: Endpoint[];
  extraBindings: string[];
  storage: Storage[];
  /** Its file resources: the file name of each. */
  resources: Record<string, string>;
}

/** Every charm provides it, and runs no hook for it. */
export const JUJU_INFO: Endpoint = { name: 'juju-info', role: 'provider', interface: 'juju-info', scope: 'global' };

export function parseMetadata(text: string): Metadata {
  const file = parseCharmYaml('metadata.yaml', text, MetadataFile);
  const roles = { provider: file.provides, requirer: file.requires, peer: file.peers };
  const endpoints = Object.entries(roles).flatMap(([role, declared]) =>
    Object.entries(declared ?? {}).map(([name, { scope, limit, ...rest }]): Endpoint => {
      return { name, role: role as Endpoint['role'], ...rest, scope: scope ?? 'global', limit: limit || undefined };
    }),
  );
  const names = endpoints.map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) throw new CharmError(`metadata.yaml: the endpoint "${twice}" is declared twice`);
  if (file.subordinate && !endpoints.some(({ role, scope }) => role === 'requirer' && scope === 'container')) {
    throw new CharmError('metadata.yaml: a subordinate must require an endpoint with scope: container');
  }
  const files = Object.entries(file.resources ?? {}).filter(([, { type }]) => (type ?? 'file') === 'file');
  return {
    name: file.name,
    subordinate: file.subordinate ?? false,
    forKubernetes: Object.keys(file.containers ?? {}).length > 0 || (file.series?.includes('kubernetes') ?? false),
    endpoints,
    extraBindings: Object.keys(file['extra-bindings'] ?? {}),
    storage: Object.entries(file.storage ?? {}).map(([name, storage]) => toStorage(name, storage)),
    resources: Object.fromEntries(files.map(([name, { filename }]) => [name, filename ?? name])),
  };
}

function toStorage(name: string, { type, location, multiple }: z.infer<typeof DeclaredStorage>): Storage {
  const [min = '', max] = (multiple?.range ?? '1').split(/[-+]/);
  return {
    name,
    type,
    location: location ?? undefined,
    min: Number(min),
    max: max === '' ? undefined : Number(max ?? min),
  };
}

/** What the charm cannot run without, and billet does not give it. */
export function unmetNeed({ forKubernetes, storage }: Metadata): string | undefined {
  if (forKubernetes) return 'it is a Kubernetes charm, and billet runs machine charms';
  const block = storage.find(({ type, min }) => type === 'block' && min > 0);
  return block && `it needs the block storage "${block.name}", and billet has only filesystem storage`;
}

/** The names that can be bound to a space. */
export function bindableNames({ endpoints, extraBindings }: Metadata): string[] {
  return [...[...endpoints, JUJU_INFO].map(({ name }) => name), ...extraBindings];
}
