import { isDeepStrictEqual } from 'node:util';
import { kinds } from '../../../src/api/kinds.js';
import { annotations, FINALIZER, isSet, labels } from '../../../src/api/names.js';
import { isFault } from '../../../src/api/reasons.js';
import { conditionOf, holds } from '../../../src/api/resource.js';
import type { Delta, ModelEvent } from '../../../src/index.js';
import { isDeleting } from '../../../src/kube/objects.js';
import { sourceKinds } from '../../../src/model/entity-kinds.js';
import { statusDocument } from '../../../src/model/status-document.js';
import { Mirror } from '../../../src/watch/mirror.js';
import { incoherences } from '../../support/coherence.js';
import type { AnyObject } from '../../support/history.js';
import { isDelta, marks, replay } from '../../support/streams.js';
import type { Rig } from './rig.js';

/* The promises of docs/guarantees.md. Each check yields the ways in which its promise is broken. */

type Check = (rig: Rig) => Iterable<string>;

const ranOn = ({ metadata }: AnyObject) => metadata.annotations[annotations.ranOn];
const applicationOf = ({ metadata }: AnyObject) => metadata.labels[labels.application]!;
const idOf = (unit: AnyObject) => `${unit.metadata.name}.${unit.spec.incarnation}`;
const why = (object: AnyObject) => conditionOf(object, 'Ready') ?? { reason: 'none', message: '' };
const everything = ({ history }: Rig) =>
  kinds.flatMap(({ kind }) => history.all(kind).map((object) => ({ object, name: `${kind} ${object.metadata.name}` })));

/** Judged from the Kubernetes object alone, with none of the view's code. */
function describes({ kind, entity }: Delta, { metadata, status }: AnyObject) {
  const shown: Record<string, unknown> = { ...entity, name: kind === 'charm' ? entity.charmName : entity.name };
  return (
    entity.uid === metadata.uid &&
    entity.generation === metadata.generation &&
    entity.deleting === (metadata.deletionTimestamp !== undefined) &&
    Object.entries(status).every(([field, value]) => isDeepStrictEqual(shown[field], value))
  );
}

export function* watcherSeesWhatReaderSees(events: ModelEvent[], read: Delta[]) {
  const facts = { name: 'model', controller: '', version: '', now: new Date() };
  const mirror = new Mirror();
  mirror.apply(events);
  if (marks(events).at(-1) !== 'synced') yield 'P1: the stream is stale';
  else if (!isDeepStrictEqual(replay(events), replay(read))) yield 'P1: the deltas do not add up to what is read';
  else if (!isDeepStrictEqual(statusDocument(mirror.snapshot(), facts), statusDocument(read, facts)))
    yield "P1: the watcher's status document is not the reader's";
}

const streamsShowRealStatesInOrder: Check = function* ({ history, streams }) {
  const versions = indexVersions(history.seen);
  for (const events of streams) {
    const reached = new Map<string, number>();
    for (const delta of events.filter(isDelta).filter(({ type }) => type === 'change')) {
      const key = `${sourceKinds[delta.kind].kind} ${delta.name}`;
      const known = versions.get(key) ?? [];
      const index = known.findIndex((each, at) => at >= (reached.get(key) ?? 0) && describes(delta, each));
      if (index < 0) yield `P1: ${key} went back, or was never so: ${JSON.stringify(delta.entity)}`;
      else reached.set(key, index);
    }
  }
};

function indexVersions(seen: Rig['history']['seen']) {
  const versions = new Map<string, AnyObject[]>();
  for (const { kind, object } of seen) {
    const key = `${kind} ${object.metadata.name}`;
    if (!versions.get(key)?.push(object)) versions.set(key, [object]);
  }
  return versions;
}

const failuresShowWhereTheyMatter: Check = function* ({ history, cloudSays }) {
  for (const machine of history.all('Machine').filter((each) => !isDeleting(each))) {
    const [{ name }, { instance }] = [machine.metadata, machine.status];
    if (instance?.state !== 'ProvisioningError') continue;
    const isCloudsFault = ['QuotaExceeded', 'NoCapacity', 'InstanceFailed'].includes(why(machine).reason);
    if (isCloudsFault && ![...cloudSays].some((words) => instance.message.includes(words)))
      yield `P2: Machine ${name} does not give the cloud's words: ${instance.message}`;
    for (const unit of history.all('Unit').filter((each) => each.spec.machineRef.name === name && !ranOn(each))) {
      const application = history.find('Application', applicationOf(unit));
      if (!application || isDeleting(unit) || holds(unit, 'Paused')) continue;
      if (!why(unit).message.includes(instance.message)) yield `P2: ${unit.metadata.name} hides the cause on ${name}`;
      if (!isFault(why(application).reason)) yield `P2: ${application.metadata.name} hides the failure of ${name}`;
    }
  }
};

const executingMeansHoldingTheLock: Check = function* ({ history, fleet }) {
  for (const { metadata, spec, status } of history.all('Unit')) {
    const holder = history.find('Machine', spec.machineRef.name)?.status.lock?.holder;
    if ((status.agent?.state === 'Executing') !== fleet.hanging.has(metadata.name))
      yield `P3: ${metadata.name} is ${status.agent?.state}, unlike its agent`;
    if (status.agent?.state === 'Waiting' && !status.agent.message.includes(`${holder} holds`))
      yield `P3: ${metadata.name} waits, and does not name the holder`;
  }
};

const deletionWaitsOnlyForTeardown: Check = function* (rig) {
  const instances = new Map([...rig.memory.instances.values()].map((each) => [each.key, each]));
  const units = rig.history.all('Unit');
  for (const unit of units.filter((each) => isDeleting(each) && !holds(each, 'Paused'))) {
    const { name, finalizers } = unit.metadata;
    const waitsForOthers =
      units.some(({ spec }) => spec.principalRef?.name === name) || !finalizers.includes(FINALIZER);
    if (!waitsForOthers && (!instances.has(ranOn(unit) ?? '') || isSet(unit, 'forceDelete')) && !rig.isCloudDown)
      yield `P4: ${name} has nothing to tear down, and waits: ${why(unit).message}`;
  }
};

const hooksRunOnceAndInOrder: Check = function* ({ fleet, history }) {
  const admitted = new Set(history.versions('Unit').filter(ranOn).map(idOf));
  for (const id of new Set(fleet.hooks.map((run) => run.id))) {
    const runs = fleet.hooks.filter((run) => run.id === id);
    const life = runs.map(({ event }) => event.kind).filter((kind) => /^(install|start|stop|remove)$/.test(kind));
    if (!/^(install( start)*( stop)?( remove)?)?$/.test(life.join(' '))) yield `P4: ${id} ran ${life.join(', ')}`;
    if (!admitted.has(id)) yield `P4: ${id} ran a hook with no mark that it may have`;
    if (new Set(runs.map(({ instance }) => instance)).size > 1) yield `P5: ${id} ran on two instances`;
  }
};

const tasksRunAtMostOnce: Check = function* ({ fleet }) {
  const runs = fleet.actionsRun();
  if (new Set(runs).size < runs.length) yield `a Task ran twice: ${runs.join(', ')}`;
};

const noInstanceLeaks: Check = function* ({ history, memory, fleet, isCloudDown, mayStayUnclaimed }) {
  if (isCloudDown || history.all('Machine').some((each) => holds(each, 'Paused'))) return;
  const machines = new Map(history.all('Machine').map((each) => [each.status.instance?.id, each]));
  const unclaimed = history.all('Cloud').flatMap(({ status }) => status.unclaimedInstances ?? []);
  for (const { id, state } of memory.instances.values()) {
    const status = machines.get(id)?.status;
    if (!status && !(mayStayUnclaimed && unclaimed.includes(id))) yield `P5: no Machine has the instance ${id}`;
    if (status && state === 'running' && !(fleet.isLinked(id) && status.agent.state === 'Started'))
      yield `P6: the agent of ${id} is not in touch`;
    if (status && state === 'stopped' && status.instance.state !== 'Stopped') yield `P2: ${id} is not shown as Stopped`;
  }
  for (const [id, { metadata, status }] of machines)
    if (id && !memory.instances.has(id) && status.instance.state !== 'Gone')
      yield `P2: the instance of ${metadata.name} is not shown as Gone`;
};

const oneInstanceAtATime: Check = ({ twins }) => twins.map((machine) => `P5: ${machine} had two instances at once`);

const nothingIsDestroyedUnasked: Check = function* (rig) {
  const { asked, history, fleet } = rig;
  const earlier = new Set(
    history.seen
      .slice(0, asked.since)
      .filter(isLeaving)
      .map(({ object }) => object.metadata.uid),
  );
  const leavers = history.seen
    .slice(asked.since)
    .filter((each) => isLeaving(each) && !earlier.has(each.object.metadata.uid));
  const units = new Map(
    leavers.filter(({ kind, object }) => kind === 'Unit' && ranOn(object)).map(({ object }) => [idOf(object), object]),
  );
  for (const application of new Set([...units.values()].map(applicationOf))) {
    const lost = [...units.values()].filter((unit) => applicationOf(unit) === application).map(idOf);
    if (lost.length > (asked.units[application] ?? 0)) yield `P5: ${lost.join(' and ')} went, more than was asked for`;
  }
  const present = new Set(history.all('Unit').map(idOf));
  const lastRuns = new Map(fleet.hooks.map((run) => [run.id, run]));
  for (const { id, event, instance } of lastRuns.values()) {
    const wasCutShort = asked.force || rig.terminated.has(instance);
    if (units.has(id) && !present.has(id) && event.kind !== 'remove' && !wasCutShort)
      yield `P4: ${id} went with no teardown`;
    if (present.has(id) && rig.destroyed.has(instance)) yield `P5: ${instance} was destroyed under ${id}`;
  }
  for (const [id, machine] of [...rig.destroyed].slice(asked.destroyedBefore)) {
    const isMade = history.versions('Machine', machine).some(({ metadata }) => labels.madeFor in metadata.labels);
    if (fleet.joined.has(id) && !isMade && !asked.machines.has(machine))
      yield `P5: ${id} of ${machine} was destroyed unasked`;
  }
  const broken = fleet.hooks
    .slice(asked.hooksBefore)
    .find(({ event }) => /^relation-(departed|broken)$/.test(event.kind));
  if (broken && !asked.unrelate && Object.keys(asked.units).length === 0)
    yield `P5: ${broken.id} ran ${broken.event.kind}, though nothing was removed`;
};

function isLeaving({ deleted, object }: Rig['history']['seen'][number]) {
  return deleted || isDeleting(object);
}

const convergesOrSaysWhy: Check = function* (rig) {
  const objects = everything(rig);
  const hasCause =
    rig.fleet.hanging.size > 0 || objects.some(({ object }) => isFault(why(object).reason) || holds(object, 'Paused'));
  for (const { object, name } of objects) {
    const [{ metadata, status }, { reason, message }] = [object, why(object)];
    if (status.observedGeneration !== metadata.generation) yield `P6: ${name} has not seen its latest spec`;
    // What waits at an ordinary step must be waiting for something that has a fault.
    else if ((!holds(object, 'Ready') || isDeleting(object)) && !hasCause)
      yield `P6: ${name} is stuck at ${reason}: ${message}`;
    const retry = metadata.annotations[annotations.retry];
    if (
      name.startsWith('Machine') &&
      retry &&
      retry !== status.handledRetry &&
      !holds(object, 'Paused') &&
      !isDeleting(object)
    )
      yield `P2: ${name} has not handled its retry`;
  }
};

/** Each unit has read what every unit that it is related to wrote, and has been told of those that left. */
const relatedUnitsKnowEachOther: Check = function* ({ history, fleet }) {
  const unitsOf = (name: string) => history.all('Unit').filter((unit) => applicationOf(unit) === name);
  const isWell = (name: string) =>
    history
      .all('Application')
      .some(
        (each) =>
          each.metadata.name === name && holds(each, 'Ready') && unitsOf(name).every((unit) => !holds(unit, 'Paused')),
      );
  const relations = [
    ...history
      .all('Relation')
      .flatMap(({ status: { id, scope, endpoints } }) =>
        scope === 'global'
          ? [{ id, ends: endpoints.map((end: { application: string }) => end.application) as string[] }]
          : [],
      ),
    ...history
      .all('Application')
      .flatMap(({ metadata: { name }, status }) =>
        (status.peers ?? []).map(({ id }: { id: number }) => ({ id, ends: [name, name] })),
      ),
  ];
  for (const { id, ends } of relations.filter(({ ends }) => ends.every(isWell))) {
    for (const [side, name] of ends.entries()) {
      for (const unit of unitsOf(name)) {
        const known = new Map<string, string | undefined>();
        for (const { event, learned } of fleet.hooks.filter((run) => run.id === idOf(unit))) {
          if (!('relation' in event) || event.relation !== id || !event.unit) continue;
          if (event.kind === 'relation-departed') known.delete(event.unit);
          else known.set(event.unit, learned);
        }
        const others = unitsOf(ends[1 - side]!).flatMap((each) => (each === unit ? [] : each.metadata.name));
        if (!isDeepStrictEqual([...known.values()].sort(), others.sort()))
          yield `P6: ${unit.metadata.name} knows ${[...known.values()].join(', ')}, not ${others.join(', ')}`;
      }
    }
  }
};

const readyIsNeverEarly: Check = function* ({ history, fleet }) {
  const configured = fleet.hooks.filter(({ event }) => event.kind === 'config-changed');
  for (const [moment, { kind, object }] of history.seen.entries()) {
    const { metadata, spec, status } = object;
    if (kind !== 'Application' || !holds(object, 'Ready') || status.observedGeneration !== metadata.generation)
      continue;
    const greeting = spec.config?.greeting ?? 'hello';
    const told = configured.filter(
      (run) => run.unit.startsWith(`${metadata.name}-`) && run.learned === greeting && run.moment <= moment,
    );
    if (new Set(told.map(({ id }) => id)).size < (status.subordinate ? status.replicas : spec.replicas))
      yield `P6: ${metadata.name} was Ready before its units had been told "${greeting}"`;
  }
};

/** An agent that has joined can be switched off, or run out of skipped time, before its first report. */
const statusIsCoherent: Check = ({ history }) =>
  incoherences(history.seen).filter((each) => !each.endsWith('never started'));

/** What must come to hold once nothing changes any more. */
export function unsettled(rig: Rig) {
  const checks = [
    convergesOrSaysWhy,
    noInstanceLeaks,
    failuresShowWhereTheyMatter,
    executingMeansHoldingTheLock,
    deletionWaitsOnlyForTeardown,
    relatedUnitsKnowEachOther,
  ];
  return checks.flatMap((check) => [...check(rig)]);
}

/** What must never have happened on the way. */
export function violations(rig: Rig) {
  const checks = [
    statusIsCoherent,
    streamsShowRealStatesInOrder,
    hooksRunOnceAndInOrder,
    tasksRunAtMostOnce,
    oneInstanceAtATime,
    nothingIsDestroyedUnasked,
    readyIsNeverEarly,
  ];
  return checks.flatMap((check) => [...check(rig)]);
}
