import { isDeepStrictEqual } from 'node:util';
import type { Application } from '../api/application.js';
import { annotations, FINALIZER, isSet } from '../api/names.js';
import type { Unit } from '../api/unit.js';
import type { Change } from '../kube/cache.js';
import { verdictOf } from '../kube/conditions.js';
import { isDeleting, keyOf, type KubeObject, type Secret, splitKey } from '../kube/objects.js';
import type { AddOptions } from '../kube/queue.js';
import { pollGapMs } from './instance/poll.js';
import { applicationKeyOf, holdersOf, machineKeyOf, sibling } from './resources.js';
import { gravityOf } from './verdict.js';
import type { QueueName, World } from './world.js';

/** A Cloud's count of instances costs a list and a write, so a burst of changes shares one. */
const CLOUD_RECOUNT_MS = 1000;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** For a pass that reads this many Units. The more there are, the longer routine changes pile up. */
export function passDelayMs(units: number): number {
  return Math.max(Math.min(units, 400), units / 5);
}

/** Anything but status has changed. */
export function isEdit<T extends KubeObject>({ before, after }: Change<T>): boolean {
  return !isDeepStrictEqual({ ...before?.metadata, resourceVersion: '' }, { ...after?.metadata, resourceVersion: '' });
}

export function wakeAll({ wake }: World, queue: QueueName, objects: KubeObject[]): void {
  for (const { metadata } of objects) wake(queue, keyOf(metadata));
}

function pollSoon(world: World, cloudKey: string, leastMs: number): void {
  world.wake('poll', cloudKey, { afterMs: Math.max(leastMs, pollGapMs(world, cloudKey)) });
}

function wakeMachine({ wake }: World, key: string, options?: AddOptions): void {
  wake('machine', key, options);
  wake('instance', key, options);
}

/** What its units should run, or whether they may, has changed. */
export function wakeApplication(world: World, key: string, options?: AddOptions): void {
  world.wake('application', key, options);
  const machines = new Set(world.resources.unitsOfApplication.get(key).map(machineKeyOf));
  for (const { metadata } of world.resources.machinesMadeFor.get(key)) machines.add(keyOf(metadata));
  for (const machine of machines) wakeMachine(world, machine);
}

export function wakeApplicationSoon({ resources, wake }: World, key: string): void {
  wake('application', key, { afterMs: passDelayMs(resources.unitsOfApplication.count(key)) });
}

function wakePlacedOn(world: World, machine: string): void {
  for (const { metadata } of world.resources.applicationsPlacedOn.get(machine))
    wakeApplicationSoon(world, keyOf(metadata));
}

/** The edit says only which units there should be, which is no news to those that stay. */
function isRescale({ before, after }: Change<Application>): boolean {
  const rest = ({ metadata, spec }: Application): object => ({
    metadata: {
      ...metadata,
      resourceVersion: '',
      generation: 0,
      annotations: { ...metadata.annotations, [annotations.removeUnits]: '', [LAST_APPLIED]: '' },
    },
    // Any placement at all stalls a subordinate.
    spec: spec && { ...spec, replicas: 0, placement: Boolean(spec.placement?.length) },
  });
  return before !== undefined && after !== undefined && isDeepStrictEqual(rest(before), rest(after));
}

export function onCharmContent(world: World, key: string): void {
  world.wake('charm', key);
  for (const { metadata } of world.resources.applicationsOfCharm.get(key)) {
    wakeApplication(world, keyOf(metadata));
    // After a restart the Application's status stays as it was, so nothing else would wake one that waits to form.
    wakeAll(world, 'relation', world.resources.relationsNaming.get(keyOf(metadata)));
  }
}

/** The Cloud or its credentials have changed, so whatever waits out a backoff may go now. */
export function onCloudAccess(world: World, key: string): void {
  const { resources, progress, wake } = world;
  wake('cloud', key);
  wake('poll', key);
  progress.polls.delete(key);
  for (const { metadata } of resources.machinesOfCloud.get(key)) wakeMachine(world, keyOf(metadata));
  for (const secret of resources.attemptsInCloud.get(key)) {
    const [machine = '', record] = [resources.machineRecords.ownerKey(secret), resources.machineRecords.read(secret)];
    const setback = record && progress.of(machine, record).destroyFailure;
    if (setback) setback.retryAt = 0;
    wakeMachine(world, machine);
  }
}

function onRecord(world: World, { before, after, object }: Change<Secret>): void {
  const { resources, wake } = world;
  const application = resources.applicationRecords.ownerKey(object);
  if (application !== undefined) {
    if (isDeleting(after)) wakeApplication(world, application);
    else wakeApplicationSoon(world, application);
  }
  const machine = resources.machineRecords.ownerKey(object);
  if (machine === undefined) return;
  const [was, is] = [resources.machineRecords.read(before), resources.machineRecords.read(after)];
  wakeMachine(world, machine, { urgent: is?.attempt?.ended ?? false });
  if (!after) wakePlacedOn(world, machine);
  // An Application may have seen a firewall that was changing, though none of its Units showed that.
  if (!isDeepStrictEqual(was?.attempt?.ingress, is?.attempt?.ingress))
    for (const unit of resources.unitsOnMachine.get(machine)) wakeApplicationSoon(world, applicationKeyOf(unit));
  if (isDeepStrictEqual([was?.attempt?.key, was?.attempt?.instance], [is?.attempt?.key, is?.attempt?.instance])) return;
  for (const attempt of [was?.attempt, is?.attempt].filter((each) => each !== undefined)) {
    const cloud = sibling(object, attempt.cloud);
    const leastMs = isDeleting(resources.clouds.get(cloud)) ? 50 : CLOUD_RECOUNT_MS;
    wake('cloud', cloud, { afterMs: Math.max(leastMs, resources.attemptsInCloud.count(cloud)) });
    if (is?.attempt?.instance) pollSoon(world, cloud, 50);
  }
}

/** A fault goes to its Application at once, unless that shows one as grave already, as in a mass failure. */
function hasNewFault({ resources }: World, unit: Unit): boolean {
  const shown = resources.applications.get(applicationKeyOf(unit))?.status.conditions ?? [];
  return gravityOf(verdictOf(unit.status.conditions)) > gravityOf(verdictOf(shown));
}

function onNamespace(world: World, namespace: string): void {
  const { resources } = world;
  wakeAll(world, 'cloud', resources.cloudsIn.get(namespace));
  wakeAll(world, 'charm', resources.charmsIn.get(namespace));
  wakeAll(world, 'application', resources.applicationsIn.get(namespace));
  for (const { metadata } of resources.machinesIn.get(namespace)) wakeMachine(world, keyOf(metadata));
  for (const unit of resources.unitsIn.get(namespace)) world.wake('machine', machineKeyOf(unit));
  for (const object of resources.recordsIn.get(namespace))
    onRecord(world, { before: object, after: object, object, witnessedDeletion: false });
}

/** Says which keys each change wakes. Handlers only add keys, and note what a later pass could not see. */
export function connectTriggers(world: World): void {
  const { resources, links, witnessed, progress, wake } = world;

  resources.namespaces.onChange((change) => isEdit(change) && onNamespace(world, change.object.metadata.name));
  resources.recordSecrets.onChange((change) => onRecord(world, change));

  resources.clouds.onChange((change) => {
    if (!isEdit(change)) return;
    onCloudAccess(world, keyOf(change.object.metadata));
    wakeAll(world, 'application', resources.applicationsIn.get(change.object.metadata.namespace));
  });

  resources.charms.onChange((change) => {
    const key = keyOf(change.object.metadata);
    if (isEdit(change)) onCharmContent(world, key);
    else wake('charm', key);
  });

  resources.applications.onChange((change) => {
    const { before, after, object } = change;
    const key = keyOf(object.metadata);
    if (change.witnessedDeletion) witnessed.applications.set(key, { uid: object.metadata.uid });
    if (!isEdit(change)) wakeApplicationSoon(world, key);
    else if (isRescale(change)) wake('application', key);
    else wakeApplication(world, key, { urgent: isDeleting(object) });
    if (!isEdit(change) && before?.status.charmDigest === after?.status.charmDigest) return;
    const charms = [before, after].flatMap((each) => (each?.spec ? [each.spec.charmRef.name, ...holdersOf(each)] : []));
    for (const name of charms) wake('charm', sibling(object, name));
  });

  resources.machines.onChange((change) => {
    const { before, after, object } = change;
    const key = keyOf(object.metadata);
    if (change.witnessedDeletion)
      witnessed.machines.set(key, { uid: object.metadata.uid, keepInstance: isSet(object, 'keepInstance') });
    wake('machine', key, { urgent: isDeleting(object) });
    if (isEdit(change)) {
      wake('instance', key);
      wakePlacedOn(world, key);
      if (!before && object.spec) pollSoon(world, sibling(object, object.spec.cloudRef.name), 50);
    }
    if (before?.status.observedGeneration === after?.status.observedGeneration) return;
    for (const application of new Set(resources.unitsOnMachine.get(key).map(applicationKeyOf)))
      wakeApplicationSoon(world, application);
  });

  resources.units.onChange((change) => {
    const { after, object: unit } = change;
    const [machine, application] = [machineKeyOf(unit), applicationKeyOf(unit)];
    if (change.witnessedDeletion) witnessed.units.getOrInsert(machine, []).push(unit);
    wake('machine', machine, { urgent: isDeleting(unit) });
    if (!after?.metadata.finalizers.includes(FINALIZER))
      wake('instance', machine, { afterMs: passDelayMs(resources.unitsOnMachine.count(machine)) });
    const isLast = resources.unitsOfApplication.count(application) === 0;
    if (isLast || (after && hasNewFault(world, after))) wake('application', application, { urgent: true });
    else wakeApplicationSoon(world, application);
  });

  links.onEvent(({ machine, type }) => {
    wake('machine', machine, { urgent: type === 'closed' });
    if (type === 'closed') wake('instance', machine);
    const attempt = resources.machineRecords.get(machine)?.attempt;
    const wasRunning = resources.machines.get(machine)?.status.instance?.state === 'Running';
    if (!attempt || !(type === 'closed' || (type === 'connected' && !wasRunning))) return;
    progress.askNow.add(machine);
    pollSoon(world, keyOf({ namespace: splitKey(machine).namespace, name: attempt.cloud }), 20);
  });
}
