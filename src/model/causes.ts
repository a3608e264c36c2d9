import type { Application } from '../api/application.js';
import type { Charm } from '../api/charm.js';
import type { Cloud } from '../api/cloud.js';
import type { Machine } from '../api/machine.js';
import { isSet, labels } from '../api/names.js';
import type { Relation } from '../api/relation.js';
import { conditionOf, holds } from '../api/resource.js';
import type { Task } from '../api/task.js';
import { applicationOf, type Unit } from '../api/unit.js';

interface ModelObjects {
  Application: Application;
  Unit: Unit;
  Machine: Machine;
  Cloud: Cloud;
  Charm: Charm;
  Relation: Relation;
  Task: Task;
}

export type KindName = keyof ModelObjects;
export type Subject = { [Kind in KindName]: { kind: Kind; object: ModelObjects[Kind] } }[KindName];

/** A chain touches a few objects of a model that may have thousands, so they are asked for one by one. */
export interface Finder {
  /** By its name, a unit also as `web/0`, and a machine by its id. */
  find(kind: KindName, name: string): Promise<Subject | undefined>;
  tasks(): Promise<Task[]>;
}

/** `subject`, then each object that the one before waits for. The last one has the root cause. */
export async function chainOfCauses(model: Finder, subject: Subject): Promise<Subject[]> {
  const chain = [subject];
  for (let next = await awaitedBy(model, subject); next; next = await awaitedBy(model, next)) {
    // A deleting Machine waits for a Unit, which may wait for that Machine's agent.
    if (chain.some(({ object }) => object.metadata.uid === next?.object.metadata.uid)) break;
    chain.push(next);
  }
  return chain;
}

/** A status names the one unit that best explains it, and the chain follows the same one. */
function unitNamedBy({ object }: Subject): string | undefined {
  return /(?:^|waits for |; )([a-z][a-z0-9-]*\/\d+): /.exec(conditionOf(object, 'Ready')?.message ?? '')?.[1];
}

async function awaitedBy(model: Finder, subject: Subject): Promise<Subject | undefined> {
  if (holds(subject.object, 'Ready')) return undefined;
  const { reason = '', message = '' } = conditionOf(subject.object, 'Ready') ?? {};
  const unready = async (kind: KindName, name: string | undefined): Promise<Subject | undefined> => {
    const found = name === undefined ? undefined : await model.find(kind, name);
    return found && !holds(found.object, 'Ready') ? found : undefined;
  };
  const namedUnit = unitNamedBy(subject);
  switch (subject.kind) {
    case 'Application':
      if (reason === 'MachineDeleting') return unready('Machine', /Machine "(.+?)"/.exec(message)?.[1]);
      return message.startsWith('Charm ')
        ? unready('Charm', subject.object.spec?.charmRef.name)
        : unready('Unit', namedUnit);
    case 'Unit': {
      if (reason === 'WaitingForPrincipal') return unready('Unit', subject.object.spec?.principalRef?.name);
      if (message.startsWith('it waits for')) return unready('Unit', namedUnit);
      const machine = await model.find('Machine', subject.object.spec?.machineRef.name ?? '');
      if (machine?.kind !== 'Machine') return undefined;
      if (subject.object.status.agent?.state === 'Waiting') return lockHolder(model, machine.object);
      return holds(machine.object, 'AgentConnected') ? undefined : machine;
    }
    case 'Machine':
      if (message.includes('deletion waits for'))
        return (
          (await unready('Machine', /waits for container (\S+): /.exec(message)?.[1])) ?? unready('Unit', namedUnit)
        );
      return subject.object.spec?.hostRef
        ? unready('Machine', subject.object.spec.hostRef.name)
        : unready('Cloud', subject.object.spec?.cloudRef.name);
    case 'Relation': {
      if (reason === 'InvalidRelation' || reason === 'ApplicationNotFound') return undefined;
      const ends = subject.object.spec?.endpoints ?? [];
      const suspects = [
        unready('Unit', namedUnit),
        ...ends.map(({ application }) => unready('Application', application)),
      ];
      return (await Promise.all(suspects)).find(Boolean);
    }
    case 'Task':
      return awaitedByTask(model, subject.object);
    default:
      return undefined;
  }
}

/** The objects whose `billet.dev/paused` holds `subject` back. With none, only its Namespace can. */
export async function pausersOf(model: Finder, subject: Subject): Promise<Subject[]> {
  const found = [subject, ...(await above(model, subject))];
  // An Application waits for a unit that it may not remove, even one that is Ready.
  if (subject.kind === 'Application') found.push(...(await findAll(model, [['Unit', unitNamedBy(subject)]])));
  if (subject.kind === 'Machine') {
    const host = found.findLast((each) => each.kind === 'Machine');
    found.push(...(await findAll(model, [['Cloud', host?.object.spec?.cloudRef.name]])));
  }
  const paused = found.filter(({ object }) => isSet(object, 'paused'));
  return [...new Map(paused.map((each) => [each.object.metadata.uid, each])).values()];
}

/** Those that pass a pause on to `subject`. */
async function above(model: Finder, { kind, object }: Subject): Promise<Subject[]> {
  const names: [KindName, string | undefined][] = [];
  if (kind === 'Task') names.push(['Unit', object.spec?.unitRef?.name], ['Machine', object.spec?.machineRef?.name]);
  if (kind === 'Unit') names.push(['Application', applicationOf(object)], ['Machine', object.spec?.machineRef.name]);
  if (kind === 'Machine')
    names.push(['Application', object.metadata.labels[labels.application]], ['Machine', object.spec?.hostRef?.name]);
  const parents = await findAll(model, names);
  // A container's host is the last: two Machines may name each other.
  const further = parents.filter((parent) => parent.kind !== kind).map((parent) => above(model, parent));
  return [...parents, ...(await Promise.all(further)).flat()];
}

async function findAll(model: Finder, names: [KindName, string | undefined][]): Promise<Subject[]> {
  const found = await Promise.all(names.flatMap(([kind, name]) => (name === undefined ? [] : model.find(kind, name))));
  return found.filter((each) => each !== undefined);
}

/** A task runs whatever its unit's workload says, so only the machine, the lock and a unit's own start hold it up. */
async function awaitedByTask(model: Finder, task: Task): Promise<Subject | undefined> {
  if (holds(task, 'Stalled') || task.status.state === 'Running') return undefined;
  const found = await model.find('Unit', task.spec?.unitRef?.name ?? '');
  const unit = found?.kind === 'Unit' ? found.object : undefined;
  if (unit?.status.agent?.state === 'Allocating') return found;
  const machine = await model.find('Machine', (unit ?? task).spec?.machineRef?.name ?? '');
  if (machine?.kind !== 'Machine') return undefined;
  if (!holds(machine.object, 'AgentConnected')) return machine;
  return task.status.state === 'Waiting' ? lockHolder(model, machine.object) : undefined;
}

/** The Task that runs there, or else the unit whose hook does. */
async function lockHolder(model: Finder, { metadata, status }: Machine): Promise<Subject | undefined> {
  const unit = await model.find('Unit', status.lock?.holder ?? '');
  const task = (await model.tasks()).find(
    ({ spec, status: { state } }) =>
      state === 'Running' &&
      (spec?.unitRef ? spec.unitRef.name === unit?.object.metadata.name : spec?.machineRef?.name === metadata.name),
  );
  return task ? { kind: 'Task', object: task } : unit;
}
