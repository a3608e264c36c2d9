import * as z from 'zod';
import type { Space } from '../../api/cloud.js';
import { DEFAULT_ARCH } from '../../api/clouds/images.js';
import type { MaasSettings } from '../../api/clouds/maas.js';
import { splitExclusions, toBytes } from '../../api/constraints.js';
import { invalid } from '../error.js';
import type { Candidate, Needs, Provider } from '../provider.js';
import { cached } from '../shared/cache.js';
import { chooseZones } from '../shared/choice.js';
import type { Fields, MaasApi } from './api.js';

const UBUNTU_IMAGES: Record<string, string> = {
  'ubuntu@20.04': 'ubuntu/focal',
  'ubuntu@22.04': 'ubuntu/jammy',
  'ubuntu@24.04': 'ubuntu/noble',
  'ubuntu@26.04': 'ubuntu/resolute',
};

const Zones = z.array(z.object({ name: z.string() }));
const BootResources = z.array(z.object({ name: z.string(), architecture: z.string() }));

/** MAAS picks the smallest machine that fits, so a candidate is a zone and the fields to allocate with. */
export function planner(api: MaasApi, { pool, images }: MaasSettings): Provider['plan'] {
  const zones = cached((signal) => api.get(Zones, 'zones/', {}, signal));
  const resources = cached((signal) => api.get(BootResources, 'boot-resources/', {}, signal));

  /** Otherwise a machine would be allocated, refused its image and released, on every try. */
  async function imageFor(base: string, arch: string, signal: AbortSignal): Promise<string> {
    const image = images?.[base] ?? UBUNTU_IMAGES[base];
    if (image === undefined) throw invalid(`no image is known for the base ${base}; name one in maas.images`);
    const isSynced = (await resources(signal)).some(
      ({ name, architecture }) => [name, `custom/${name}`].includes(image) && architecture.startsWith(`${arch}/`),
    );
    if (isSynced) return image;
    throw invalid(`MAAS has no image ${image} for ${arch}; sync it, or name another for ${base} in maas.images`);
  }

  return async (needs, signal): Promise<Candidate[]> => {
    const { base, constraints } = needs;
    const allocate = JSON.stringify({ ...allocationOf(needs), pool });
    const image = base === undefined ? '' : await imageFor(base, constraints.arch ?? DEFAULT_ARCH, signal);
    const names = (await zones(signal)).map(({ name }) => name);
    return chooseZones(names, constraints).map((zone) => ({ zone, settings: { allocate, image } }));
  };
}

function allocationOf({ constraints, spaces, excludedSpaces }: Needs): Fields {
  const { arch = DEFAULT_ARCH, cores, memory, rootDisk, instanceType } = constraints;
  if (instanceType) throw invalid(`instance type "${instanceType}" not found: MAAS has no types; use tags`);
  const tags = splitExclusions(constraints.tags);
  // Values of one key are alternatives, and each label must be met.
  const interfaces = spaces.map((space, index) => {
    const choices = space.subnets.map((cidr) => `subnet_cidr=${cidr}`).join(',');
    return `space${index}:${choices || `space=${nameInMaas(space)}`}`;
  });
  return {
    arch,
    cpu_count: cores?.toString(),
    mem: memory && String(Math.ceil(toBytes(memory) / 2 ** 20)),
    storage: rootDisk && `root:${Math.ceil(toBytes(rootDisk) / 1e6) / 1000}`,
    tags: tags.wanted,
    not_tags: tags.excluded,
    interfaces: interfaces.join(';') || undefined,
    not_subnets: excludedSpaces.flatMap((space) =>
      space.subnets.length > 0 ? space.subnets.map((cidr) => `cidr:${cidr}`) : [`space:${nameInMaas(space)}`],
    ),
  };
}

/** A space that lists no subnets stands for MAAS's own of that name. */
function nameInMaas({ name }: Space): string {
  if (/^[\w-]+$/.test(name)) return name;
  throw invalid(`"${name}" cannot name a space of MAAS; list its subnets in the Cloud`);
}
