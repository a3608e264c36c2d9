import { isFault } from '../../api/reasons.js';
import { jujuName, type Unit } from '../../api/unit.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { keyOf } from '../../kube/objects.js';
import { byNumber } from '../../model/goal.js';
import { hasLostInstance, isHeld } from '../machine/unit-standing.js';
import type { RelationEndRecord, RelationRecord } from '../records/schemas.js';
import { machineKeyOf } from '../resources.js';
import { situationOf } from '../situation.js';
import { commitOf } from '../unit/data.js';
import { currentReportOf } from '../unit/report.js';
import { ready, via, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { takesPart } from './formed.js';
import { isMember } from './topics.js';

function unitsOf({ resources }: World, { namespace, scope, ends }: RelationRecord, own: RelationEndRecord): Unit[] {
  const far = ends.find((end) => end !== own) ?? own;
  const units = resources.unitsOfApplication.get(keyOf({ namespace, name: own.application }));
  return units.filter((unit) => takesPart(unit, { scope, own, far }));
}

const hasEntered = ({ resources }: World, unit: Unit, { id }: RelationRecord): boolean =>
  commitOf(resources, unit)?.own.bags[id] !== undefined;

/** Why the relation cannot go yet: a unit that is in it, and that can still run its hooks. */
export function breakingVerdict(world: World, record: RelationRecord): Verdict | undefined {
  const isIn = (unit: Unit): boolean =>
    isHeld(unit) && hasEntered(world, unit, record) && !hasLostInstance(situationOf(world, machineKeyOf(unit)), unit);
  const holdouts = record.ends.flatMap((end) => unitsOf(world, record, end).filter(isIn).sort(byNumber));
  return explain(holdouts, waiting('Breaking', 'has hooks to run to leave the relation'));
}

/**
 * Ready once every unit has run its hooks with nothing in flight. From then on ordinary changes of data go by without
 * a write: only a unit that is new to it, or that fails one of its hooks, takes Ready away.
 */
export function formingVerdict(world: World, record: RelationRecord, wasReady: boolean): Verdict {
  const lags = (unit: Unit, { endpoint }: RelationEndRecord): boolean => {
    if (!wasReady) return !currentReportOf(world, unit)?.settledRelations.includes(record.id);
    const { agent } = unit.status;
    return (
      !hasEntered(world, unit, record) ||
      (agent?.state === 'Error' && agent.message.startsWith(`hook "${endpoint}-relation-`))
    );
  };
  const lagging = record.ends.flatMap((end) =>
    unitsOf(world, record, end)
      .filter((unit) => lags(unit, end) && isMember(world, unit))
      .sort(byNumber),
  );
  const names = record.ends.map(({ application, endpoint }) => `${application}:${endpoint}`);
  return (
    explain(lagging, waiting('RunningHooks', 'has hooks to run for the relation')) ??
    missingUnits(world, record) ??
    ready(`${names.join(' and ')} are related`)
  );
}

/** The Relation may form before its Applications have made their units. */
function missingUnits(world: World, record: RelationRecord): Verdict | undefined {
  const { namespace, ends, scope } = record;
  const count = (end: RelationEndRecord): number =>
    unitsOf(world, record, end).filter((unit) => isMember(world, unit)).length;
  const short = ends.find((end) => {
    const principals = scope === 'container' ? ends.find(({ subordinate }) => !subordinate) : undefined;
    const replicas = world.resources.applications.get(keyOf({ namespace, name: end.application }))?.spec?.replicas ?? 0;
    return count(end) < (end.subordinate ? (principals ? count(principals) : 0) : replicas);
  });
  return short && waiting('Scaling', `waiting for the units of ${short.application}`);
}

/** The fault of the first unit that has one; else the first unit, with `usual`. */
function explain(units: Unit[], usual: Verdict): Verdict | undefined {
  for (const unit of units) {
    const verdict = verdictOf(unit.status.conditions);
    if (verdict && isFault(verdict.reason) && verdict.reason !== 'WorkloadBlocked') {
      return via(jujuName(unit), { ...verdict, state: 'Reconciling' });
    }
  }
  return units[0] && via(jujuName(units[0]), usual);
}
