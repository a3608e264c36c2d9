import { applicationKind } from '../../api/application.js';
import { isFailing, jujuName, numberOf, ranOn, type Unit } from '../../api/unit.js';
import { isDeleting, keyOf, splitKey } from '../../kube/objects.js';
import { unitId, unitNameIn } from '../../model/goal.js';
import { LEADER_PROMISE_MS, LEASE_REUSE_MS } from '../../protocol/requests.js';
import { hasLostInstance } from '../machine/unit-standing.js';
import type { ApplicationRecord } from '../records/schemas.js';
import { applicationKeyOf, machineKeyOf, type Resources } from '../resources.js';
import { situationOf } from '../situation.js';
import { commitOf, sharedOf } from '../unit/data.js';
import { agentOfUnit, damageIn, entryIn } from '../unit/report.js';
import type { World } from '../world.js';

const LEASE_MS = LEADER_PROMISE_MS + LEASE_REUSE_MS;

/** What has been promised to an Application's leader. It lives in memory, and goes by elapsed time. */
export interface Lease {
  incarnation: string;
  until: number;
  /** No more is granted for this term: a write that ends it has been sent. */
  endedTerm?: number;
}

/** An earlier operator may have granted a lease at its last moment. */
function leaseOf({ leases, clock, startedAt }: World, key: string, { incarnation, term }: ApplicationRecord): Lease {
  let lease = leases.get(key);
  if (lease?.incarnation !== incarnation) {
    const runningMs = clock.now().getTime() - Date.parse(startedAt);
    leases.set(
      key,
      (lease = { incarnation, until: term === 0 ? 0 : clock.elapsed() + LEASE_MS - Math.max(0, runningMs) }),
    );
  }
  return lease;
}

export function leaderOf({ applicationRecords, units }: Resources, key: string): Unit | undefined {
  const id = applicationRecords.get(key)?.leader;
  const unit =
    id === undefined ? undefined : units.get(keyOf({ namespace: splitKey(key).namespace, name: unitNameIn(id) }));
  return unit && unitId(unit) === id ? unit : undefined;
}

export function grantLease(world: World, unit: Unit, term: number): boolean {
  const key = applicationKeyOf(unit);
  const record = world.resources.applicationRecords.get(key);
  if (record?.leader !== unitId(unit) || record.term !== term || isDeleting(unit)) return false;
  const lease = leaseOf(world, key, record);
  if (lease.endedTerm === term) return false;
  lease.until = world.clock.elapsed() + LEASE_MS;
  return true;
}

/** A leader whose link has dropped keeps its place for one lease, so that a reboot moves nothing. */
export function holdPlace(world: World, unit: Unit): void {
  const key = applicationKeyOf(unit);
  const record = world.resources.applicationRecords.get(key);
  if (record?.leader !== unitId(unit)) return;
  const lease = leaseOf(world, key, record);
  lease.until = Math.max(lease.until, world.clock.elapsed() + LEADER_PROMISE_MS);
}

/** Before a unit's first hook, so that the first unit of an Application leads from its `install` on. */
export async function leadIfVacant(world: World, unit: Unit): Promise<void> {
  const key = applicationKeyOf(unit);
  if (world.resources.applicationRecords.get(key)?.leader !== undefined) return;
  await endTerm(
    world,
    key,
    unit,
    (record, lease) => record.leader === undefined && lease.until <= world.clock.elapsed(),
  );
}

/** Before a leader's record goes, what it wrote moves to the Application's. */
export async function vacate(world: World, unit: Unit): Promise<void> {
  const key = applicationKeyOf(unit);
  const { applicationRecords, unitsOfApplication } = world.resources;
  if (applicationRecords.get(key)?.leader !== unitId(unit)) return;
  if (world.resources.isApplicationLeaving(key) && unitsOfApplication.count(key) <= 1) return;
  await endTerm(world, key, undefined, (record, lease) => {
    if (record.leader === unitId(unit) && hasLetGo(world, unit)) lease.until = 0;
    return record.leader === unitId(unit);
  });
}

/** Moves leadership off a unit that is leaving or down. Returns how long its lease still keeps that from happening. */
export async function settleLeadership(world: World, key: string): Promise<number | undefined> {
  const { resources, clock } = world;
  const record = resources.applicationRecords.get(key);
  if (!record) return undefined;
  const lease = leaseOf(world, key, record);
  const leader = leaderOf(resources, key);
  // What the leader wrote is in its own record, which a restore may have yet to bring back.
  if (resources.isApplicationRestoring(key) && !(leader && commitOf(resources, leader))) return undefined;
  const agent = leader && agentOfUnit(world, leader);
  const isFit = leader && isAble(world, leader) && !isLost(world, leader) && agent?.presence !== 'down';
  if (isFit && lease.endedTerm !== record.term) return agent?.graceLeftMs;

  if (leader && hasLetGo(world, leader)) lease.until = 0;
  if (lease.until > clock.elapsed()) return lease.until - clock.elapsed() + 1;
  const successor = resources.unitsOfApplication
    .get(key)
    .filter((unit) => isAble(world, unit) && agentOfUnit(world, unit)?.presence === 'connected')
    .sort((a, b) => Number(isFailing(a)) - Number(isFailing(b)) || numberOf(a) - numberOf(b))[0];
  if (successor)
    await endTerm(world, key, successor, ({ term }, { until }) => term === record.term && until <= clock.elapsed());
  return undefined;
}

const isAble = (world: World, unit: Unit): boolean =>
  !isDeleting(unit) && !damageIn(agentOfUnit(world, unit)?.report, unitId(unit));

const isLost = (world: World, unit: Unit): boolean => hasLostInstance(situationOf(world, machineKeyOf(unit)), unit);

/** No hook of the unit can still believe that it leads. */
function hasLetGo(world: World, unit: Unit): boolean {
  const entry = entryIn(agentOfUnit(world, unit)?.report, unit);
  return (
    (isDeleting(unit) && ranOn(unit) === undefined) ||
    isLost(world, unit) ||
    entry?.resigned === true ||
    entry?.phase === 'dead'
  );
}

async function endTerm(
  world: World,
  key: string,
  successor: Unit | undefined,
  mayEnd: (record: ApplicationRecord, lease: Lease) => boolean,
): Promise<void> {
  const { resources } = world;
  let isMove = false;
  await resources.applicationRecords.update(key, (record) => {
    const lease = leaseOf(world, key, record);
    if (!mayEnd(record, lease)) return undefined;
    [lease.endedTerm, isMove] = [record.term, record.term > 0];
    return {
      ...record,
      shared: sharedOf(resources, key) ?? record.shared,
      leaderHasWritten: undefined,
      leader: successor && unitId(successor),
      term: Math.max(record.term + 1, record.leastNumber ?? 0),
    };
  });
  const application = resources.applications.get(key);
  if (isMove && successor && application) {
    world.events.record(applicationKind, application, 'Normal', {
      reason: 'LeaderElected',
      message: `${jujuName(successor)} leads`,
    });
  }
}
