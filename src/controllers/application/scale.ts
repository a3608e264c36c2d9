import type { Placement } from '../../api/application.js';
import { type Place, placeOf } from '../../api/placement.js';

export interface LiveUnit {
  number: number;
  /** The placement that it was made for. */
  machine: Place;
  ran: boolean;
  /** The higher, the better. */
  health: number;
  /** Someone asked for this very unit to go. */
  dismissed?: boolean;
  leads?: boolean;
}

export interface ScalePlan<U> {
  remove: U[];
  /** For each unit to make, where to put it. */
  add: Place[];
}

/** Which units to remove and to add, so that `replicas` of them stand where `placement` says. */
export function planScale<U extends LiveUnit>(units: U[], replicas: number, placement: Placement[]): ScalePlan<U> {
  const byWorth = units
    .filter(({ dismissed }) => !dismissed)
    .sort(
      (a, b) =>
        Number(b.ran) - Number(a.ran) ||
        b.health - a.health ||
        Number(b.leads ?? 0) - Number(a.leads ?? 0) ||
        a.number - b.number,
    );
  const { unplaced } = match(byWorth, placement);

  // A unit that has never run loses nothing by being made again where the spec now wants it.
  const offList = byWorth.filter((unit) => unplaced.has(unit));
  const allowedOwnMachines = Math.max(0, replicas - placement.length);
  const surplusOwn = offList.filter(({ machine }) => machine === undefined).slice(allowedOwnMachines);
  const misplaced = new Set(
    [...offList.filter(({ machine }) => machine !== undefined), ...surplusOwn].filter(({ ran }) => !ran),
  );

  // The sort is stable, so among equals the healthy and the low-numbered stay.
  const ranked = byWorth
    .filter((unit) => !misplaced.has(unit))
    .sort((a, b) => Number(b.ran) - Number(a.ran) || Number(unplaced.has(a)) - Number(unplaced.has(b)));
  const kept = ranked.slice(0, replicas);
  const { free } = match(kept, placement);
  return {
    remove: [...units.filter(({ dismissed }) => dismissed), ...misplaced, ...ranked.slice(replicas)],
    add: Array.from({ length: replicas - kept.length }, (_, index) => free[index]),
  };
}

/** Gives each unit, in order, the first entry that fits it. */
function match<U extends LiveUnit>(units: U[], placement: Placement[]): { unplaced: Set<U>; free: Place[] } {
  const waiting = Map.groupBy(units.toReversed(), ({ machine }) => machine);
  const free = placement.map(placeOf).filter((place) => waiting.get(place)?.pop() === undefined);
  return { unplaced: new Set([...waiting.values()].flat()), free };
}
