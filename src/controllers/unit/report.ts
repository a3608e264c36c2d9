import { ranOn, type Unit } from '../../api/unit.js';
import type { AgentView } from '../../links/links.js';
import { unitId } from '../../model/goal.js';
import type { Report, UnitReport, UnreadableUnit } from '../../protocol/report.js';
import { machineKeyOf } from '../resources.js';
import type { World } from '../world.js';

const byId = new WeakMap<Report, Map<string, UnitReport>>();

export function entryIn(report: Report | undefined, unit: Unit): UnitReport | undefined {
  const index = ({ units }: Report): Map<string, UnitReport> => new Map(units.map((entry) => [entry.id, entry]));
  return report && byId.getOrInsertComputed(report, index).get(unitId(unit));
}

export function damageIn(report: Report | undefined, id: string | undefined): UnreadableUnit | undefined {
  return report?.unreadable?.find((unit) => unit.id === id);
}

/** By its agent's account. That outlasts the Unit's own mark, which `kubectl replace` drops. */
export function isAdmittedIn(report: Report | undefined, unit: Unit): boolean {
  return entryIn(report, unit)?.admitted ?? damageIn(report, unitId(unit)) !== undefined;
}

/** The agent that a unit has run under. */
export function agentOfUnit({ links }: World, unit: Unit): AgentView | undefined {
  const instanceKey = ranOn(unit);
  return instanceKey === undefined ? undefined : links.view({ machine: machineKeyOf(unit), instanceKey });
}

/** What the agent says of a unit, if it has taken into account all that it was ever sent. */
export function currentReportOf(world: World, unit: Unit): UnitReport | undefined {
  const agent = agentOfUnit(world, unit);
  return agent?.caughtUp ? entryIn(agent.report, unit) : undefined;
}
