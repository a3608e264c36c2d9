import ipaddr from 'ipaddr.js';
import type { Space } from '../../api/cloud.js';
import type { SshHost } from '../../api/clouds/ssh.js';
import { splitExclusions, toBytes, toQuantity } from '../../api/constraints.js';
import type { Hardware } from '../../api/machine.js';
import { isInSpace } from '../shared/choice.js';
import type { Needs } from '../provider.js';
import type { Report } from './scripts.js';

export function hardwareOf({ arch, cores, memoryKiB, diskKiB }: Report): Hardware {
  return { arch, cores, memory: toQuantity(memoryKiB * 1024), rootDisk: toQuantity(diskKiB * 1024) };
}

/** Why the Cloud's own words rule the host out, if they do. */
export function listedMisfit({ zone, tags = [] }: SshHost, { constraints }: Needs): string | undefined {
  const { zones = [] } = constraints;
  const { wanted, excluded } = splitExclusions(constraints.tags);
  const [missing, unwanted] = [wanted.find((tag) => !tags.includes(tag)), excluded.find((tag) => tags.includes(tag))];
  if (zones.length > 0 && !zones.includes(zone ?? '')) return `it is not in the zone ${zones.join(' or ')}`;
  if (missing !== undefined) return `it lacks the tag "${missing}"`;
  return unwanted === undefined ? undefined : `it has the tag "${unwanted}"`;
}

/** Why what the host says of itself rules it out, if it does. */
export function reportedMisfit(
  report: Report,
  { constraints, base, spaces, excludedSpaces }: Needs,
): string | undefined {
  const { arch, cores = 0, memory, rootDisk } = constraints;
  const has = hardwareOf(report);
  const isIn = (space: Space): boolean =>
    report.addresses.some((address) => isInSpace({ cidr: cidrOf(address) }, space));
  const [missing, unwanted] = [spaces.find((space) => !isIn(space)), excludedSpaces.find(isIn)];
  if (!report.systemd) return 'it does not run systemd';
  if (base && base !== report.base) return `it runs ${report.base}, not ${base}`;
  if (arch && arch !== has.arch) return `it is ${has.arch}, not ${arch}`;
  if (cores > report.cores) return `it has ${has.cores} of ${cores} cores`;
  if (memory && toBytes(memory) > report.memoryKiB * 1024) return `it has ${has.memory} of memory, not ${memory}`;
  if (rootDisk && toBytes(rootDisk) > report.diskKiB * 1024)
    return `its root disk has ${has.rootDisk}, not ${rootDisk}`;
  if (missing) return `it has no address in the space "${missing.name}"`;
  return unwanted && `it has an address in the space "${unwanted.name}"`;
}

/** Why it is not free, if it is not. Another model's name is not this one's business. */
export function occupantOf({ marker, agent }: Report): string | undefined {
  if (marker) return 'a Machine has claimed it';
  return agent ? `it already has an agent, in ${agent}` : undefined;
}

/** The smallest first. Hosts of one make differ by a few pages, which should not upset the order of the list. */
export function bySize(a: Report, b: Report): number {
  const gibibytes = ({ memoryKiB }: Report): number => Math.round(memoryKiB / 2 ** 20);
  return gibibytes(a) - gibibytes(b) || a.cores - b.cores;
}

function cidrOf(address: string): string {
  return `${address}/${ipaddr.IPv4.isValid(address) ? 32 : 128}`;
}
