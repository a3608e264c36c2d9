import type { Unit } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { commitIn, type RecordOfUnit, sharedIn, writtenInTerm } from '../../model/commits.js';
import { unitId } from '../../model/goal.js';
import { type Commit, documentBytes, MAX_DOCUMENT_BYTES, type SharedData } from '../../protocol/data.js';
import { isHeld } from '../machine/unit-standing.js';
import type { ApplicationRecord } from '../records/schemas.js';
import { applicationKeyOf, machineKeyOf, type Resources } from '../resources.js';
import { refusedWrite } from '../verdict.js';
import type { World } from '../world.js';

/** The agent puts a unit's addresses in each bag, beyond what the charm may write. */
const SEEDED_BYTES = 24 * 1024;

export function commitOf({ unitRecords }: Resources, unit: Unit): Commit | undefined {
  return commitIn(unitRecords.get(keyOf(unit.metadata)), unitId(unit));
}

export function sharedOf(resources: Resources, applicationKey: string): SharedData | undefined {
  const record = resources.applicationRecords.get(applicationKey);
  return record && sharedIn(record, unitRecordsBeside(resources, record));
}

/** The leader's own record holds what it has written in this term. */
export function hasLeadersCommit(resources: Resources, record: ApplicationRecord): boolean {
  return writtenInTerm(record, unitRecordsBeside(resources, record)) !== undefined;
}

function unitRecordsBeside({ unitRecords }: Resources, { namespace }: ApplicationRecord): RecordOfUnit {
  return (name) => unitRecords.get(keyOf({ namespace, name }));
}

export function storedSequenceOf({ resources, commits }: World, unit: Unit): number {
  return Math.max(commitOf(resources, unit)?.sequence ?? 0, commits.get(unit.metadata.uid)?.waived ?? 0);
}

/** A write that lost its reply may have stored the commit after all, and then the agent never sends it again. */
export function commitRefusalOf(world: World, unit: Unit): Verdict | undefined {
  const { refusal, refused = 0 } = world.commits.get(unit.metadata.uid) ?? {};
  return refusal && refused > storedSequenceOf(world, unit) ? refusal : undefined;
}

export async function storeCommit(world: World, unit: Unit, commit: Commit): Promise<void> {
  const { resources, commits } = world;
  const { namespace, uid } = unit.metadata;
  const key = keyOf(unit.metadata);
  if (
    [commit.own, commit.shared?.data ?? {}].some(
      (document) => documentBytes(document) > MAX_DOCUMENT_BYTES + SEEDED_BYTES,
    )
  ) {
    throw new Error(`a commit's documents may have ${MAX_DOCUMENT_BYTES} bytes each`);
  }
  // Teardown creates nothing, and nobody reads what a departed unit writes for the first time, unless it led.
  const isHandedOn = commit.shared !== undefined && !resources.isApplicationLeaving(applicationKeyOf(unit));
  if (!resources.unitRecords.secret(key) && ((isDeleting(unit) && !isHandedOn) || resources.model(namespace).closing)) {
    commits.set(uid, { waived: commit.sequence });
    return world.wake('machine', machineKeyOf(unit));
  }
  if (!isDeleting(unit) && mayDisplaceLeaderData(resources, unit, commit))
    throw new Error("the records that hold its application's leader data have yet to be restored");
  try {
    await resources.unitRecords.write(key, (stored) => {
      const current = resources.units.get(key);
      const isNew = current?.metadata.uid === uid && isHeld(current) && commit.sequence > storedSequenceOf(world, unit);
      const shared = sharedToKeep(resources, unit, commit, commitIn(stored, unitId(unit)));
      return isNew ? { format: 1, namespace, unitId: unitId(unit), commit: { ...commit, shared } } : undefined;
    });
    commits.delete(uid);
  } catch (error) {
    commits.set(uid, { refusal: refusedWrite(error), refused: commit.sequence });
    world.wake('machine', machineKeyOf(unit));
    throw error;
  }
}

/** In a restore, a record that this commit made would keep out the saved one. */
function mayDisplaceLeaderData(resources: Resources, unit: Unit, { shared }: Commit): boolean {
  const record = resources.applicationRecords.get(applicationKeyOf(unit));
  if (!record) return true;
  const isAwaited = record.leader === unitId(unit) && record.leaderHasWritten === true;
  return isAwaited && shared?.term !== record.term && !resources.unitRecords.secret(keyOf(unit.metadata));
}

/** A restore can bring back a term that the agent has seen end. What is stored for that term is then the only copy. */
function sharedToKeep(resources: Resources, unit: Unit, given: Commit, stored: Commit | undefined): Commit['shared'] {
  const term = resources.applicationRecords.get(applicationKeyOf(unit))?.term ?? stored?.shared?.term;
  return [given.shared, stored?.shared].find((each) => each?.term === term) ?? given.shared;
}
