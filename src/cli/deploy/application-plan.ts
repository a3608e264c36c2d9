import { applicationKind, ApplicationSpec } from '../../api/application.js';
import { bindableNames, unmetNeed } from '../../charm/metadata.js';
import { fromText, readPairs, readSettingsFile, type Settings, toSpecConfig } from '../change/settings.js';
import { say } from '../terminal/output.js';
import type { PreparedCharm, Storable } from './charm-source.js';
import { prepareResources } from './resource-source.js';

/** All that can be worked out about an Application, and found wrong, without a cluster. */
export interface ApplicationPlan {
  name: string;
  charm: PreparedCharm;
  spec: Partial<ApplicationSpec>;
  /** The files of its resources. */
  uploads: Storable[];
}

/** What flags or a bundle ask for, in Juju's spelling. */
export interface Wishes {
  settings: Settings;
  trust: boolean | undefined;
  bindings: Map<string, string>;
  storage: Map<string, string>;
  resources: Map<string, string>;
}

export interface WishFlags {
  config?: string[];
  trust?: boolean;
  bind?: string[];
  storage?: string[];
  resource?: string[];
}

/** Tells of something that is changed or left behind on the way. */
export type Note = (text: string) => void;

export const note: Note = (text) => say(`note: ${text}`);

export function wishesOf(
  application: string,
  { config = [], trust, bind = [], storage = [], resource = [] }: WishFlags,
): Wishes {
  const files = config
    .filter((each) => !each.includes('='))
    .flatMap((file) => [...readSettingsFile(file, application)]);
  const bindings = bind
    .flatMap((each) => each.match(/\S+/g) ?? [])
    .map((each) => (each.includes('=') ? each : `=${each}`));
  return {
    settings: new Map([...files, ...readPairs(config.filter((each) => each.includes('=')))]),
    trust,
    bindings: namedValues(bindings, /^([^=]*)=(.+)$/, '--bind', 'SPACE or ENDPOINT=SPACE'),
    storage: namedValues(storage, /^([^=]+)(?:=(.*))?$/, '--storage', 'NAME=COUNT'),
    resources: namedValues(resource, /^([^=]+)=(.+)$/s, 'a resource', 'NAME=FILE or NAME=REVISION'),
  };
}

function namedValues(pairs: string[], form: RegExp, what: string, expected: string): Map<string, string> {
  const values = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value = ''] = form.exec(pair) ?? [];
    if (name === undefined) throw new Error(`cannot read "${pair}"; give ${what} as ${expected}`);
    if (values.has(name)) throw new Error(`${what} is given twice for ${name || 'the default'}; keep one`);
    values.set(name, value);
  }
  return values;
}

export async function planApplication(
  name: string,
  charm: PreparedCharm,
  wishes: Wishes,
  note: Note,
): Promise<ApplicationPlan> {
  const need = charm.metadata && unmetNeed(charm.metadata);
  if (need !== undefined) throw new Error(`the charm ${charm.title} cannot run: ${need}`);
  if (name.length > 50 || !/^[a-z][a-z0-9]*(-(?=[0-9]*[a-z])[a-z0-9]+)*$/.test(name))
    throw new Error(`"${name}" cannot name an application (${applicationKind.rules?.[0]?.message}); give another name`);
  const config = charm.options ? toSpecConfig(charm.options, wishes.settings) : asWritten(wishes.settings, note);
  const { sources, uploads } = await prepareResources(wishes.resources, charm);
  const spec = {
    config: unlessEmpty(Object.entries(config).filter(([, value]) => value !== null)),
    trust: wishes.trust,
    bindings: bindingsOf(charm, wishes.bindings, note),
    storage: unlessEmpty([...wishes.storage].map(([name, text]) => [name, storageOf(charm, name, text, note)])),
    resources: unlessEmpty(Object.entries(sources)),
  };
  return { name, charm, spec, uploads };
}

function unlessEmpty<T>(entries: [string, T][]): Record<string, T> | undefined {
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** With the charm unread, a type would be a guess, and a string option may well want the text "true". */
function asWritten(settings: Settings, note: Note): Record<string, unknown> {
  const isDoubtful = (value: unknown): boolean =>
    typeof value === 'string' && (['float', 'boolean'] as const).some((type) => fromText(type, value) !== value);
  const doubtful = [...settings].flatMap(([key, value]) => (isDoubtful(value) ? [key] : []));
  if (doubtful.length > 0)
    note(
      `the charm was not read, so these options stay text: ${doubtful.join(', ')}; unquote any that is a number or a boolean`,
    );
  const values = [...settings].map(([key, value]): [string, unknown] => {
    if (typeof value === 'object' ? value !== null : typeof value === 'number' && !Number.isFinite(value))
      throw new Error(`config option "${key}" must be a string, a number or a boolean; put its value in quotes`);
    if (typeof value !== 'bigint') return [key, value];
    return [key, Number.isSafeInteger(Number(value)) ? Number(value) : value.toString()];
  });
  return Object.fromEntries(values);
}

function bindingsOf(
  { title, metadata }: PreparedCharm,
  given: Map<string, string>,
  note: Note,
): Record<string, string> | undefined {
  const names = metadata && ['', ...bindableNames(metadata)];
  const unknown = [...given.keys()].find((name) => names?.includes(name) === false);
  if (unknown !== undefined)
    throw new Error(`the charm ${title} has no endpoint "${unknown}" to bind; see its metadata.yaml`);
  const bindings = [...given].filter(([, space]) => space !== '');
  if (bindings.length === 0 || bindings.some(([, space]) => space !== 'alpha')) return unlessEmpty(bindings);
  note("alpha is Juju's name for no particular space, so the endpoints are left unbound");
  return undefined;
}

/** Juju's directive has a pool, a count and a size, in any order. */
function storageOf({ title, metadata }: PreparedCharm, name: string, directive: string, note: Note): { count: number } {
  const names = metadata?.storage.flatMap((each) => (each.type === 'filesystem' ? [each.name] : []));
  if (names?.includes(name) === false)
    throw new Error(`the charm ${title} has no filesystem storage "${name}"; it has ${names.join(', ') || 'none'}`);
  const parts = directive.split(',').map((part) => part.trim());
  const counts = parts.filter((part) => /^-?\d+$/.test(part));
  const storage = { count: Number(counts[0] ?? 1) };
  if (counts.length > 1 || !ApplicationSpec.shape.storage.safeParse({ storage }).success)
    throw new Error(
      `the storage ${name} needs one count from 0 to 100, not "${directive}"; a size has a unit, such as 10G`,
    );
  const others = parts.filter((part) => !counts.includes(part) && !['', 'rootfs'].includes(part));
  if (others.length > 0)
    note(`the storage ${name} is a folder on the root disk, so "${others.join(',')}" is not carried over`);
  return storage;
}
