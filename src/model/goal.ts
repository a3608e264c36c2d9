import { annotations } from '../api/names.js';
import { applicationOf, jujuName, ranOn, type Unit } from '../api/unit.js';
import { type Goal, type MachineIdentity, MAX_REQUEST_LENGTH, type Release } from '../protocol/goal.js';

export interface GoalInputs {
  machine: MachineIdentity;
  /** The units that belong on the machine's present instance. */
  units: { unit: Unit; paused: boolean }[];
  releaseOf(application: string): Release | undefined;
  dropped: string[];
}

/** A later Application of the same name gives its units other ids, so they inherit nothing. */
export function unitId(unit: Unit): string {
  return `${unit.metadata.name}.${unit.spec?.incarnation}`;
}

/** The value of a request annotation, as the agent gets and echoes it. */
export function requestOf(unit: Unit, request: 'retry' | 'skipHook'): string | undefined {
  return unit.metadata.annotations[annotations[request]]?.slice(0, MAX_REQUEST_LENGTH);
}

/** All that one machine may know: its own units, and the charm and config of their applications. */
export function buildGoal(inputs: GoalInputs): Goal {
  const units = inputs.units.toSorted((a, b) => byName(a.unit, b.unit));
  const applications = new Set(units.map(({ unit }) => applicationOf(unit)));
  const releases = [...applications].flatMap((name) => {
    const release = inputs.releaseOf(name);
    return release ? [[name, release] as const] : [];
  });
  return {
    machine: inputs.machine,
    units: units.map(({ unit, paused }) => ({
      id: unitId(unit),
      name: jujuName(unit),
      admitted: ranOn(unit) !== undefined,
      dying: unit.metadata.deletionTimestamp !== undefined,
      paused,
      retry: requestOf(unit, 'retry'),
      skipHook: requestOf(unit, 'skipHook'),
    })),
    releases: Object.fromEntries(releases),
    dropped: inputs.dropped,
  };
}

/** Within an application, this is the order of the units' numbers. */
function byName({ metadata: { name: a } }: Unit, { metadata: { name: b } }: Unit): number {
  return a.length - b.length || (a < b ? -1 : 1);
}
