import { jujuName, type Unit } from '../../api/unit.js';
import { isDeleting, keyOf, splitKey } from '../../kube/objects.js';
import type { Briefing } from '../../links/downlink.js';
import type { BoardEntry } from '../../protocol/board.js';
import type { RelationGoal } from '../../protocol/goal.js';
import { hasLostInstance } from '../machine/unit-standing.js';
import { applicationKeyOf, machineKeyOf } from '../resources.js';
import { situationOf } from '../situation.js';
import { commitOf, sharedOf } from '../unit/data.js';
import type { World } from '../world.js';
import { containerOf, type Formed, relationsOf, relationsOfUnit } from './formed.js';

// A topic is one side of one relation. Its name begins with that side's Application, for `Board.reload`.

function sideOf({ namespace, id, own }: Formed): string {
  return `${keyOf({ namespace, name: own.application })} ${id}`;
}

const applicationTopic = (relation: Formed): string => `${sideOf(relation)} application`;
const membersTopic = (relation: Formed, container: string): string => `${sideOf(relation)} units ${container}`;

/** What a unit is told of a relation. The topics that this names are added to `topics`. */
export function relationGoal(world: World, unit: Unit, relation: Formed, topics: Briefing['topics']): RelationGoal {
  const { id, dying, own, far } = relation;
  const farSide = { ...relation, own: far, far: own };
  const [container, machine] = [containerOf(unit, relation), machineKeyOf(unit)];
  topics.set(membersTopic(farSide, container), () => loadMembers(world, farSide, container, machine));
  topics.set(applicationTopic(farSide), () => new Map([[far.application, applicationEntry(world, farSide)]]));
  return {
    id,
    dying,
    endpoint: own.endpoint,
    remoteApplication: far.application,
    peer: own.role === 'peer',
    silent: own.role === 'provider' && own.endpoint === 'juju-info',
    membersTopic: membersTopic(farSide, container),
    applicationTopic: applicationTopic(farSide),
  };
}

export function publishUnit(world: World, unit: Unit): void {
  const current = world.resources.units.get(keyOf(unit.metadata));
  for (const relation of relationsOfUnit(world.resources, unit) ?? []) {
    const entry = current && memberEntry(world, current, relation);
    world.links.board.publish(membersTopic(relation, containerOf(unit, relation)), jujuName(unit), entry);
  }
}

export function publishApplication(world: World, key: string): void {
  for (const relation of relationsOf(world.resources, key) ?? []) {
    world.links.board.publish(applicationTopic(relation), splitKey(key).name, applicationEntry(world, relation));
  }
}

export function republishAll(world: World, applicationKey: string): void {
  world.links.board.reload(`${applicationKey} `);
}

/** A unit departs as soon as it is deleted, or its instance is known to be gone. */
export function isMember(world: World, unit: Unit): boolean {
  return !isDeleting(unit) && !hasLostInstance(situationOf(world, machineKeyOf(unit)), unit);
}

function memberEntry(world: World, unit: Unit, { id }: Formed): BoardEntry | undefined {
  return isMember(world, unit) ? { bag: commitOf(world.resources, unit)?.own.bags[id] } : undefined;
}

function applicationEntry({ resources }: World, { namespace, id, own }: Formed): BoardEntry {
  return { bag: sharedOf(resources, keyOf({ namespace, name: own.application }))?.bags[id] };
}

function loadMembers(world: World, relation: Formed, container: string, machine: string): Map<string, BoardEntry> {
  const { applicationRecords: records, unitsOfApplication, unitsOnMachine, units } = world.resources;
  const { namespace, own, scope } = relation;
  const key = keyOf({ namespace, name: own.application });
  const members = new Map<string, BoardEntry>();
  // Units that a restore has yet to bring back have not departed.
  if (world.resources.isApplicationRestoring(key)) {
    const missing = records.get(key)?.units.filter((number) => !units.get(`${key}-${number}`));
    for (const number of missing ?? []) members.set(`${own.application}/${number}`, {});
  }
  const candidates =
    scope === 'container'
      ? unitsOnMachine.get(machine).filter((unit) => applicationKeyOf(unit) === key)
      : unitsOfApplication.get(key);
  for (const unit of candidates) {
    const belongs = unit.spec?.incarnation === own.incarnation && containerOf(unit, relation) === container;
    const entry = belongs && memberEntry(world, unit, relation);
    if (entry) members.set(jujuName(unit), entry);
  }
  return members;
}
