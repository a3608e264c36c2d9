import { cliLabels } from '../api/cli-marks.js';
import { conditionOf, holds } from '../api/resource.js';
import type { Entities, EntityKind } from './entities.js';
import { isStalled } from './juju-status.js';
import { type Delta, entitiesOf } from './view.js';

type Entity = Entities[EntityKind];

export interface Obstacle {
  /** Such as `application web`. */
  subject: string;
  cause: string;
  /** Waiting will not help. */
  stalled: boolean;
}

export interface Progress {
  total: number;
  /** Applications first, since they carry the causes of all that they wait for. */
  obstacles: Obstacle[];
}

function isObserved({ generation, observedGeneration }: Entity): boolean {
  return observedGeneration >= generation;
}

/** Ready for its latest spec, and not being deleted. */
export function isReady(entity: Entity): boolean {
  return isObserved(entity) && !entity.deleting && holds({ status: entity }, 'Ready');
}

/** What the Ready condition says, unless that describes an earlier spec. */
export function causeOf(entity: Entity): string {
  if (!isObserved(entity)) return 'waiting for the operator to read its spec';
  if (entity.deleting && holds({ status: entity }, 'Ready')) return 'being deleted';
  return conditionOf({ status: entity }, 'Ready')?.message ?? '';
}

/** The name that Juju's users know an entity by. */
export function displayName(delta: Delta): string {
  return delta.kind === 'unit' ? delta.entity.jujuName : delta.name;
}

/** All but the Tasks of `run` and `exec`, which report to whoever started them. */
export function isDeclared({ kind, entity }: Delta): boolean {
  return kind !== 'task' || !(cliLabels.operation in entity.labels);
}

/** The application, unit, machine, relation or task that goes by `name`, in that order. */
export function findNamed(snapshot: Delta[], name: string): Delta | undefined {
  const called = snapshot.filter(
    (each) => each.name === name || displayName(each) === name || (each.kind === 'machine' && each.entity.id === name),
  );
  return ['application', 'unit', 'machine', 'relation', 'task']
    .map((kind) => called.find((each) => each.kind === kind))
    .find(Boolean);
}

/** How far `targets` are from Ready. */
export function progressOf(snapshot: Delta[], targets: Delta[]): Progress {
  const awaited = withDependencies(snapshot, targets);
  // An edit anywhere may be the cure, as a corrected Cloud is for a stalled Machine.
  const isSettled = snapshot.every(({ entity }) => isObserved(entity));
  const digests = new Map(snapshot.flatMap((each) => (each.kind === 'charm' ? [[each.name, each.entity.digest]] : [])));
  // Each kind has its own watch, so a Charm's new content can arrive before the Application's answer to it.
  const lags = (each: Delta): boolean =>
    each.kind === 'application' && each.entity.charmDigest !== digests.get(each.entity.charm ?? '');
  const obstacles = awaited
    .filter((each) => !isReady(each.entity) || lags(each))
    .sort((a, b) => Number(b.kind === 'application') - Number(a.kind === 'application'))
    .map((each) => ({
      subject: `${each.kind} ${displayName(each)}`,
      cause: isReady(each.entity) ? 'waiting for it to notice its Charm' : causeOf(each.entity),
      stalled: isSettled && isStalled(each.entity),
    }));
  return { total: awaited.length, obstacles };
}

/** A Ready can lag behind an edit or a deletion nearby, so an Application, its Charm, units and relations are awaited together. */
function withDependencies(snapshot: Delta[], targets: Delta[]): Delta[] {
  const applicationOf = (each: Delta): string | undefined =>
    each.kind === 'unit' ? each.entity.application : each.kind === 'application' ? each.name : undefined;
  const applications = new Set(targets.flatMap((each) => applicationOf(each) ?? []));
  const family = snapshot.filter((each) => applications.has(applicationOf(each) ?? ''));
  const charms = new Set(entitiesOf(family, 'application').map(({ charm }) => charm));
  const machines = new Set(entitiesOf(family, 'unit').map(({ machine }) => machine));
  const doomed = snapshot.filter((each) => each.kind === 'machine' && each.entity.deleting && machines.has(each.name));
  const isNeeded = (each: Delta): boolean =>
    each.kind === 'relation'
      ? each.entity.wantedEndpoints.some(({ application }) => applications.has(application))
      : each.kind === 'charm' && charms.has(each.name);
  return [...new Set([...targets, ...family, ...doomed, ...snapshot.filter(isNeeded)])];
}
