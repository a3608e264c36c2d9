import * as z from 'zod';
import { DEFAULT_ARCH, DEFAULT_BASE } from '../../api/clouds/images.js';
import type { OpenStackSettings } from '../../api/clouds/openstack.js';
import { toBytes } from '../../api/constraints.js';
import { invalid } from '../error.js';
import type { Candidate, Needs } from '../provider.js';
import { cached } from '../shared/cache.js';
import { choose, type InstanceType } from '../shared/choice.js';
import { parseReply } from '../shared/http.js';
import { type Api, isUuid } from './api.js';
import { findImage, type Image } from './images.js';

export const MIB = 2 ** 20;
export const GIB = 2 ** 30;
const DEFAULT_VOLUME_GIB = 20;
/** What an ordinary Ubuntu or Debian needs, whatever its image claims. */
const MIN_DISK_GIB = 8;
/** GPUs, other devices and bare metal. */
const SPECIAL_HARDWARE = /^(pci_passthrough:|accel:|resources\w*:([VP]GPU|CUSTOM_))/;

const Flavor = z.object({
  id: z.string(),
  name: z.string(),
  vcpus: z.number(),
  ram: z.number(),
  disk: z.number(),
  extra_specs: z.record(z.string(), z.unknown()).default({}),
});
type Flavor = z.infer<typeof Flavor>;

const Zones = z.object({
  availabilityZoneInfo: z.array(z.object({ zoneName: z.string(), zoneState: z.object({ available: z.boolean() }) })),
});
const Subnet = z.object({ id: z.string(), cidr: z.string(), ip_version: z.number() });

/** What `plan` fixes for `ensure`. */
export const Recipe = z.object({
  flavor: z.string(),
  image: z.string(),
  arch: z.string(),
  network: z.string(),
  subnet: z.string(),
  externalNetwork: z.string().optional(),
  volumeGib: z.coerce.number().optional(),
});
export type Recipe = z.infer<typeof Recipe>;

export function planner(
  api: Api,
  settings: OpenStackSettings,
): (needs: Needs, signal: AbortSignal) => Promise<Candidate[]> {
  const flavors = cached((signal) => api.list('compute', '/flavors/detail', {}, Flavor, signal));
  const zones = cached((signal) => loadZones(api, signal));
  const networks = cached((signal, name) => findNetwork(api, name, signal));
  const subnets = cached((signal, network) => api.list('network', '/subnets', { network_id: network }, Subnet, signal));
  const images = cached((signal, key) => {
    const [base = '', arch = ''] = key.split(' ');
    return findImage(api, settings.images ?? [], base, arch, signal);
  });

  return async (needs, signal) => {
    const { arch = DEFAULT_ARCH, rootDisk } = needs.constraints;
    const image = await images(signal, `${needs.base ?? DEFAULT_BASE} ${arch}`);
    const network = await networks(signal, settings.network);
    const external = settings.externalNetwork && { externalNetwork: await networks(signal, settings.externalNetwork) };
    const wantedGib = rootDisk ? Math.ceil(toBytes(rootDisk) / GIB) : DEFAULT_VOLUME_GIB;
    const volume = { volumeGib: String(Math.max(wantedGib, diskGibFor(image))) };
    const catalogue = {
      types: (await flavors(signal)).map((flavor) => typeOf(flavor, image, settings)),
      zones: await zones(signal),
      subnets: (await subnets(signal, network)).toSorted((a, b) => a.ip_version - b.ip_version),
    };
    return choose(catalogue, needs).map(({ zone, type, subnet }) => ({
      zone,
      settings: {
        ...{ flavor: type.id, image: image.id, arch, network, subnet: subnet?.id ?? '' },
        ...external,
        ...(type.rootDiskBytes === undefined && volume),
      },
    }));
  };
}

function typeOf(flavor: Flavor, image: Image, { rootVolume }: OpenStackSettings): InstanceType & { id: string } {
  const hasDisk = flavor.disk > 0 && !rootVolume;
  const isTooSmall = flavor.ram < (image.min_ram ?? 0) || (hasDisk && flavor.disk < diskGibFor(image));
  return {
    id: flavor.id,
    name: flavor.name,
    cores: flavor.vcpus,
    memoryBytes: flavor.ram * MIB,
    rootDiskBytes: hasDisk ? flavor.disk * GIB : undefined,
    onlyByName: isTooSmall || Object.keys(flavor.extra_specs).some((name) => SPECIAL_HARDWARE.test(name)),
  };
}

function diskGibFor(image: Image): number {
  return Math.max(MIN_DISK_GIB, image.min_disk ?? 0, Math.ceil((image.virtual_size ?? 0) / GIB));
}

async function loadZones(api: Api, signal: AbortSignal): Promise<string[]> {
  const reply = await api.call('compute', { method: 'GET', path: '/os-availability-zone' }, signal);
  return parseReply(Zones, reply).availabilityZoneInfo.flatMap(({ zoneName, zoneState }) =>
    zoneState.available ? [zoneName] : [],
  );
}

async function findNetwork(api: Api, name: string, signal: AbortSignal): Promise<string> {
  const query: Record<string, string> = isUuid(name) ? { id: name } : { name };
  const [network, other] = await api.list('network', '/networks', query, z.object({ id: z.string() }), signal);
  if (network && !other) return network.id;
  throw invalid(network ? `several networks are called "${name}"; give the id` : `network "${name}" not found`);
}
