import { isDeleting } from '../../kube/objects.js';
import type { Instance } from '../../providers/provider.js';
import { type Attempt, joinedAttempt } from '../records/schemas.js';
import { situationOf } from '../situation.js';
import type { World } from '../world.js';
import type { CloudSession } from './session.js';

export interface Inventory {
  instances: Instance[];
  unclaimed: string[];
}

/** The attempts in a Cloud whose Machine is there, or is known to have been deleted. By Machine. */
export function claimedAttempts({ resources }: World, cloudKey: string): Map<string, Attempt> {
  const { machineRecords, machines, attemptsInCloud } = resources;
  const claimed = new Map<string, Attempt>();
  for (const secret of attemptsInCloud.get(cloudKey)) {
    const [key = '', attempt] = [machineRecords.ownerKey(secret), machineRecords.read(secret)?.attempt];
    if (attempt && (machines.get(key) || isDeleting(secret))) claimed.set(key, attempt);
  }
  return claimed;
}

/** Counts a Cloud's instances. One that no Machine claims is only reported. */
export async function takeInventory(world: World, cloudKey: string, session: CloudSession): Promise<Inventory> {
  // Claims from before and after the list both count, as instances come and go meanwhile.
  const before = claimedAttempts(world, cloudKey);
  const instances = await session.list();
  const after = claimedAttempts(world, cloudKey);
  const keys = new Set([...before.values(), ...after.values()].map(({ key }) => key));
  return { instances, unclaimed: instances.flatMap(({ id, key }) => (keys.has(key) ? [] : [id])).sort() };
}

/**
 * A lost reply can leave two instances with one Machine's key. The one whose agent joined stays, and it is known by
 * the addresses that the agent reports. Until then both stay; if the attempt fails, both go.
 */
export async function destroySurplus(
  world: World,
  cloudKey: string,
  session: CloudSession,
  instances: Instance[],
): Promise<void> {
  const byKey = Map.groupBy(instances, ({ key }) => key);
  for (const [machine, { key, instance: recorded }] of claimedAttempts(world, cloudKey)) {
    const twins = byKey.get(key) ?? [];
    if (twins.length < 2 || !recorded || situationOf(world, machine).paused) continue;
    const reported = world.links.view({ machine, instanceKey: key }).report?.addresses ?? [];
    const [keeper, ...rivals] = twins.filter(({ addresses }) => addresses.some((each) => reported.includes(each)));
    if (!keeper || rivals.length > 0) continue;
    await world.resources.machineRecords.update(machine, (record) => {
      const attempt = joinedAttempt(record);
      return attempt?.key === key
        ? { ...record, attempt: { ...attempt, instance: { ...recorded, id: keeper.id } } }
        : undefined;
    });
    for (const twin of twins.filter((each) => each !== keeper)) await session.destroy(twin);
    world.wake('cloud', cloudKey, { afterMs: session.timing.eagerPollMs });
  }
}
