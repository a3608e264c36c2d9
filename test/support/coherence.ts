import { REASONS } from '../../src/api/reasons.js';
import { conditionOf, holds } from '../../src/api/resource.js';
import type { AnyObject, Seen } from './history.js';

/** What no status may ever say, whatever a test was about. Each gives true when it is broken. */
const RULES: Record<string, (object: AnyObject, kind: string) => boolean> = {
  'has Ready, Reconciling and Stalled': (object) =>
    ['Ready', 'Reconciling', 'Stalled'].some((type) => !conditionOf(object, type)),
  'is exactly one of Ready, Reconciling and Stalled': (object) =>
    ['Ready', 'Reconciling', 'Stalled'].filter((type) => holds(object, type)).length !== 1,
  'describes no generation from the future': ({ metadata, status }) => status.observedGeneration > metadata.generation,
  'has all its conditions at one generation': ({ status }) =>
    status.conditions.some((each: AnyObject['status']) => each.observedGeneration !== status.observedGeneration),
  'has a documented reason': (object) => !(conditionOf(object, 'Ready')!.reason in REASONS),
  'gives a message with Ready': (object) => conditionOf(object, 'Ready')!.message === '',
  'gives a message with a failure': ({ status }) =>
    [status.instance, status.agent].some(
      (field) => ['ProvisioningError', 'Gone', 'Error', 'Down', 'Lost'].includes(field?.state) && !field.message,
    ),
  'has no control characters': ({ status }) =>
    /\\[nrt]|\\u00[01]/.test(JSON.stringify(status.conditions).replaceAll('\\\\', '')),
  'is a Ready Machine only with a running instance and a started agent': (object, kind) =>
    kind === 'Machine' &&
    holds(object, 'Ready') &&
    (object.status.instance.state !== 'Running' || object.status.agent.state !== 'Started'),
  'is a Ready Unit only with a working agent and workload': (object, kind) =>
    kind === 'Unit' &&
    holds(object, 'Ready') &&
    (['Allocating', 'Error', 'Lost'].includes(object.status.agent.state) ||
      !['Active', 'Unknown'].includes(object.status.workload.state)),
  'is a Ready Application only with all its units': (object, kind) =>
    kind === 'Application' && holds(object, 'Ready') && object.status.readyReplicas !== object.status.replicas,
  'is a Ready Application only with a working workload': (object, kind) =>
    kind === 'Application' && holds(object, 'Ready') && !['Active', 'Unknown'].includes(object.status.workload.state),
};

/** Each way in which a watch history is incoherent; none, if all is well. */
export function incoherences(history: Seen[]): string[] {
  const found = new Set<string>();
  const executing = new Map<string, Set<string>>();
  const joined = new Set<string>();
  for (const { kind, object, deleted } of history) {
    const { name, uid } = object.metadata;
    if (object.status.observedGeneration < 0) continue;
    for (const [rule, isBroken] of Object.entries(RULES)) {
      if (isBroken(object, kind)) found.add(`${kind} ${name} breaks "${rule}": ${JSON.stringify(object.status)}`);
    }
    if (kind === 'Unit') {
      const machine = object.spec.machineRef.name;
      const units = executing.set(machine, executing.get(machine) ?? new Set()).get(machine)!;
      if (!deleted && object.status.agent?.state === 'Executing') units.add(name);
      else units.delete(name);
      if (units.size > 1) found.add(`${[...units].join(' and ')} are Executing together on ${machine}`);
    }
    // A restore gives a Machine a new UID, and leaves it its instance.
    if (kind === 'Machine' && object.status.agent?.state === 'Started')
      joined.add(uid).add(object.status.instance?.id ?? uid);
    if (
      kind === 'Machine' &&
      object.status.agent?.state === 'Down' &&
      ![uid, object.status.instance?.id].some((each) => joined.has(each)) &&
      !object.status.agent.version
    ) {
      found.add(`the agent of ${name} is Down, but never started`);
    }
  }
  return [...found];
}
