import type { Machine } from '../../api/machine.js';
import { annotations, FINALIZER } from '../../api/names.js';
import { ranOn } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting } from '../../kube/objects.js';
import { goesWithHost, holdsContainers, releaseHost } from '../container/departures.js';
import { nextContainer } from '../container/identity.js';
import { randomId } from '../fingerprint.js';
import { type Situation, situationOf } from '../instance/situation.js';
import { condemnIfDeleted } from '../records/ownership.js';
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
  if (!machine || situation.leaving || world.resources.model(namespace).closing) {
    return void world.unusedIds.delete(key);
  }
  const ownerUid = machine.metadata.uid;
  await machines.hold(machine, FINALIZER);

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

/** With no record to say which value was handled, the one to go by is the one that was there when the Machine stalled. */
function hasNewRetry({ metadata, status }: Machine): boolean {
  const retry = metadata.annotations[annotations.retry];
  return retry !== undefined && status.observedGeneration >= 0 && retry !== status.handledRetry;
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
  if (standing !== 'none' || !hadRecord) return undefined;
  return stalled(
    'RecordMissing',
    `its record, the Secret billet-machine-${name}, is missing; restore that, or ${remedy}`,
  );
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
