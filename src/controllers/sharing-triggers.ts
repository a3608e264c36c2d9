import { isDeepStrictEqual } from 'node:util';
import { holds } from '../api/resource.js';
import { isFailing, ranOn, type Unit, withoutNumber } from '../api/unit.js';
import type { Change } from '../kube/cache.js';
import { isDeleting, keyOf, type KubeObject, type Secret } from '../kube/objects.js';
import type { LinkEvent } from '../links/links.js';
import { toldToFollowers } from '../model/commits.js';
import { holdPlace, leaderOf } from './application/leadership.js';
import { sendGoal } from './machine/goal.js';
import { relationsOf } from './relation/formed.js';
import { publishApplication, publishUnit, republishAll } from './relation/topics.js';
import { applicationKeyOf, machineKeyOf, sibling } from './resources.js';
import { isEdit, passDelayMs, wakeAll, wakeApplication, wakeApplicationSoon } from './triggers.js';
import { agentOfUnit } from './unit/report.js';
import { findSecret, unitOfRecord, usesSecrets } from './unit/secrets.js';
import type { World } from './world.js';

/** Even a small Relation lets the changes of one moment share a pass. */
const GATHER_MS = 5;

function wakeRelationsOf({ resources, wake }: World, applicationKey: string, onlyUnready = false): void {
  const { relationsNaming, relationRecordsOf, relationRecords, unitsOfApplication } = resources;
  const wakeSoon = (key: string, object: KubeObject, ends: { application: string }[] = []): void => {
    const units = ends.reduce((sum, end) => sum + unitsOfApplication.count(sibling(object, end.application)), 0);
    wake('relation', key, { afterMs: GATHER_MS + passDelayMs(units) });
  };
  for (const relation of relationsNaming.get(applicationKey))
    if (!onlyUnready || !holds(relation, 'Ready'))
      wakeSoon(keyOf(relation.metadata), relation, relation.spec?.endpoints);
  for (const secret of relationRecordsOf.get(applicationKey))
    if (!onlyUnready || isDeleting(secret) || relationRecords.read(secret)?.dying)
      wakeSoon(relationRecords.ownerKey(secret) ?? '', secret, relationRecords.read(secret)?.ends);
}

function wakeMachinesOf({ resources, wake }: World, applicationKey: string): void {
  for (const unit of resources.unitsOfApplication.get(applicationKey)) wake('machine', machineKeyOf(unit));
}

function wakeTasksOn({ resources, wake }: World, machineKey: string): void {
  for (const secret of resources.openTasksOn.get(machineKey))
    wake('task', resources.taskRecords.ownerKey(secret) ?? '');
}

/** The keys at which two maps differ. */
function changedKeys(before: Record<string, unknown> = {}, after: Record<string, unknown> = {}): string[] {
  return Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

/** A bag may name a secret that the same hook made. That travels in the goal, which must not wait for a pass. */
function briefFollowers(world: World, applicationKey: string): void {
  const units = world.resources.unitsOfApplication.get(applicationKey);
  const linked = units.filter((unit) => agentOfUnit(world, unit)?.presence === 'connected');
  for (const machine of new Set(linked.map(machineKeyOf))) sendGoal(world, machine);
}

function onUnitRecord(world: World, key: string, { before, after, object }: Change<Secret>): void {
  const { resources, wake } = world;
  const [was, is] = [before, after].map((secret) => resources.unitRecords.read(secret)?.commit);
  const unit = resources.units.get(key);
  const seenByAll = [was, is].map((commit) => commit?.shared && toldToFollowers(commit.shared.data));
  const isNewsToFollowers = !isDeepStrictEqual(seenByAll[0], seenByAll[1]);
  if (unit) {
    const bags = [was, is].map((commit) => [commit?.own.bags, commit?.shared?.data.bags]);
    if (isNewsToFollowers && !isDeepStrictEqual(bags[0], bags[1])) briefFollowers(world, applicationKeyOf(unit));
    publishUnit(world, unit);
    wake('machine', machineKeyOf(unit));
    const entered = [was, is].map((commit) => Object.keys(commit?.own.bags ?? {}));
    wakeRelationsOf(world, applicationKeyOf(unit), isDeepStrictEqual(entered[0], entered[1]));
  } else if (isDeleting(after)) {
    wake('application', withoutNumber(key));
  }
  if (unit && !isDeepStrictEqual(was?.shared, is?.shared)) {
    publishApplication(world, applicationKeyOf(unit));
    if (was?.shared?.term !== is?.shared?.term) wake('application', applicationKeyOf(unit));
    if (!isDeepStrictEqual(was?.shared?.data.status, is?.shared?.data.status))
      wakeApplicationSoon(world, applicationKeyOf(unit));
    if (isNewsToFollowers) wakeApplication(world, applicationKeyOf(unit));
  }
  if (usesSecrets(was) !== usesSecrets(is)) wakeApplicationSoon(world, withoutNumber(key));
  const owned = [was, is].map((commit) => ({ ...commit?.own.secrets, ...commit?.shared?.data.secrets }));
  for (const id of changedKeys(owned[0], owned[1])) {
    const readers = resources.recordsTrackingSecret
      .get(sibling(object, id))
      .flatMap((each) => unitOfRecord(resources, each) ?? []);
    for (const reader of readers) wake('machine', machineKeyOf(reader));
  }
  for (const id of changedKeys(was?.own.tracked, is?.own.tracked)) {
    const found = findSecret(resources, sibling(object, id));
    const owner = found && (found.unit ?? leaderOf(resources, found.applicationKey));
    const readers = resources.recordsTrackingSecret.count(sibling(object, id));
    if (owner) wake('machine', machineKeyOf(owner), { afterMs: passDelayMs(readers) });
  }
}

function onApplicationRecord(world: World, key: string, { before, after }: Change<Secret>): void {
  const [was, is] = [before, after].map((secret) => world.resources.applicationRecords.read(secret));
  if (was?.ownerUid !== is?.ownerUid) {
    republishAll(world, key);
    // In a restore, those that it is related to wait for this record, and then for all that it names.
    for (const secret of world.resources.relationRecordsOf.get(key))
      for (const end of world.resources.relationRecords.read(secret)?.ends ?? [])
        wakeApplication(world, sibling(secret, end.application));
  }
  const toldToUnits = [was, is].map((record) => ({
    ...record,
    units: undefined,
    unitsWithSecrets: undefined,
    relations: undefined,
    nextUnit: undefined,
  }));
  if (isDeepStrictEqual(toldToUnits[0], toldToUnits[1]) && isDeleting(before) === isDeleting(after)) return;
  publishApplication(world, key);
  wakeMachinesOf(world, key);
  wakeRelationsOf(world, key);
}

function onRecord(world: World, change: Change<Secret>): void {
  const { resources, wake } = world;
  const { before, after, object } = change;
  const { unitRecords, applicationRecords, relationRecords, taskRecords, machineRecords } = resources;
  const [unit, application, relation, task, machine] = [
    unitRecords,
    applicationRecords,
    relationRecords,
    taskRecords,
    machineRecords,
  ].map((records) => records.ownerKey(object));
  if (unit !== undefined) onUnitRecord(world, unit, change);
  if (application !== undefined) onApplicationRecord(world, application, change);
  if (relation !== undefined) {
    wake('relation', relation);
    for (const end of relationRecords.read(object)?.ends ?? []) {
      wakeApplication(world, sibling(object, end.application));
      wakeRelationsOf(world, sibling(object, end.application), true);
    }
  }
  if (task !== undefined) {
    wake('task', task);
    const order = taskRecords.read(after)?.order ?? taskRecords.read(before)?.order;
    if (order) wake('machine', sibling(object, order.machine));
  }
  // In a restore, their Applications wait for this record.
  for (const each of machine !== undefined && !before ? resources.unitsOnMachine.get(machine) : [])
    if (ranOn(each) !== undefined) wakeApplicationSoon(world, applicationKeyOf(each));
  if (
    machine !== undefined &&
    machineRecords.read(before)?.attempt?.ended !== machineRecords.read(after)?.attempt?.ended
  ) {
    for (const each of resources.unitsOnMachine.get(machine)) onMembership(world, each);
    wakeTasksOn(world, machine);
  }
}

/** A unit has come, is leaving, or has lost its instance. */
function onMembership(world: World, unit: Unit): void {
  publishUnit(world, unit);
  wakeRelationsOf(world, applicationKeyOf(unit));
  const subordinates = relationsOf(world.resources, applicationKeyOf(unit))?.filter(({ far }) => far.subordinate);
  for (const { far } of subordinates ?? []) wakeApplicationSoon(world, sibling(unit, far.application));
}

function onLink(world: World, { machine, type, error }: LinkEvent): void {
  const { resources } = world;
  const units = resources.unitsOnMachine.get(machine);
  // One that fell silent has been away for longer than a lease already.
  if (type === 'closed' && !error) for (const unit of units) holdPlace(world, unit);
  wakeTasksOn(world, machine);
  for (const key of new Set(units.map(applicationKeyOf))) {
    const application = resources.applications.get(key);
    if (application && (type !== 'reported' || !holds(application, 'Ready'))) wakeApplicationSoon(world, key);
    wakeRelationsOf(world, key, true);
  }
}

/** The triggers for what units share: relations, leadership, secrets and tasks. Publishing happens at once. */
export function connectSharingTriggers(world: World): void {
  const { resources, witnessed, wake } = world;
  resources.recordSecrets.onChange((change) => onRecord(world, change));
  world.links.onEvent((event) => onLink(world, event));

  resources.namespaces.onChange((change) => {
    if (!isEdit(change)) return;
    wakeAll(world, 'relation', resources.relationsIn.get(change.object.metadata.name));
    wakeAll(world, 'task', resources.tasksIn.get(change.object.metadata.name));
  });

  resources.applications.onChange((change) => {
    const key = keyOf(change.object.metadata);
    if (!change.before || !change.after) republishAll(world, key);
    if (isEdit(change) || change.before?.status.charmDigest !== change.after?.status.charmDigest)
      wakeRelationsOf(world, key);
    else wakeRelationsOf(world, key, true);
  });

  resources.units.onChange((change) => {
    const { object: unit } = change;
    if (isEdit(change)) onMembership(world, unit);
    // A Relation that is Ready shows only who is in it, and whose hook has failed.
    const hasFailed = [change.before, change.after].some((each) => each && isFailing(each));
    wakeRelationsOf(world, applicationKeyOf(unit), !hasFailed);
    wakeAll(world, 'task', resources.openTasksFor.get(`unit ${keyOf(unit.metadata)}`));
  });

  resources.machines.onChange(({ object: { metadata } }) => {
    wakeAll(world, 'task', resources.openTasksFor.get(`machine ${keyOf(metadata)}`));
    wakeTasksOn(world, keyOf(metadata));
  });

  resources.relations.onChange((change) => {
    const { metadata, spec } = change.object;
    if (change.witnessedDeletion) witnessed.relations.set(keyOf(metadata), { uid: metadata.uid });
    wake('relation', keyOf(metadata));
    if (isEdit(change))
      for (const { application } of spec?.endpoints ?? [])
        wakeApplicationSoon(world, sibling(change.object, application));
  });

  resources.tasks.onChange((change) => {
    const key = keyOf(change.object.metadata);
    if (change.witnessedDeletion) witnessed.tasks.set(key, { uid: change.object.metadata.uid });
    wake('task', key);
    const order = resources.taskRecords.get(key)?.order;
    if (order && isEdit(change)) wake('machine', sibling(change.object, order.machine));
  });
}
