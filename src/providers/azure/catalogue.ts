import * as z from 'zod';
import type { AzureSettings } from '../../api/clouds/azure.js';
import { toBytes } from '../../api/constraints.js';
import { invalid } from '../error.js';
import type { Candidate, Needs } from '../provider.js';
import { cached } from '../shared/cache.js';
import { choose, type InstanceType, type Subnet } from '../shared/choice.js';
import type { Arm } from './arm.js';
import { imageFor } from './images.js';

const GIB = 2 ** 30;
/** The images' own size. Azure cannot shrink a disk. */
const MIN_DISK_GIB = 30;
/** The list of sizes is several megabytes. */
const SIZES_TTL_MS = 3_600_000;
/** Burstable, general, memory and compute sizes: no GPU, confidential or constrained ones. */
const ORDINARY_SIZE = /^Standard_([BDEF])\d+[a-z]*_v(\d+)$/;
/** Azure keeps these for its own services. */
const RESERVED_SUBNET = /^(Gateway|AzureBastion|AzureFirewall(Management)?|RouteServer)Subnet$/;

const Zones = z.object({ zones: z.array(z.string()).default([]) });
const Sku = z.object({
  resourceType: z.string(),
  name: z.string(),
  locationInfo: z.array(Zones).default([]),
  capabilities: z.array(z.object({ name: z.string(), value: z.string() })).default([]),
  restrictions: z.array(z.object({ type: z.string(), restrictionInfo: Zones.prefault({}) })).default([]),
});

const VirtualNetwork = z.object({
  location: z.string(),
  properties: z.object({
    subnets: z.array(
      z.object({
        id: z.string(),
        name: z.string(),
        properties: z.object({
          addressPrefix: z.string().optional(),
          addressPrefixes: z.array(z.string()).default([]),
          delegations: z.array(z.unknown()).default([]),
        }),
      }),
    ),
  }),
});

/** What `plan` fixes for `ensure`. */
export const Recipe = z.object({
  size: z.string(),
  image: z.string(),
  subnet: z.string(),
  diskGib: z.coerce.number().optional(),
});
export type Recipe = z.infer<typeof Recipe>;

/** What the region offers this subscription. */
export class Catalogue {
  readonly sizes = cached((signal) => this.#loadSizes(signal), { ttlMs: SIZES_TTL_MS });
  readonly #subnets = cached((signal) => this.#loadSubnets(signal));

  constructor(
    private readonly arm: Arm,
    private readonly settings: AzureSettings,
  ) {}

  async plan(needs: Needs, signal: AbortSignal): Promise<Candidate[]> {
    const [types, subnets] = [await this.sizes(signal), await this.#subnets(signal)];
    const zones = [...new Set(types.flatMap((type) => type.zones ?? []))].sort();
    const { rootDisk } = needs.constraints;
    const disk = rootDisk && { diskGib: String(Math.max(MIN_DISK_GIB, Math.ceil(toBytes(rootDisk) / GIB))) };
    return choose({ types, zones, subnets }, needs).map(({ zone, type, subnet }) => {
      const image = imageFor(this.settings.images, needs.base, type.arch);
      return { zone, settings: { size: type.name, image, subnet: subnet?.id ?? '', ...disk } };
    });
  }

  async #loadSizes(signal: AbortSignal): Promise<InstanceType[]> {
    const { location, diskType } = this.settings;
    const path = this.arm.subscriptionPath('skus', { $filter: `location eq '${location}'` });
    const skus = (await this.arm.list(path, Sku, signal)).filter((sku) => sku.resourceType === 'virtualMachines');
    const usable = skus.filter(({ restrictions }) => !restrictions.some(({ type }) => type === 'Location'));
    if (usable.length > 0) return usable.map((sku) => sizeOf(sku, diskType));
    throw invalid(`Azure offers this subscription no VM size in the location "${location}"`);
  }

  async #loadSubnets(signal: AbortSignal): Promise<Subnet[]> {
    const { virtualNetwork, location } = this.settings;
    const network = await this.arm.get(this.arm.path('virtualNetworks', virtualNetwork), VirtualNetwork, signal);
    if (network.location !== location)
      throw invalid(`the virtual network is in ${network.location}, but the Cloud's location is ${location}`);
    return network.properties.subnets.flatMap(({ id, name, properties }) => {
      const cidr = [properties.addressPrefix, ...properties.addressPrefixes].find((each) => each?.includes('.'));
      return cidr && properties.delegations.length === 0 && !RESERVED_SUBNET.test(name) ? [{ id, cidr }] : [];
    });
  }
}

function sizeOf(
  { name, locationInfo, capabilities, restrictions }: z.infer<typeof Sku>,
  diskType: string,
): InstanceType {
  const has = Object.fromEntries(capabilities.map((each) => [each.name, each.value]));
  const barred = restrictions.flatMap(({ restrictionInfo }) => restrictionInfo.zones);
  const [, family, version] = ORDINARY_SIZE.exec(name) ?? [];
  const takesDisk = !diskType.startsWith('Premium') || has.PremiumIO === 'True';
  return {
    name,
    cores: Number(has.vCPUsAvailable ?? has.vCPUs ?? 0),
    memoryBytes: Math.round(Number(has.MemoryGB ?? 0) * GIB),
    arch: has.CpuArchitectureType === 'Arm64' ? 'arm64' : 'amd64',
    zones: locationInfo.flatMap(({ zones }) => zones).filter((zone) => !barred.includes(zone)),
    onlyByName: !family || !takesDisk || !has.HyperVGenerations?.includes('V2'),
    // Steady before burstable, then the newest.
    rank: (family === 'B' ? 100 : 0) - Number(version ?? 0),
  };
}
