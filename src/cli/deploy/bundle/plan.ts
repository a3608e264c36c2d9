import { readFileSync, statSync } from 'node:fs';
import pMap from 'p-map';
import type { CharmhubSource } from '../../../api/charm.js';
import { exposeOf } from '../../../api/expose.js';
import type { MachineSpec } from '../../../api/machine.js';
import { holds } from '../../../api/resource.js';
import { type Bundle, type BundleApplication, parseInclude } from '../../../charm/bundle/bundle.js';
import { distinctRelations, type End } from '../../../charm/bundle/relations.js';
import { DEFAULT_CHANNEL } from '../../../charm/channel.js';
import { CharmError } from '../../../charm/error.js';
import { MAX_YAML_BYTES } from '../../../charm/yaml.js';
import { messageOf } from '../../../kube/errors.js';
import { checkCidrs } from '../../change/expose.js';
import { provisioningOf, splitConstraints } from '../../change/provisioning.js';
import { readText } from '../../read-text.js';
import { type ApplicationPlan, type Note, planApplication } from '../application-plan.js';
import { classifySource, prepareCharm, type PreparedCharm } from '../charm-source.js';
import { checkedSource, lookUp, publishedCharm, unreadCharm } from '../charmhub-source.js';
import { asPrepared, reusing, type StoredCharm, titleOf } from '../stored-charm.js';
import type { Deployed } from './deployed.js';
import { BundleMachines } from './machines.js';

const LOOKUPS_IN_FLIGHT = 8;

export interface BundleChoices {
  cloud?: string | undefined;
  mapMachines?: string[] | undefined;
  dryRun?: boolean | undefined;
  pin?: boolean | undefined;
}

export interface BundledPlan extends ApplicationPlan {
  /** The bundle says `expose: false`, as opposed to nothing. */
  unexpose: boolean;
}

export interface BundlePlan {
  applications: BundledPlan[];
  machines: Map<string, Partial<MachineSpec>>;
  relations: End[][];
  notes: string[];
}

/** The model as the bundle would have it. Of what is `deployed`, it takes nothing away and moves nothing. */
export async function planBundle(bundle: Bundle, deployed: Deployed, choices: BundleChoices): Promise<BundlePlan> {
  const notes = new Set(bundle.notes);
  const noteOn =
    (owner: string): Note =>
    (text) =>
      void notes.add(`${owner}: ${text}`);
  const provision = (
    owner: string,
    wishes: { constraints: string; base: string | undefined },
  ): Partial<MachineSpec> => {
    try {
      const { constraints, unsupported } = splitConstraints(wishes.constraints);
      for (const key of unsupported) noteOn(owner)(`the constraint ${key} is not carried over`);
      return { ...provisioningOf({ base: wishes.base, cloud: choices.cloud }), constraints };
    } catch (cause) {
      throw blaming(owner, cause);
    }
  };
  const machines = new BundleMachines(bundle, deployed, choices.mapMachines ?? [], provision);
  const local = new Map<string, Promise<PreparedCharm>>();

  async function prepare(
    entry: BundleApplication,
  ): Promise<{ entry: BundleApplication; plan: ApplicationPlan; notes: string[] }> {
    const owner = `application ${entry.name}`;
    const wanted = provision(owner, entry);
    const own: string[] = [];
    const note: Note = (text) => void own.push(text);
    try {
      const current = deployed.applications.get(entry.name)?.charm;
      const charm = await (entry.charm.path === undefined
        ? fromCharmhub({ ...entry.charm, base: entry.base, arch: wanted.constraints?.arch }, current, choices, note)
        : fromPath(entry.charm.path, local));
      checkFit(entry, charm, current);
      checkCidrs(Object.values(entry.expose ?? {}).flatMap(({ cidrs = [] }) => cidrs));
      const settings = new Map([...entry.options].map(([key, value]) => [key, included(key, value)]));
      const plan = await planApplication(entry.name, reusing(current, charm), { ...entry, settings }, note);
      const base = entry.base ?? (current ? undefined : charm.spec.charmhub?.base);
      const isSubordinate =
        charm.metadata?.subordinate ?? deployed.applications.get(entry.name)?.application.status.subordinate;
      if (isSubordinate && wanted.constraints) note('its constraints are not carried over, since it is a subordinate');
      const constraints = isSubordinate ? undefined : wanted.constraints;
      return { entry, plan: { ...plan, spec: { ...wanted, constraints, base, ...plan.spec } }, notes: own };
    } catch (cause) {
      throw blaming(owner, cause);
    }
  }

  const prepared = await pMap(bundle.applications, prepare, { concurrency: LOOKUPS_IN_FLIGHT });
  const applications = prepared.map(({ entry, plan, notes: own }): BundledPlan => {
    const note = noteOn(`application ${entry.name}`);
    own.forEach(note);
    const units = machines.unitsOf(entry);
    const spec = { ...units, ...plan.spec, expose: entry.expose && exposeOf(entry.expose) };
    return { ...plan, spec, unexpose: entry.expose !== undefined && !spec.expose };
  });
  const charms = new Map(applications.map(({ name, charm }) => [name, charm.metadata]));
  const relations = distinctRelations(bundle.relations, charms);
  return { applications, machines: machines.declared, relations, notes: [...notes] };
}

function blaming(owner: string, cause: unknown): Error {
  return new Error(`${owner}: ${messageOf(cause)}`, { cause });
}

function fromPath(path: string, prepared: Map<string, Promise<PreparedCharm>>): Promise<PreparedCharm> {
  const source = classifySource(path);
  if (source.type === 'bundle' || source.type === 'charmhub')
    throw new Error(`${path} is not a charm; give a charm's folder or a .charm file`);
  const charm = prepared.get(path) ?? prepareCharm(source.type, path);
  prepared.set(path, charm);
  return charm;
}

async function fromCharmhub(
  given: CharmhubSource,
  current: StoredCharm | undefined,
  { dryRun, pin }: BundleChoices,
  note: Note,
): Promise<PreparedCharm> {
  const source = checkedSource(given);
  // A channel that has moved on is no reason to upgrade.
  if (current && satisfies(current, source)) return asPrepared(current);
  if (dryRun && !pin) return unreadCharm(source);
  const published = await lookUp(source).catch((error: unknown) => {
    if (error instanceof CharmError || pin) throw error;
    note(`the operator is left to find the charm (${messageOf(error)})`);
  });
  return published ? publishedCharm(source, published) : unreadCharm(source);
}

function satisfies(current: StoredCharm, { name, channel, revision, base }: CharmhubSource): boolean {
  const { spec, status } = current;
  const has = spec.charmhub;
  // Another base is no reason to upgrade either, but it may be the cure for a charm that was not found.
  if (has?.name !== name || (holds(current, 'Stalled') && base !== undefined && base !== has.base)) return false;
  const isSameChannel = channel === undefined || channel === (has.channel ?? DEFAULT_CHANNEL);
  return isSameChannel && (revision === undefined || revision === (has.revision ?? status.charmhub?.revision));
}

function checkFit({ spots }: BundleApplication, charm: PreparedCharm, current: StoredCharm | undefined): void {
  if (charm.metadata?.subordinate && spots.length > 0)
    throw new Error(`the charm ${charm.title} is a subordinate; leave out num_units and to`);
  const was = current && titleOf(current);
  if (was !== undefined && ![was, current?.status.name].includes(charm.title))
    throw new Error(
      `the model has one of that name with the charm ${was}, not ${charm.title}; rename it, or use billet refresh --switch`,
    );
}

function included(key: string, value: unknown): unknown {
  const { form, path } = parseInclude(value) ?? {};
  if (path === undefined) return value;
  if (form === 'file') return readText(path, `the file ${path}, for "${key}",`);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_YAML_BYTES)
    throw new Error(`"${key}" needs a file of at most 1 MiB at ${path}; check the path`);
  return readFileSync(path, 'base64');
}
