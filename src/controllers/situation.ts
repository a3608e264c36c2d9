import type { Machine } from '../api/machine.js';
import { isSet, labels } from '../api/names.js';
import { isDeleting, keyOf, splitKey } from '../kube/objects.js';
import { cloudKeyOf, hostKeyOf } from './container/host.js';
import type { Standing } from './records/records.js';
import type { MachineRecord } from './records/schemas.js';
import type { World } from './world.js';

/** Where one Machine stands right now, from the caches alone. Take a new one after anything that waited. */
export interface Situation {
  key: string;
  namespace: string;
  name: string;
  machine: Machine | undefined;
  standing: Standing;
  /** Only a record that may be acted on. */
  record: MachineRecord | undefined;
  leaving: boolean;
  paused: boolean;
  keepInstance: boolean;
  /** The Cloud that its instance is in, or would go to. For a container, that is its host's LXD. */
  cloudKey: string;
  /** The Cloud whose settings apply. For a container, that is its host's. */
  homeCloudKey: string;
  /** Set for a container. */
  hostKey: string | undefined;
}

export function situationOf({ resources }: World, key: string): Situation {
  const { namespace, name } = splitKey(key);
  const machine = resources.machines.get(key);
  const standing = resources.machineRecords.standing(key, machine);
  const record = standing === 'orphaned' ? undefined : resources.machineRecords.get(key);
  const madeBy =
    labels.madeFor in (machine?.metadata.labels ?? {}) ? machine?.metadata.labels[labels.application] : undefined;
  const cloudKey = cloudKeyOf(key, machine, record);
  const hostKey = hostKeyOf(cloudKey);
  const host = hostKey === undefined ? undefined : resources.machines.get(hostKey);
  const isKept =
    standing === 'condemned'
      ? record?.keepInstance === true || (isDeleting(machine) && isSet(machine, 'keepInstance'))
      : isSet(machine, 'keepInstance');
  const owners = [machine, host, resources.applications.get(keyOf({ namespace, name: madeBy ?? '' }))];
  return {
    key,
    namespace,
    name,
    machine,
    standing,
    record,
    leaving: resources.isMachineLeaving(key),
    paused: resources.model(namespace).paused || owners.some((owner) => isSet(owner, 'paused')),
    keepInstance: isKept || (isDeleting(host) && isSet(host, 'keepInstance')),
    cloudKey,
    homeCloudKey: hostKey === undefined ? cloudKey : cloudKeyOf(hostKey, host, resources.machineRecords.get(hostKey)),
    hostKey,
  };
}

/** No instance is made or destroyed for it. */
export function isInstancePaused({ resources }: World, { paused, homeCloudKey }: Situation): boolean {
  return paused || isSet(resources.clouds.get(homeCloudKey), 'paused');
}

/** A live agent is better evidence of its instance than anything that the cloud says. */
export function isConnected({ links }: World, machine: string, instanceKey: string): boolean {
  return links.view({ machine, instanceKey }).presence === 'connected';
}
