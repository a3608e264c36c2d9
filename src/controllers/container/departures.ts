import type { Machine } from '../../api/machine.js';
import { annotations, FINALIZER, isSet } from '../../api/names.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { claimedAttempts } from '../cloud/inventory.js';
import { inParallel } from '../in-parallel.js';
import { agentOf } from '../machine/agent.js';
import { isMade } from '../machine/made.js';
import { joinedAttempt } from '../records/schemas.js';
import { type Situation, situationOf } from '../situation.js';
import { plain } from '../verdict.js';
import type { World } from '../world.js';
import { lxdKeyOf } from './host.js';

export function containersOn({ resources }: Pick<World, 'resources'>, hostKey: string): Machine[] {
  return resources.machinesOfCloud.get(lxdKeyOf(hostKey));
}

/** The containers that billet has not let go of. */
export function heldContainers(world: World, hostKey: string): Machine[] {
  return containersOn(world, hostKey).filter(
    (each) => !isDeleting(each) || each.metadata.finalizers.includes(FINALIZER),
  );
}

/** A host's instance outlives the teardown of its containers. */
export function holdsContainers(world: World, hostKey: string): boolean {
  return heldContainers(world, hostKey).length > 0 || claimedAttempts(world, lxdKeyOf(hostKey)).size > 0;
}

export function holdsDeclaredContainer(world: World, hostKey: string): boolean {
  return containersOn(world, hostKey).some((each) => !isMade(each) && !isDeleting(each));
}

export async function cascadeToContainers(world: World, key: string): Promise<void> {
  const containers = containersOn(world, key);
  if (containers.length === 0) return;
  const { leaving, paused } = situationOf(world, key);
  if (leaving && !paused) await inParallel(containers, (each) => world.resources.machines.delete(each));
}

/** A made Machine goes when the last of its units and containers is leaving. */
export async function releaseHost(world: World, { hostKey, keepInstance }: Situation): Promise<void> {
  const { machines, unitsOnMachine } = world.resources;
  const host = hostKey === undefined ? undefined : machines.get(hostKey);
  if (!host || !hostKey || !isMade(host)) return;
  if ([...unitsOnMachine.get(hostKey), ...containersOn(world, hostKey)].every(isDeleting))
    await deleteEmptied(world, host, keepInstance);
}

/** Nobody has asked for this Machine's end, so it may not take along a container that is to be kept. */
export async function deleteEmptied(world: World, host: Machine, holdsKept = false): Promise<void> {
  const { machines } = world.resources;
  const isKept = holdsKept || containersOn(world, keyOf(host.metadata)).some((each) => isSet(each, 'keepInstance'));
  if (isKept && !isDeleting(host))
    await machines.patch(host, { metadata: { annotations: { [annotations.keepInstance]: 'true' } } });
  await machines.delete(host);
}

/**
 * The container's host is going too, and cannot destroy it. To wait would hold up the host,
 * whose own end takes the container with it.
 */
export function goesWithHost(world: World, { key, hostKey, record }: Situation): boolean {
  const host = hostKey === undefined ? undefined : situationOf(world, hostKey);
  if (!host?.leaving || !record) return false;
  if (world.progress.of(key, record).destroyFailure) return true;
  const { presence } = agentOf(world, host);
  const isForced = isSet(host.machine, 'forceDelete') || world.resources.model(host.namespace).forced;
  return presence !== 'connected' && (presence !== 'expected' || isForced);
}

/** Its host no longer has the instance that it was made in. A host with no record may be in the middle of a restore. */
export function hasLostHost(world: World, { hostKey, record }: Situation): boolean {
  if (hostKey === undefined || !record?.attempt) return false;
  const host = situationOf(world, hostKey).record;
  return host !== undefined && joinedAttempt(host)?.key !== record.attempt.account;
}

/** There is nothing left to destroy, so the attempt is simply forgotten. */
export async function followLostHost(world: World, { key, hostKey = '', record }: Situation): Promise<undefined> {
  const host = situationOf(world, hostKey);
  const gone = plain(`host ${host.name}: ${host.record?.gone ?? 'it no longer has the instance that held this one'}`);
  await world.resources.machineRecords.update(key, (latest) =>
    latest.attempt?.key === record?.attempt?.key
      ? { ...latest, attempt: undefined, dropped: [], gone: joinedAttempt(latest) ? gone : latest.gone }
      : undefined,
  );
  return undefined;
}
