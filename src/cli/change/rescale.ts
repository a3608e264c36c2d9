import type { Placement } from '../../api/application.js';
import { type Place, placementAt, placeOf } from '../../api/placement.js';

/** An Application's wish for units, and where its staying units are. */
export interface Layout {
  replicas: number;
  placement: Placement[];
  units: Place[];
}

type Wish = Pick<Layout, 'replicas' | 'placement'>;

/** Asks for `count` more units, the first of them at `to`. */
export function withMoreUnits(layout: Layout, count: number, to: Placement[]): Wish {
  const placement =
    to.length === 0 ? layout.placement : [...entriesFor(layout.units), ...pendingEntries(layout), ...to];
  return { replicas: layout.replicas + count, placement };
}

/** Asks for none in place of `leaving`, which are among the layout's units. */
export function withoutUnits(layout: Layout, leaving: Layout['units']): Wish {
  const isLeaving = matcher(leaving);
  const staying = layout.units.filter((machine) => !isLeaving(machine));
  // If the operator has yet to act on a scale-down, these units count towards it.
  const surplus = Math.max(0, layout.units.length - layout.replicas);
  return {
    replicas: layout.replicas - Math.max(0, leaving.length - surplus),
    placement: [...entriesFor(staying), ...pendingEntries(layout)],
  };
}

/**
 * The list is written anew from where the units are. A free entry left in it would be filled ahead of a new one, and a
 * unit left off it would take the entry of a new one, or be replaced.
 */
function entriesFor(units: Layout['units']): Placement[] {
  return units.flatMap((place) => (place === undefined ? [] : [placementAt(place)]));
}

/** Those of the units that are asked for, and not made yet. */
function pendingEntries({ replicas, placement, units }: Layout): Placement[] {
  const isTaken = matcher(units);
  return placement.filter((entry) => !isTaken(placeOf(entry))).slice(0, Math.max(0, replicas - units.length));
}

/** Says yes to each machine as many times as it is in `machines`. */
export function matcher(machines: Layout['units']): (machine: Place) => boolean {
  const left = new Map<Place, number>();
  for (const machine of machines) left.set(machine, (left.get(machine) ?? 0) + 1);
  return (machine) => {
    const count = left.get(machine) ?? 0;
    left.set(machine, count - 1);
    return count > 0;
  };
}
