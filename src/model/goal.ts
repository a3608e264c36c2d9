import { annotations } from '../api/names.js';
import { jujuName, ranOn, type Unit } from '../api/unit.js';
import { MAX_REQUEST_LENGTH, type UnitGoal } from '../protocol/goal.js';

/** A later Application of the same name gives its units other ids, so they inherit nothing. */
export function unitId(unit: Unit): string {
  return `${unit.metadata.name}.${unit.spec?.incarnation}`;
}

/** The name of the Unit object that an id stands for. */
export function unitNameIn(id: string): string {
  return id.split('.', 1)[0] ?? '';
}

/** The part of a unit's goal that its own object decides. */
export function ownGoal(unit: Unit): Pick<UnitGoal, 'id' | 'name' | 'admitted' | 'dying' | 'retry' | 'skipHook'> {
  const request = (name: string): string | undefined => unit.metadata.annotations[name]?.slice(0, MAX_REQUEST_LENGTH);
  return {
    id: unitId(unit),
    name: jujuName(unit),
    admitted: ranOn(unit) !== undefined,
    dying: unit.metadata.deletionTimestamp !== undefined,
    retry: request(annotations.retry),
    skipHook: request(annotations.skipHook),
  };
}

/** Within an application, this is the order of the units' numbers. */
export function byNumber({ metadata: { name: a } }: Unit, { metadata: { name: b } }: Unit): number {
  return a.length - b.length || (a < b ? -1 : 1);
}
