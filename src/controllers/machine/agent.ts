import { annotations, FINALIZER } from '../../api/names.js';
import { ranOn, type Unit } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';
import { UNTRACKED } from '../../kube/store.js';
import type { AgentView } from '../../links/links.js';
import { unitId } from '../../model/goal.js';
import { leadIfVacant } from '../application/leadership.js';
import { inParallel } from '../in-parallel.js';
import { joinedAttempt } from '../records/schemas.js';
import { applicationKeyOf } from '../resources.js';
import { type Situation, situationOf } from '../situation.js';
import { isAdmittedIn } from '../unit/report.js';
import type { World } from '../world.js';
import { isHeld, isUnitPaused, isUnitWanted } from './unit-standing.js';

export type Agent = Omit<AgentView, 'presence'> & { presence: AgentView['presence'] | 'none' };

/** `none`: no agent has joined from the Machine's present instance. */
export function agentOf({ links }: World, { key, record }: Situation): Agent {
  const attempt = joinedAttempt(record);
  return attempt ? links.view({ machine: key, instanceKey: attempt.key }) : { presence: 'none', reportAgeMs: 0 };
}

/**
 * Marks the unit that is next for the lock as one that may have run. The write fails if the Unit has changed, so either
 * it or a deletion comes first, and the agent starts no hook until the goal says that it did.
 */
export async function admitUnits(world: World, key: string): Promise<void> {
  const { resources } = world;
  const situation = situationOf(world, key);
  const units = resources.unitsOnMachine.get(key);
  const attempt = joinedAttempt(situation.record);
  const { report } = agentOf(world, situation);
  const next = report?.lock?.holder.awaitsAdmission ? report.lock.holder.id : undefined;
  const isNext = (unit: Unit): boolean =>
    unitId(unit) === next &&
    isUnitWanted(world, unit) &&
    !isUnitPaused(world, situation, unit) &&
    resources.applications.get(applicationKeyOf(unit)) !== undefined;

  const unheld = units.filter((unit) => !isDeleting(unit) && !unit.metadata.finalizers.includes(FINALIZER));
  await inParallel(unheld, (unit) => resources.units.hold(unit, FINALIZER));
  if (!attempt) return;
  const unmarked = resources.unitsOnMachine.get(key).filter((unit) => ranOn(unit) === undefined && isHeld(unit));
  await inParallel(
    unmarked.filter((unit) => isNext(unit) || isAdmittedIn(report, unit)),
    async (unit) => {
      const marked = await resources.units.patch(unit, {
        metadata: { annotations: { [annotations.ranOn]: attempt.key }, ...UNTRACKED },
      });
      await leadIfVacant(world, marked);
    },
  );
}

export async function forgetTombstones(world: World, key: string): Promise<void> {
  const situation = situationOf(world, key);
  const done = agentOf(world, situation).report?.dropped ?? [];
  // While its Unit is still there, a goal without the tombstone would bring the unit back.
  const present = new Set(done.length > 0 ? world.resources.unitsOnMachine.get(key).filter(isHeld).map(unitId) : []);
  const isDone = (id: string): boolean => done.includes(id) && !present.has(id);
  if (!situation.record?.dropped.some(isDone)) return;
  await world.resources.machineRecords.update(key, (record) => ({
    ...record,
    dropped: record.dropped.filter((id) => !isDone(id)),
  }));
}
