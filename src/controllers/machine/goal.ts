import { isSet } from '../../api/names.js';
import { applicationOf, type Unit } from '../../api/unit.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import type { Briefing } from '../../links/downlink.js';
import { toldToFollowers } from '../../model/commits.js';
import { byNumber, ownGoal, unitId } from '../../model/goal.js';
import type { Goal, Leadership, TaskGoal, UnitGoal } from '../../protocol/goal.js';
import { isHeldBack } from '../application/rollout.js';
import { joinedAttempt, type MachineRecord } from '../records/schemas.js';
import { principalOf, relationsOf, relationsOfUnit } from '../relation/formed.js';
import { relationGoal } from '../relation/topics.js';
import { applicationKeyOf } from '../resources.js';
import { type Situation, situationOf } from '../situation.js';
import { sharedOf, storedSequenceOf } from '../unit/data.js';
import { secretGoal } from '../unit/secrets.js';
import type { World } from '../world.js';
import { detailsOf } from './health.js';
import { resolutionFor } from './unit-releases.js';
import { hasLostInstance, isHeld, isUnitPaused } from './unit-standing.js';

export function sendGoal(world: World, key: string): void {
  const situation = situationOf(world, key);
  const { record } = situation;
  const attempt = joinedAttempt(record);
  if (!record || !attempt) world.links.forget(key);
  else world.links.send({ machine: key, instanceKey: attempt.key }, () => briefingOf(world, situation, record));
}

/** All that one machine may know: its own units and tasks, and what their applications and relations share with them. */
function briefingOf(world: World, situation: Situation, record: MachineRecord): Briefing {
  const { key, namespace, machine } = situation;
  const dropped = new Set(record.dropped);
  const units = world.resources.unitsOnMachine
    .get(key)
    .filter((unit) => unit.spec && isHeld(unit) && !hasLostInstance(situation, unit) && !dropped.has(unitId(unit)))
    .sort(byNumber);
  const [releases, leadership]: [Goal['releases'], Goal['leadership']] = [{}, {}];
  for (const name of new Set(units.map(applicationOf))) {
    const [{ release }, leads] = [
      resolutionFor(world, situation, name),
      leadershipOf(world, keyOf({ namespace, name }), units),
    ];
    if (release) releases[name] = release;
    if (leads) leadership[name] = leads;
  }
  const sighting = record.attempt && world.progress.ofAttempt(key, record, record.attempt.key).sighting;
  const zone = sighting?.instance?.zone ?? machine?.status.instance?.zone ?? '';
  const publicAddress = machine && detailsOf({ machine, sighting }, record.attempt).addresses?.[0];
  const cloud = world.resources.clouds.get(situation.homeCloudKey)?.spec;
  const topics: Briefing['topics'] = new Map();
  const goal: Goal = {
    machine: { id: record.machineId, zone, publicAddress, modelName: namespace, modelUuid: record.modelUuid },
    units: units.map((unit) => unitGoal(world, situation, unit, releases[applicationOf(unit)]?.charmDigest, topics)),
    releases,
    leadership,
    tasks: tasksOf(world, situation),
    dropped: record.dropped,
    authorizedKeys: cloud && (cloud.authorizedKeys ?? []),
  };
  return { goal, topics };
}

function unitGoal(
  world: World,
  situation: Situation,
  unit: Unit,
  charmDigest: string | undefined,
  topics: Briefing['topics'],
): UnitGoal {
  const { resources } = world;
  const application = applicationKeyOf(unit);
  const relations = relationsOfUnit(resources, unit);
  return {
    // In the middle of a restore, a hook would find its relations empty.
    paused: isUnitPaused(world, situation, unit) || (!relations && !isDeleting(unit)),
    principal: principalOf(unit),
    holdCharm: charmDigest !== undefined && isHeldBack(unit, charmDigest, world.rollouts.get(application)),
    applicationDying: resources.isApplicationLeaving(application),
    relations: relations?.map((relation) => relationGoal(world, unit, relation, topics)),
    storedSequence: storedSequenceOf(world, unit),
    ...secretGoal(resources, unit),
    ...ownGoal(unit),
  };
}

function leadershipOf({ resources }: World, key: string, units: Unit[]): Leadership | undefined {
  const [record, shared] = [resources.applicationRecords.get(key), sharedOf(resources, key)];
  if (!record || !shared) return undefined;
  const { leader, term, leastNumber: leastRevision } = record;
  if (!units.some((unit) => unitId(unit) === leader)) return { leader, term, shared: toldToFollowers(shared) };
  // No tool can clear the bag of a relation that has ended, and it would count against the leader's limit.
  const live = relationsOf(resources, key)?.map(({ id }) => String(id));
  const bags = Object.entries(shared.bags).filter(([id]) => live?.includes(id) ?? true);
  return { leader, term, shared: { ...shared, bags: Object.fromEntries(bags) }, leastRevision };
}

/** In the order in which they came. */
function tasksOf({ resources }: World, { key, record: machine, paused }: Situation): TaskGoal[] {
  const { openTasksOn, taskRecords, tasks } = resources;
  const open = openTasksOn.get(key).flatMap((secret) => {
    const [record, task] = [taskRecords.read(secret), tasks.get(taskRecords.ownerKey(secret) ?? '')];
    if (!task || !record?.order || record.order.instanceKey !== machine?.attempt?.key) return [];
    const { unitId, run, timeoutSeconds } = record.order;
    const goal = {
      id: record.id,
      name: task.metadata.name,
      unitId,
      run,
      timeoutSeconds,
      cancel: task.spec?.cancel ?? false,
      paused: paused || isSet(task, 'paused'),
    };
    return [{ goal, place: `${task.metadata.creationTimestamp} ${record.queuedAt} ${record.id}` }];
  });
  return open.sort((a, b) => (a.place < b.place ? -1 : 1)).map(({ goal }) => goal);
}
