import { FINALIZER, isSet } from '../../api/names.js';
import { ranOn, type Unit } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';
import { joinedAttempt } from '../records/schemas.js';
import { applicationKeyOf, machineKeyOf, sibling } from '../resources.js';
import type { Situation } from '../situation.js';
import type { World } from '../world.js';

/** Neither the Unit nor anything above it is being deleted. */
export function isUnitWanted({ resources }: World, unit: Unit): boolean {
  const host = resources.machines.get(machineKeyOf(unit))?.spec?.hostRef;
  return !(
    isDeleting(unit) ||
    (host && resources.isMachineLeaving(sibling(unit, host.name))) ||
    resources.isApplicationLeaving(applicationKeyOf(unit)) ||
    resources.isMachineLeaving(machineKeyOf(unit)) ||
    resources.model(unit.metadata.namespace).closing
  );
}

export function isUnitPaused({ resources }: World, { paused }: Situation, unit: Unit): boolean {
  return paused || isSet(unit, 'paused') || isSet(resources.applications.get(applicationKeyOf(unit)), 'paused');
}

/** `force-delete` is on the Unit, or on something above it that is being deleted. */
export function isUnitForced(world: World, { machine, namespace, hostKey }: Situation, unit: Unit): boolean {
  const { resources } = world;
  const units = [unit, principalUnit(world, unit) ?? unit];
  const host = hostKey === undefined ? undefined : resources.machines.get(hostKey);
  const chain = [machine, host, ...units, ...units.map((each) => resources.applications.get(applicationKeyOf(each)))];
  return resources.model(namespace).forced || chain.some((each) => isDeleting(each) && isSet(each, 'forceDelete'));
}

/** The record shows that the instance on which the unit ran is no longer the Machine's. */
export function hasLostInstance({ record }: Situation, unit: Unit): boolean {
  const instanceKey = ranOn(unit);
  return instanceKey !== undefined && record !== undefined && joinedAttempt(record)?.key !== instanceKey;
}

/** billet has not let go of it. After that, it may linger for the finalizers of others. */
export function isHeld(unit: Unit): boolean {
  return !isDeleting(unit) || unit.metadata.finalizers.includes(FINALIZER);
}

export function principalUnit({ resources }: World, unit: Unit): Unit | undefined {
  return unit.spec?.principalRef && resources.units.get(sibling(unit, unit.spec.principalRef.name));
}
