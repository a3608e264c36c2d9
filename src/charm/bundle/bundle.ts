import { resolve } from 'node:path';
import { CharmError } from '../error.js';
import { isPath, parseCharmUrl } from './charm-url.js';
import { ApplicationEntry, baseOfSeries, BundleDocument, MachineEntry, parseDocuments } from './document.js';
import { applyOverlay, removalsBy } from './overlay.js';
import { placeUnits, type Spot } from './placement.js';
import { type End, readRelations } from './relations.js';

export interface BundleFile {
  title: string;
  text: string;
  /** What its relative paths start from. A file from elsewhere has none, and may name nothing on this host. */
  folder: string | undefined;
}

export type CharmChoice =
  { path: string } | { path?: undefined; name: string; channel?: string | undefined; revision?: number | undefined };

export interface BundleApplication {
  name: string;
  charm: CharmChoice;
  base: string | undefined;
  constraints: string;
  /** One for each unit. */
  spots: Spot[];
  /** A value may be an include: see `parseInclude`. */
  options: Map<string, unknown>;
  /** By endpoint, with "" for all. It is empty if the bundle says `expose: false`. */
  expose: Record<string, { cidrs?: string[] | undefined; spaces?: string[] | undefined }> | undefined;
  trust: boolean | undefined;
  bindings: Map<string, string>;
  storage: Map<string, string>;
  /** A revision, or a path. */
  resources: Map<string, string>;
}

/** A bundle with its overlays applied and its references checked. Paths in it are absolute. */
export interface Bundle {
  name: string | undefined;
  base: string | undefined;
  applications: BundleApplication[];
  machines: Map<string, { base: string | undefined; constraints: string }>;
  relations: End[][];
  /** Whatever is changed or left behind on the way. */
  notes: string[];
}

type Note = (text: string) => void;
type Charmed = ApplicationEntry & { charm: string };

/** Every document after the first is an overlay. */
export function readBundle(files: BundleFile[]): Bundle {
  const documents = files.flatMap((file) =>
    parseDocuments(file.title, file.text).map((each) => ({ title: file.title, document: anchor(each, file) })),
  );
  const notes = new Set<string>();
  const note: Note = (text) => void notes.add(text);
  const hollow = Object.entries(documents[0]?.document.applications ?? {}).find(([, entry]) => entry === null);
  if (hollow) throw new CharmError(`application ${hollow[0]} is empty; if this is an overlay, give it with --overlay`);
  const merged = documents.reduce<BundleDocument>((bundle, { title, document }) => {
    for (const text of removalsBy(bundle, document)) note(`${title} has ${text}`);
    return applyOverlay(bundle, document);
  }, {});
  if (merged.bundle === 'kubernetes')
    throw new CharmError('the bundle is for Kubernetes, and billet runs machine charms');
  const entries = withCharms(present(merged.applications), documents);
  if (entries.size === 0) throw new CharmError('the bundle has no applications; list them under "applications:"');

  const machines = new Map(Object.entries(merged.machines ?? {}).map(([id, entry]) => [id, entry ?? {}]));
  const unnumbered = [...machines.keys()].find((id) => !/^\d{1,9}$/.test(id));
  if (unnumbered !== undefined) throw new CharmError(`the machine "${unnumbered}" must have a number for its key`);
  noteLeftovers(merged, entries, machines, note);

  const placeable = new Map(
    [...entries].map(([name, each]) => [name, { units: each.num_units ?? 0, to: each.to ?? [] }]),
  );
  const spots = placeUnits(placeable, [...machines.keys()], note);
  const base = merged['default-base'] ?? undefined;
  const applications = [...entries].map(([name, entry]) =>
    toApplication(name, entry, spots.get(name) ?? [], base, note),
  );
  const names = { applications: [...entries.keys()], offers: Object.keys(merged.saas ?? {}) };
  const relations = readRelations(merged.relations?.map((pair) => pair.flat()) ?? [], names, note);
  return {
    name: merged.name ?? undefined,
    base,
    applications,
    machines: new Map(
      [...machines].map(([id, each]) => [id, { base: each.base ?? undefined, constraints: each.constraints ?? '' }]),
    ),
    relations,
    notes: [...notes],
  };
}

/** An option's value may stand for the content of a file. */
export function parseInclude(value: unknown): { form: string; path: string } | undefined {
  const [, form, path] = (typeof value === 'string' && /^include-(file|base64):\/\/(.+)$/.exec(value)) || [];
  return form === undefined || path === undefined ? undefined : { form, path };
}

/** Makes a document's paths absolute, before a merge loses track of which file each came from. */
function anchor(document: BundleDocument, { title, folder }: BundleFile): BundleDocument {
  const locate = (path: string): string => {
    if (folder === undefined) throw new CharmError(`${title} names the file ${path}, and only a local bundle may`);
    return resolve(folder, path);
  };
  for (const entry of present(document.applications).values()) {
    const { options, resources } = entry;
    if (entry.charm && isPath(entry.charm)) entry.charm = locate(entry.charm);
    for (const [key, value] of present(options)) {
      const include = parseInclude(value);
      if (options && include) options[key] = `include-${include.form}://${locate(include.path)}`;
    }
    for (const [key, value] of present(resources))
      if (resources && !/^-?\d+$/.test(value)) resources[key] = locate(value);
  }
  return document;
}

/** Refuses an application with no charm, with advice that fits the document which brought it in. */
function withCharms(
  entries: Map<string, ApplicationEntry>,
  documents: { title: string; document: BundleDocument }[],
): Map<string, Charmed> {
  const charmed = new Map([...entries].filter((each): each is [string, Charmed] => Boolean(each[1].charm)));
  const name = [...entries.keys()].find((each) => !charmed.has(each));
  if (name === undefined) return charmed;
  const origin = documents.find(({ document }) => present(document.applications).has(name));
  if (!origin || origin.document.applications?.[name]?.charm) throw new CharmError(`application ${name} has no charm`);
  if (origin === documents[0])
    throw new CharmError(`application ${name} has no charm; if ${origin.title} is an overlay, give it with --overlay`);
  const others = charmed.size > 0 ? `, or name one of ${[...charmed.keys()].join(', ')}` : '';
  throw new CharmError(`${origin.title} adds the application ${name} with no charm; give it one${others}`);
}

function toApplication(
  name: string,
  entry: Charmed,
  spots: Spot[],
  defaultBase: string | undefined,
  note: Note,
): BundleApplication {
  const { charm, base } = charmOf(`application ${name}`, entry, note);
  return {
    name,
    charm,
    base: entry.base ?? base ?? defaultBase,
    constraints: entry.constraints ?? '',
    spots,
    options: present(entry.options),
    expose: exposureOf(entry),
    trust: entry.trust ?? undefined,
    bindings: present(entry.bindings),
    storage: present(entry.storage),
    resources: new Map([...present(entry.resources)].filter(([, value]) => value !== '-1')),
  };
}

function exposureOf({ expose, 'exposed-endpoints': endpoints }: ApplicationEntry): BundleApplication['expose'] {
  if (expose === false) return {};
  const entries = [...present(endpoints)].map(
    ([endpoint, to]) => [endpoint, { cidrs: to['expose-to-cidrs'], spaces: to['expose-to-spaces'] }] as const,
  );
  if (entries.length > 0) return Object.fromEntries(entries);
  return expose ? { '': {} } : undefined;
}

function charmOf(where: string, entry: Charmed, note: Note): { charm: CharmChoice; base?: string | undefined } {
  const [channel, revision] = [
    entry.channel || undefined,
    entry.revision === -1 ? undefined : (entry.revision ?? undefined),
  ];
  if (isPath(entry.charm)) {
    if (channel ?? revision) note(`${where}: channel and revision are not carried over, since its charm is local`);
    return { charm: { path: entry.charm } };
  }
  if (revision !== undefined && channel === undefined)
    throw new CharmError(`${where} has a revision, so it needs a channel too`);
  const url = parseCharmUrl(entry.charm);
  for (const text of url.notes) note(`${where}: ${text}`);
  return {
    charm: { name: url.name, channel, revision: revision ?? url.revision },
    base: url.series && baseOfSeries(where, url.series),
  };
}

/** Names each field that no manifest has a place for, with all who have it. */
function noteLeftovers(
  bundle: BundleDocument,
  applications: Map<string, ApplicationEntry>,
  machines: Map<string, MachineEntry>,
  note: Note,
): void {
  const leftovers = (entry: object, known: object): string[] =>
    Object.entries(entry).flatMap(([field, value]) =>
      !Object.hasOwn(known, field) && hasContent(value) ? [field] : [],
    );
  const offers = Object.keys(bundle.saas ?? {}).map((name) => `saas ${name}`);
  const general = [...leftovers(bundle, BundleDocument.shape), ...offers];
  if (general.length > 0) note(`not carried over: the bundle's ${general.join(', ')}`);
  const owners = new Map<string, string[]>();
  const add = (owner: string, fields: string[]): void =>
    fields.forEach((field) => owners.getOrInsert(field, []).push(owner));
  for (const [name, entry] of applications) add(name, leftovers(entry, ApplicationEntry.shape));
  for (const [id, entry] of machines) add(`machine ${id}`, leftovers(entry, MachineEntry.shape));
  for (const [field, names] of owners) note(`not carried over: ${field} of ${names.join(', ')}`);
}

function hasContent(value: unknown): boolean {
  return typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value !== undefined;
}

function present<T>(map: Record<string, T | null> | null | undefined): Map<string, T> {
  return new Map(Object.entries(map ?? {}).filter((entry): entry is [string, T] => entry[1] !== null));
}
