import type { Machine } from '../../api/machine.js';
import { annotations, FINALIZER, isSet, labels } from '../../api/names.js';
import { ranOn } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting } from '../../kube/objects.js';
import { goesWithHost, holdsContainers, releaseHost } from '../container/departures.js';
import { nextContainer } from '../container/identity.js';
import { randomId } from '../fingerprint.js';
import { condemnIfDeleted, hasNewRetry, holdOwner, wasRestored } from '../records/ownership.js';
import { type Resources, sibling } from '../resources.js';
import { type Situation, situationOf } from '../situation.js';
import { stalled } from '../verdict.js';
import type { World } from '../world.js';
import { isHeld } from './unit-standing.js';

/** Secures the finalizer, then the record. No instance is made before both are stored. */
export async function claimMachine(world: World, key: string): Promise<void> {
  const { machines, machineRecords: records } = world.resources;
  await condemnIfDeleted(key, records, world.witnessed.machines, (record, { keepInstance }) => ({
    ...record,
    keepInstance,
  }));
  const situation = situationOf(world, key);
  const { machine, namespace, standing } = situation;
  const keepInstance = isSet(machine, 'keepInstance') || undefined;
  if (standing === 'owned' && situation.record?.keepInstance !== keepInstance)
    await records.update(key, (record) => ({ ...record, keepInstance }));
  if (!machine || situation.leaving || world.resources.model(namespace).closing) {
    return void world.unusedIds.delete(key);
  }
  const ownerUid = machine.metadata.uid;
  await holdOwner(machines, machine);

  if (standing === 'restored') {
    await records.update(key, (record) => ({ ...record, ownerUid }));
  } else if (standing !== 'owned' && (!recordProblem(world, situation) || hasNewRetry(machine)) && !situation.paused) {
    const identity =
      world.unusedIds.get(key) ??
      (await (situation.hostKey ? nextContainer(world, situation) : world.modelIds.nextMachine(namespace)));
    if (!identity) return;
    world.unusedIds.set(key, identity);
    const handledRetry = machine.metadata.annotations[annotations.retry];
    const record = {
      format: 1 as const,
      namespace,
      ownerUid,
      incarnation: randomId(8),
      handledRetry,
      ...identity,
      dropped: [],
    };
    await records.write(key, (stored) => (stored ? undefined : record));
  }
  world.unusedIds.delete(key);
  await records.hold(key);
}

/** Why a new record would be wrong: the Machine may well have an instance already, and would get a second. */
export function recordProblem({ resources }: World, { key, name, machine, standing }: Situation): Verdict | undefined {
  const remedy = `${annotations.retry} gives it a new instance and new units, and leaves any old instance alone`;
  if (standing === 'unusable') {
    return stalled(
      'RecordUnusable',
      `its record, the Secret billet-machine-${name}, is a copy from another namespace or cannot be read; ${remedy}`,
    );
  }
  const hadRecord =
    machine?.status.id !== undefined || resources.unitsOnMachine.get(key).some((unit) => ranOn(unit) && isHeld(unit));
  if (standing !== 'none' || !(hadRecord || (machine && isBeingRestored(resources, machine)))) return undefined;
  return stalled(
    'RecordMissing',
    `its record, the Secret billet-machine-${name}, is missing; restore that, or ${remedy}`,
  );
}

/** A made Machine is born with no mark, but only ever for a Unit that is there and has yet to run. */
function isBeingRestored({ units }: Resources, machine: Machine): boolean {
  const madeFor = machine.metadata.labels[labels.madeFor];
  if (madeFor === undefined || isDeleting(machine)) return wasRestored(machine);
  const unit = units.get(sibling(machine, madeFor));
  return !unit || ranOn(unit) !== undefined;
}

/** Lets a Machine go once its units and its instance have. */
export async function finishDeletion(world: World, key: string): Promise<void> {
  const { machines, machineRecords: records, unitsOnMachine } = world.resources;
  const situation = situationOf(world, key);
  const { machine, leaving, paused } = situation;
  const isStrayRecord = !machine && isDeleting(records.secret(key));
  if (!(leaving || isStrayRecord) || paused || unitsOnMachine.get(key).some(isHeld)) return;
  if (holdsContainers(world, key)) return;
  await releaseHost(world, situation);
  const keepInstance = situation.keepInstance || goesWithHost(world, situation);
  await records.remove(key, (record) => record.attempt !== undefined && !keepInstance);
  const latest = machines.get(key);
  if (latest && isDeleting(latest) && !situationOf(world, key).record) await machines.release(latest, FINALIZER);
}
