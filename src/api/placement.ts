import type { Placement } from './application.js';
import type { Constraints } from './constraints.js';
import type { Unit } from './unit.js';

/** A placement as one word, so that two can be compared: `box`, `lxd:box`, `lxd:`, or none for a new machine. */
export type Place = string | undefined;

export function placeOf({ machine, container }: Placement): Place {
  return container ? `${container}:${machine ?? ''}` : machine;
}

export function placementAt(place: Place): Placement {
  const [, container, machine] = /^(lxd:)?(.*)$/.exec(place ?? '') ?? [];
  return { ...(machine && { machine }), ...(container && { container: 'lxd' }) };
}

/** The placement that the unit was made for. */
export function placeOfUnit({ spec }: Unit): Place {
  if (!spec?.ownsMachine) return spec?.machineRef.name;
  return spec.hostRef && placeOf({ container: 'lxd', machine: spec.ownsHost ? undefined : spec.hostRef.name });
}

/** What is left of the constraints for a container whose host was made to meet them. It needs no limits. */
export function spacesOnly({ spaces }: Constraints = {}): Constraints | undefined {
  return spaces && { spaces };
}
