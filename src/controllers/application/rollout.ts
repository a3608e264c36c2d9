import { isFailing, numberOf, ranOn, type Unit } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';

/** The units that have been given their turn at a charm, by UID. */
export interface Rollout {
  charmDigest: string;
  allowed: Set<string>;
}

const isBehind = ({ status }: Unit, charmDigest: string): boolean =>
  (status.charmDigest ?? charmDigest) !== charmDigest;

/** A unit in error never waits: the new charm may be what mends it. */
export function isHeldBack(unit: Unit, charmDigest: string, rollout: Rollout | undefined): boolean {
  const isAllowed = rollout?.charmDigest === charmDigest && rollout.allowed.has(unit.metadata.uid);
  return isBehind(unit, charmDigest) && !isFailing(unit) && !isAllowed;
}

export interface RolloutFacts {
  units: Unit[];
  leader: Unit | undefined;
  charmDigest: string;
  maxUnavailable: number;
  rollout: Rollout | undefined;
}

interface Progress {
  /** Those that can take part. */
  present: Unit[];
  /** Those whose turn is still to come, in order. */
  waiting: Unit[];
  /** Those that use up `maxUnavailable`. */
  underWay: Unit[];
  hasFailed: boolean;
}

/** It reads the units' status alone, so a restarted operator goes on where the last one was. */
function progressOf(units: Unit[], charmDigest: string, rollout: Rollout | undefined): Progress | undefined {
  if (!units.some((unit) => isBehind(unit, charmDigest))) return undefined;
  // One whose agent is away can neither take a turn nor finish one, and does not hold up the rest.
  const present = units.filter(
    (unit) => !isDeleting(unit) && ranOn(unit) !== undefined && unit.status.agent?.state !== 'Lost',
  );
  const waiting = present
    .filter((unit) => isHeldBack(unit, charmDigest, rollout))
    .sort((a, b) => numberOf(a) - numberOf(b));
  const oldOnesWork = waiting.some(({ status }) => status.workload?.state === 'Active');
  // One that was passed over has had this charm all along, so its workload says nothing of this rollout.
  const isThrough = ({ status }: Unit): boolean =>
    status.charmDigest === charmDigest &&
    status.configHash !== undefined &&
    (status.passedOver === true || !(oldOnesWork && ['Blocked', 'Maintenance'].includes(status.workload?.state ?? '')));
  const others = present.filter((unit) => !isHeldBack(unit, charmDigest, rollout));
  return { present, waiting, underWay: others.filter((unit) => !isThrough(unit)), hasFailed: others.some(isFailing) };
}

/** The units whose turn has come. */
export function nextToUpgrade({ units, leader, charmDigest, maxUnavailable, rollout }: RolloutFacts): Unit[] {
  const progress = progressOf(units, charmDigest, rollout);
  if (!progress || progress.hasFailed) return [];
  const { present, waiting, underWay } = progress;
  const followers = waiting.filter((unit) => unit !== leader);
  // With room for every unit at once, the order has been waived.
  const line = maxUnavailable >= present.length || followers.length + underWay.length === 0 ? waiting : followers;
  return line.slice(0, Math.max(0, maxUnavailable - underWay.length));
}

/** The units that others wait for, to have their turn. */
export function awaitedInRollout(units: Unit[], charmDigest: string, rollout: Rollout | undefined): Unit[] {
  const progress = progressOf(units, charmDigest, rollout);
  return progress?.waiting.length ? progress.underWay : [];
}
