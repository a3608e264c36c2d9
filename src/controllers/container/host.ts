import type { Machine } from '../../api/machine.js';
import { keyOf, splitKey } from '../../kube/objects.js';
import type { MachineRecord } from '../records/schemas.js';

/** To the provisioning core, a host's LXD is a Cloud. Its name has this prefix, which that of no object can. */
const PREFIX = 'lxd:';

/** The Cloud that a Machine's next instance would come from. */
export function cloudNameOf({ spec }: Pick<Machine, 'spec'>): string | undefined {
  return spec?.hostRef ? PREFIX + spec.hostRef.name : spec?.cloudRef.name;
}

/** The key of the Cloud that holds the containers of a Machine. */
export function lxdKeyOf(hostKey: string): string {
  const { namespace, name } = splitKey(hostKey);
  return keyOf({ namespace, name: PREFIX + name });
}

/** The key of the host, if `cloudKey` stands for the LXD of one. */
export function hostKeyOf(cloudKey: string): string | undefined {
  const { namespace, name } = splitKey(cloudKey);
  return name.startsWith(PREFIX) ? keyOf({ namespace, name: name.slice(PREFIX.length) }) : undefined;
}

/** The key of the Cloud that a Machine's instance is in, or would go to. */
export function cloudKeyOf(key: string, machine: Machine | undefined, record: MachineRecord | undefined): string {
  return keyOf({ ...splitKey(key), name: record?.attempt?.cloud ?? (machine && cloudNameOf(machine)) ?? '' });
}
