import type { MachineIdentity } from '../records/model-ids.js';
import type { Situation } from '../situation.js';
import type { World } from '../world.js';

/** An id such as `0/lxd/1`. None until the host has its own. The host's record counts, so none is given twice. */
export async function nextContainer(
  { resources }: World,
  { hostKey = '' }: Situation,
): Promise<MachineIdentity | undefined> {
  const host = resources.machines.get(hostKey);
  if (!host?.spec || host.spec.hostRef || resources.machineRecords.standing(hostKey, host) !== 'owned')
    return undefined;
  let identity: MachineIdentity | undefined;
  await resources.machineRecords.update(hostKey, (record) => {
    const { machineId, modelUuid, nextContainer: number = 0 } = record;
    identity = { machineId: `${machineId}/lxd/${number}`, modelUuid };
    return { ...record, nextContainer: number + 1 };
  });
  return identity;
}
