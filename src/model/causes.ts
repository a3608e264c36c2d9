import type { Application } from '../api/application.js';
import type { Charm } from '../api/charm.js';
import type { Cloud } from '../api/cloud.js';
import type { Machine } from '../api/machine.js';
import { conditionOf, holds } from '../api/resource.js';
import { jujuName, type Unit } from '../api/unit.js';

export interface ModelObjects {
  Application: Application[];
  Unit: Unit[];
  Machine: Machine[];
  Cloud: Cloud[];
  Charm: Charm[];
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
      const machine = findSubject(model, 'Machine', subject.object.spec?.machineRef.name ?? '');
      if (machine?.kind !== 'Machine') return undefined;
      if (subject.object.status.agent?.state === 'Waiting')
        return findSubject(model, 'Unit', machine.object.status.lock?.holder ?? '');
      return holds(machine.object, 'AgentConnected') ? undefined : machine;
    }
    case 'Machine':
      return message.includes('deletion waits for')
        ? unready('Unit', namedUnit)
        : unready('Cloud', subject.object.spec?.cloudRef.name);
    default:
      return undefined;
  }
}
