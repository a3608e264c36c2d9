import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { CharmError } from '../error.js';
import { checkSyntaxSize } from '../yaml-limits.js';
import { parseCharmYaml } from '../yaml.js';

const MAX_UNITS = 10_000;

/** YAML reads `0` and `14` as numbers. One with a point is refused, since `1.10` has already become `1.1`. */
const Word = z.union([z.string(), z.bigint().transform(String)], 'must be text; put it in quotes');
const wholeNumber = (min: number, max: number): z.ZodType<number> =>
  z
    .union([z.bigint(), z.string().regex(/^-?\d+$/)], 'must be a whole number')
    .transform(Number)
    .pipe(z.number().min(min, `must be ${min} or more`).max(max, `must be at most ${max}`));
const Values = z.record(z.string(), z.unknown());

const system = { series: Word.nullish(), base: Word.nullish() };

// Strict, since a misspelt or empty list would expose the endpoint to everyone.
const Sources = z.array(Word).min(1, 'must not be empty').optional();
const ExposedEndpoint = z.strictObject({ 'expose-to-cidrs': Sources, 'expose-to-spaces': Sources });

export const ApplicationEntry = z.looseObject({
  ...system,
  charm: z.string().nullish(),
  channel: Word.nullish(),
  revision: wholeNumber(-1, 2 ** 31 - 1).nullish(),
  num_units: wholeNumber(0, MAX_UNITS).nullish(),
  scale: wholeNumber(0, MAX_UNITS).nullish(),
  to: z.union([z.array(Word), Word.transform((only) => [only])], 'must be a list, such as [0, lxd:1]').nullish(),
  options: Values.nullish(),
  constraints: z.string().nullish(),
  expose: z.boolean().nullish(),
  'exposed-endpoints': z.record(z.string(), ExposedEndpoint.nullable()).nullish(),
  trust: z.boolean().nullish(),
  storage: z.record(z.string(), Word.nullable()).nullish(),
  bindings: z.record(z.string(), Word.nullable()).nullish(),
  resources: z.record(z.string(), Word.nullable()).nullish(),
});
export type ApplicationEntry = z.infer<typeof ApplicationEntry>;

export const MachineEntry = z.looseObject({ ...system, constraints: z.string().nullish() });
export type MachineEntry = z.infer<typeof MachineEntry>;

const Applications = z.record(z.string(), ApplicationEntry.nullable()).nullish();

/** A bundle or an overlay. Absent and null differ: in an overlay, null removes. */
export const BundleDocument = z.looseObject({
  name: Word.nullish(),
  bundle: z.string().nullish(),
  series: Word.nullish(),
  'default-base': Word.nullish(),
  applications: Applications,
  services: Applications,
  machines: z.record(z.string(), MachineEntry.nullable()).nullish(),
  saas: Values.nullish(),
  // The oldest bundles relate one end to a list of others.
  relations: z
    .array(
      z.tuple([z.string(), z.union([z.string(), z.array(z.string())])], 'must be a pair, such as [web:db, postgres]'),
    )
    .nullish(),
});
export type BundleDocument = z.infer<typeof BundleDocument>;

/** The documents of one file, in order, with the old names of fields replaced by today's. */
export function parseDocuments(title: string, saved: string): BundleDocument[] {
  // The library does not take a CR alone for the end of a line.
  const text = saved.replace(/\r\n?/g, '\n');
  try {
    checkSyntaxSize(text);
  } catch (cause) {
    throw new CharmError(`${title}: ${(cause as Error).message}`, { cause });
  }
  const starts = parseAllDocuments(text, { logLevel: 'silent' }).map(({ range }, index) => (index > 0 ? range[0] : 0));
  return starts.map((start, index) => {
    // Blank lines stand in for the earlier documents, so that an error names the line in the file.
    const padding = text.slice(0, start).replace(/[^\n]/g, '');
    return modernize(title, parseCharmYaml(title, padding + text.slice(start, starts[index + 1]), BundleDocument));
  });
}

function modernize(title: string, document: BundleDocument): BundleDocument {
  if ('apiVersion' in document && 'kind' in document)
    throw new CharmError(`${title} holds Kubernetes manifests, not a bundle; use kubectl apply -f`);
  rename(title, document, 'services', 'applications');
  seriesToBase(title, document, 'default-base');
  for (const [name, application] of Object.entries(document.applications ?? {})) {
    if (!application) continue;
    rename(`${title}: application ${name}`, application, 'scale', 'num_units');
    seriesToBase(`${title}: application ${name}`, application, 'base');
  }
  for (const [id, machine] of Object.entries(document.machines ?? {}))
    if (machine) seriesToBase(`${title}: machine ${id}`, machine, 'base');
  return document;
}

function rename(where: string, entry: Record<string, unknown>, old: string, current: string): void {
  if (entry[old] === undefined) return;
  if (entry[current] !== undefined) throw new CharmError(`${where} has both ${old} and ${current}; keep ${current}`);
  entry[current] = entry[old];
  delete entry[old];
}

function seriesToBase(where: string, entry: Record<string, unknown>, field: string): void {
  const { series, [field]: given } = entry;
  // A base may name a risk, as in ubuntu@22.04/stable. Machines have no use for it.
  if (typeof given === 'string') entry[field] = given.replace(/\/.*$/, '') || null;
  if (series === undefined) return;
  const base = typeof series === 'string' && series !== '' ? baseOfSeries(where, series) : null;
  if (base && entry[field] && entry[field] !== base)
    throw new CharmError(`${where} has both series and ${field}, and they differ; keep ${field}`);
  entry[field] ??= base;
  delete entry.series;
}

const UBUNTU_RELEASES = new Map(
  Object.entries({
    precise: '12.04',
    trusty: '14.04',
    xenial: '16.04',
    artful: '17.10',
    bionic: '18.04',
    cosmic: '18.10',
    disco: '19.04',
    eoan: '19.10',
    focal: '20.04',
    groovy: '20.10',
    hirsute: '21.04',
    impish: '21.10',
    jammy: '22.04',
    kinetic: '22.10',
    lunar: '23.04',
    mantic: '23.10',
    noble: '24.04',
    oracular: '24.10',
    plucky: '25.04',
    questing: '25.10',
    resolute: '26.04',
  }),
);

export function baseOfSeries(where: string, series: string): string {
  if (series === 'kubernetes') throw new CharmError(`${where} is for Kubernetes, and billet runs machine charms`);
  const release = UBUNTU_RELEASES.get(series);
  if (release) return `ubuntu@${release}`;
  if (/^centos\d$/.test(series)) return `centos@${series.at(-1)}`;
  throw new CharmError(`${where} has the unknown series "${series}"; give a base instead, such as ubuntu@24.04`);
}
