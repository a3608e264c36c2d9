import * as z from 'zod';
import type { OpenStackSettings } from '../../api/clouds/openstack.js';
import { toQuantity } from '../../api/constraints.js';
import type { Hardware } from '../../api/machine.js';
import type { ProviderContext } from '../factory.js';
import type { Instance, Launch } from '../provider.js';
import { keyedName, launchTags, sharedName, TAGS } from '../shared/ownership.js';
import { GIB, MIB, type Recipe } from './catalogue.js';
import { isLackOfRoom } from './errors.js';

/** What Nova does not say of a server. */
const ARCH = 'billet-arch';
const VOLUME_GIB = 'billet-volume-gib';

const STOPPED = ['SHUTOFF', 'PAUSED', 'SUSPENDED', 'RESCUE', 'SHELVED', 'SHELVED_OFFLOADED'];
const RUNNING = ['ACTIVE', 'MIGRATING', 'PASSWORD', 'RESIZE', 'VERIFY_RESIZE', 'REVERT_RESIZE'];
const STARTING = ['BUILD', 'REBUILD', 'REBOOT', 'HARD_REBOOT'];

const Address = z.object({ addr: z.string(), version: z.number(), 'OS-EXT-IPS:type': z.string().optional() });

export const Server = z.object({
  id: z.string(),
  status: z.string(),
  /** Missing while its cell cannot be reached. */
  metadata: z.record(z.string(), z.string()).optional(),
  addresses: z.record(z.string(), z.array(Address)).default({}),
  flavor: z
    .object({ original_name: z.string(), vcpus: z.number(), ram: z.number(), disk: z.number() })
    .optional()
    .catch(undefined),
  fault: z.object({ message: z.string() }).optional(),
  'OS-EXT-AZ:availability_zone': z.string().nullish(),
});
export type Server = z.infer<typeof Server>;

export function serverBody(
  context: ProviderContext<OpenStackSettings>,
  launch: Launch,
  recipe: Recipe,
  port: string,
): object {
  const { image, volumeGib } = recipe;
  const volume = {
    boot_index: 0,
    uuid: image,
    source_type: 'image',
    destination_type: 'volume',
    volume_size: volumeGib,
    volume_type: context.settings.rootVolume?.type,
    delete_on_termination: true,
  };
  const server = {
    name: keyedName(launch.key),
    flavorRef: recipe.flavor,
    ...(volumeGib ? { block_device_mapping_v2: [volume] } : { imageRef: image }),
    availability_zone: launch.candidate.zone,
    networks: [{ port }],
    user_data: Buffer.from(launch.userData).toString('base64'),
    // Lists can be filtered by tags, which are too short for an owner's names.
    tags: [sharedName(context), keyedName(launch.key)],
    metadata: { ...launchTags(context, launch), [ARCH]: recipe.arch, [VOLUME_GIB]: volumeGib?.toString() },
  };
  return { server };
}

export function instanceOf(server: Server): Instance {
  const rank = (each: z.infer<typeof Address>): number => (each['OS-EXT-IPS:type'] === 'floating' ? 0 : each.version);
  return {
    id: server.id,
    key: server.metadata?.[TAGS.key] ?? '',
    ...stateOf(server),
    zone: server['OS-EXT-AZ:availability_zone'] || undefined,
    hardware: hardwareOf(server),
    addresses: Object.values(server.addresses)
      .flat()
      .sort((a, b) => rank(a) - rank(b))
      .map(({ addr }) => addr),
  };
}

function stateOf({ status, fault }: Server): Pick<Instance, 'state' | 'message'> {
  if (RUNNING.includes(status)) return { state: 'running', message: '' };
  if (STARTING.includes(status)) return { state: 'starting', message: '' };
  if (status === 'DELETED' || status === 'SOFT_DELETED') return { state: 'gone', message: fault?.message ?? '' };
  if (status !== 'ERROR')
    return { state: STOPPED.includes(status) ? 'stopped' : 'unknown', message: `the server is ${status}` };
  const message = fault?.message || 'the server is in ERROR, and Nova gives no fault';
  return { state: isLackOfRoom(message) ? 'no-capacity' : 'failed', message };
}

function hardwareOf({ flavor, metadata = {} }: Server): Hardware | undefined {
  if (!flavor) return undefined;
  return {
    arch: metadata[ARCH],
    cores: flavor.vcpus,
    memory: toQuantity(flavor.ram * MIB),
    rootDisk: toQuantity((Number(metadata[VOLUME_GIB]) || flavor.disk) * GIB),
    instanceType: flavor.original_name,
  };
}
