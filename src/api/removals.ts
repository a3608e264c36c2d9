import type { Application } from './application.js';
import { annotations } from './names.js';
import { numberOf, type Unit } from './unit.js';

/** With the incarnation, a mark that is left behind never fits a unit of a later Application of the same name. */
function markOf(unit: Unit): string {
  return `${numberOf(unit)}@${unit.spec?.incarnation}`;
}

/**
 * The value of `billet.dev/remove-units` that names `units`. Written together with the lower `replicas`, it lets the
 * operator see both at once; deleting a Unit instead would race with its replacement.
 */
export function dismissalOf(units: Unit[]): string {
  return units.map(markOf).join(',');
}

export function dismissedBy({ metadata }: Application): (unit: Unit) => boolean {
  const marks = new Set(metadata.annotations[annotations.removeUnits]?.split(','));
  return (unit) => marks.has(markOf(unit));
}
