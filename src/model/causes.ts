import type { Application } from '../api/application.js';
import type { Charm } from '../api/charm.js';
import type { Cloud } from '../api/cloud.js';
import type { Machine } from '../api/machine.js';
import type { Relation } from '../api/relation.js';
import { conditionOf, holds } from '../api/resource.js';
import type { Task } from '../api/task.js';
import { jujuName, type Unit } from '../api/unit.js';

export interface ModelObjects {
  Application: Application[];
  Unit: Unit[];
  Machine: Machine[];
  Cloud: Cloud[];
  Charm: Charm[];
  Relation: Relation[];
  Task: Task[];
}

export type KindName = keyof ModelObjects;
export type Subject = { [Kind in KindName]: { kind: Kind; object: ModelObjects[Kind][number] } }[KindName];

export function findSubject(model: ModelObjects, kind: KindName, name: string): Subject | undefined {
  const isCalled = (subject: Subject): boolean =>
    subject.object.metadata.name === name ||
    (subject.kind === 'Unit' && jujuName(subject.object) === name) ||
    (subject.kind === 'Machine' && subject.object.status.id === name);
  return model[kind].map((object) => ({ kind, object }) as Subject).find(isCalled);
}

/** `subject`, then each object that the one before waits for. The last one has the root cause. */
export function chainOfCauses(model: ModelObjects, subject: Subject): Subject[] {
  const chain = [subject];
  for (let next = awaitedBy(model, subject); next; next = awaitedBy(model, next)) {
    // A deleting Machine waits for a Unit, which may wait for that Machine's agent.
    if (chain.some(({ object }) => object === next?.object)) break;
    chain.push(next);
  }
  return chain;
}

function awaitedBy(model: ModelObjects, subject: Subject): Subject | undefined {
  if (holds(subject.object, 'Ready')) return undefined;
  const { reason = '', message = '' } = conditionOf(subject.object, 'Ready') ?? {};
  const unready = (kind: KindName, name: string | undefined): Subject | undefined => {
    const found = name === undefined ? undefined : findSubject(model, kind, name);
    return found && !holds(found.object, 'Ready') ? found : undefined;
  };
  // A status names the one unit that best explains it, and the chain follows the same one.
  const namedUnit = /(?:^|waits for |; )([a-z][a-z0-9-]*\/\d+): /.exec(message)?.[1];
  switch (subject.kind) {
    case 'Application':
      if (reason === 'MachineDeleting') return unready('Machine', /Machine "(.+?)"/.exec(message)?.[1]);
      return message.startsWith('Charm ')
        ? unready('Charm', subject.object.spec?.charmRef.name)
        : unready('Unit', namedUnit);
    case 'Unit': {
      if (reason === 'WaitingForPrincipal') return unready('Unit', subject.object.spec?.principalRef?.name);
      const machine = findSubject(model, 'Machine', subject.object.spec?.machineRef.name ?? '');
      if (machine?.kind !== 'Machine') return undefined;
      if (subject.object.status.agent?.state === 'Waiting') return lockHolder(model, machine.object);
      return holds(machine.object, 'AgentConnected') ? undefined : machine;
    }
    case 'Machine':
      if (message.includes('deletion waits for'))
        return unready('Machine', /waits for container (\S+): /.exec(message)?.[1]) ?? unready('Unit', namedUnit);
      return subject.object.spec?.hostRef
        ? unready('Machine', subject.object.spec.hostRef.name)
        : unready('Cloud', subject.object.spec?.cloudRef.name);
    case 'Relation': {
      if (reason === 'InvalidRelation' || reason === 'ApplicationNotFound') return undefined;
      const ends = subject.object.spec?.endpoints ?? [];
      return (
        unready('Unit', namedUnit) ?? ends.map(({ application }) => unready('Application', application)).find(Boolean)
      );
    }
    case 'Task':
      return awaitedByTask(model, subject.object);
    default:
      return undefined;
  }
}

/** A task runs whatever its unit's workload says, so only the machine, the lock and a unit's own start hold it up. */
function awaitedByTask(model: ModelObjects, task: Task): Subject | undefined {
  if (holds(task, 'Stalled') || task.status.state === 'Running') return undefined;
  const unit = model.Unit.find(({ metadata }) => metadata.name === task.spec?.unitRef?.name);
  if (unit?.status.agent?.state === 'Allocating') return { kind: 'Unit', object: unit };
  const machineName = (unit ?? task).spec?.machineRef?.name;
  const machine = model.Machine.find(({ metadata }) => metadata.name === machineName);
  if (!machine) return undefined;
  if (!holds(machine, 'AgentConnected')) return { kind: 'Machine', object: machine };
  return task.status.state === 'Waiting' ? lockHolder(model, machine) : undefined;
}

/** The Task that runs there, or else the unit whose hook does. */
function lockHolder(model: ModelObjects, { metadata, status }: Machine): Subject | undefined {
  const unit = findSubject(model, 'Unit', status.lock?.holder ?? '');
  const task = model.Task.find(
    ({ spec, status: { state } }) =>
      state === 'Running' &&
      (spec?.unitRef ? spec.unitRef.name === unit?.object.metadata.name : spec?.machineRef?.name === metadata.name),
  );
  return task ? { kind: 'Task', object: task } : unit;
}
