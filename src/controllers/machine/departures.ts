import { applicationKind } from '../../api/application.js';
import type { Machine } from '../../api/machine.js';
import { FINALIZER, labels } from '../../api/names.js';
import { jujuName, numberOf, ranOn, type Unit } from '../../api/unit.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { unitId } from '../../model/goal.js';
import { vacate } from '../application/leadership.js';
import { containersOn, deleteEmptied, holdsDeclaredContainer } from '../container/departures.js';
import { inParallel } from '../in-parallel.js';
import { applicationKeyOf, sibling } from '../resources.js';
import { type Situation, situationOf } from '../situation.js';
import { damageIn, entryIn, isAdmittedIn } from '../unit/report.js';
import type { World } from '../world.js';
import { agentOf } from './agent.js';
import { isMade } from './made.js';
import { hasLostInstance, isHeld, isUnitForced, isUnitPaused, principalUnit } from './unit-standing.js';

/** Deletes the Units of a Machine that is being deleted, those whose instance has been replaced, and leavers' subordinates. */
export async function cascadeToUnits(world: World, key: string): Promise<void> {
  const { resources, witnessed } = world;
  const situation = situationOf(world, key);
  const { record, paused } = situation;
  if (paused) return;
  await replaceIfGone(world, situation);
  const isLeaving = resources.isMachineLeaving(key);
  const vanished = new Set<string | undefined>(witnessed.units.get(key)?.map(({ metadata }) => metadata.name));
  const { report } = agentOf(world, situation);
  // On a declared Machine that is Gone, the units stay and say so, until a retry or a deletion.
  // An agent that has begun a teardown never turns back, though a restore may have undone the deletion.
  const isOver = (unit: Unit): boolean =>
    (record?.gone === undefined && hasLostInstance(situation, unit)) || entryIn(report, unit)?.resigned === true;
  const isDoomed = (unit: Unit): boolean =>
    isLeaving ||
    isDeleting(principalUnit(world, unit)) ||
    vanished.has(unit.spec?.principalRef?.name) ||
    (isOver(unit) && isReplaceable(world, situation, unit));
  await inParallel(resources.unitsOnMachine.get(key).filter(isDoomed), (unit) => resources.units.delete(unit));
}

/** In a restore, a unit that went before its Application's records were back would take its leader data with it. */
function isReplaceable(world: World, situation: Situation, unit: Unit): boolean {
  const { applicationRecords, applications } = world.resources;
  const key = applicationKeyOf(unit);
  return applicationRecords.standing(key, applications.get(key)) === 'owned' && !isUnitPaused(world, situation, unit);
}

/** Only once its status says so, so that watchers learn why it goes. */
async function replaceIfGone(world: World, situation: Situation): Promise<void> {
  const { key, machine, record } = situation;
  const { resources } = world;
  const isGone = record?.gone !== undefined && machine?.status.instance?.state === 'Gone';
  if (!isGone || !isMade(machine) || isDeleting(machine)) return;
  // Deleting a host deletes its containers, and nobody has asked for the end of a declared one.
  const mustStay = holdsDeclaredContainer(world, key);
  const replaced = mustStay ? unitsMadeFor(world, machine) : resources.unitsOnMachine.get(key);
  if (!replaced.every((unit) => isDeleting(unit) || isReplaceable(world, situation, unit))) return;
  if (mustStay) await inParallel(replaced, (unit) => resources.units.delete(unit));
  else await resources.machines.delete(machine);
  for (const unit of replaced) {
    const application = resources.applications.get(applicationKeyOf(unit));
    const cause = { reason: 'InstanceGone', message: `replacing ${jujuName(unit)}: ${record.gone}` };
    if (application) world.events.record(applicationKind, application, 'Warning', cause);
  }
}

/** The unit that the Machine was made for, on it or in a container there, unless that is leaving already. */
function unitsMadeFor({ resources }: World, machine: Machine): Unit[] {
  const marks = machine.metadata.labels;
  const unit = resources.units.get(sibling(machine, marks[labels.madeFor] ?? ''));
  return unit && unit.spec?.incarnation === marks[labels.incarnation] && !isDeleting(unit) ? [unit] : [];
}

/** Lets go of each deleted Unit that has nothing left to tear down. */
export async function releaseUnits(world: World, key: string): Promise<void> {
  const { resources, witnessed } = world;
  const situation = situationOf(world, key);
  const { report } = agentOf(world, situation);
  // A copy of a Machine must not touch the original's agent. One with no record waits for a restore until it is deleted.
  const isBeyondReach = situation.standing === 'unusable' || (situation.standing === 'none' && situation.leaving);
  const isTornDown = (unit: Unit): boolean => {
    const neverRan = ranOn(unit) === undefined && !isAdmittedIn(report, unit);
    return neverRan || entryIn(report, unit)?.phase === 'dead' || hasLostInstance(situation, unit) || isBeyondReach;
  };

  const held = resources.unitsOnMachine.get(key).filter(isHeld);
  // A principal goes last, so that it is there to pass on `force-delete`.
  const served = new Set(held.map(({ spec }) => spec?.principalRef?.name));
  const going = held.filter(
    (unit) =>
      isDeleting(unit) &&
      !served.has(unit.metadata.name) &&
      !isUnitPaused(world, situation, unit) &&
      (isTornDown(unit) || isUnitForced(world, situation, unit)),
  );
  // Someone may have taken a finalizer off by hand, which counts as force.
  const vanished = [...(witnessed.units.get(key) ?? [])];
  if (going.length + vanished.length === 0) return;

  const forced = [
    ...going,
    ...vanished.filter((unit) => entryIn(report, unit) ?? damageIn(report, unitId(unit))),
  ].filter((unit) => !isTornDown(unit));
  if (forced.length > 0 && situation.record) {
    const ids = forced.map(unitId);
    await resources.machineRecords.update(key, (record) => ({
      ...record,
      dropped: [...new Set([...record.dropped, ...ids])],
    }));
  }
  // Before its last unit goes: a made Machine that is merely found empty may be in the middle of a restore.
  const isEmptied = going.length === held.length && containersOn(world, key).every(isDeleting);
  if (situation.machine && isMade(situation.machine) && isEmptied) {
    await deleteEmptied(world, situation.machine);
    // A status that has been put off was about the units. The Machine's own news begins only now.
    if (!situation.leaving) world.pacing.forget('machine', key);
  }
  await inParallel(vanished, (unit) => removeTraces(world, unit));
  witnessed.units.get(key)?.splice(0, vanished.length);
  if (witnessed.units.get(key)?.length === 0) witnessed.units.delete(key);

  await inParallel(going, async (unit) => {
    await burnNumber(world, unit);
    await removeTraces(world, unit);
    await resources.units.release(unit, FINALIZER);
  });
}

async function removeTraces(world: World, unit: Unit): Promise<void> {
  const { unitRecords, units } = world.resources;
  const key = keyOf(unit.metadata);
  world.commits.delete(unit.metadata.uid);
  await vacate(world, unit);
  const isNameReused = (units.get(key)?.metadata.uid ?? unit.metadata.uid) !== unit.metadata.uid;
  if (unitRecords.secret(key) && !isNameReused) await unitRecords.remove(key);
}

/** A Unit's existence is what keeps its number taken, until the Application's record has counted it. */
async function burnNumber({ resources }: World, unit: Unit): Promise<void> {
  const key = applicationKeyOf(unit);
  const nextUnit = numberOf(unit) + 1;
  if ((resources.applicationRecords.get(key)?.nextUnit ?? Infinity) >= nextUnit || resources.isApplicationLeaving(key))
    return;
  await resources.applicationRecords.update(key, (record) => ({
    ...record,
    nextUnit: Math.max(record.nextUnit, nextUnit),
  }));
}
