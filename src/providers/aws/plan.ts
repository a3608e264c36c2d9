import type { EC2, InstanceTypeInfo } from '@aws-sdk/client-ec2';
import * as z from 'zod';
import type { AwsSettings } from '../../api/clouds/aws.js';
import { DEFAULT_BASE } from '../../api/clouds/images.js';
import { toBytes } from '../../api/constraints.js';
import { invalid } from '../error.js';
import type { Provider } from '../provider.js';
import { cached } from '../shared/cache.js';
import { choose, type InstanceType, type Subnet } from '../shared/choice.js';
import { ignoring } from './errors.js';
import { ARCHITECTURES, findImage } from './images.js';
import { allPages, chunks, filters, MAX_FILTER_VALUES } from './queries.js';

const DEFAULT_ROOT_DISK = '16Gi';
/** What constraints choose from, the preferred first. The whole catalogue is ten pages, mostly of special hardware. */
const FAMILIES = [
  't3',
  't3a',
  't4g',
  ...['6i', '7i', '5', '6g', '7g'].flatMap((kind) => [`m${kind}`, `c${kind}`, `r${kind}`]),
];

/** A candidate's settings. They are frozen for the attempt, as EC2 refuses a client token with other parameters. */
export const Recipe = z.object({
  type: z.string(),
  cores: z.string(),
  memoryMib: z.string(),
  vpc: z.string(),
  subnet: z.string(),
  image: z.string(),
  rootDevice: z.string(),
  rootDiskGib: z.string(),
  /** The image's other EBS devices, with spaces between them. */
  otherDevices: z.string(),
});
export type Recipe = z.infer<typeof Recipe>;

interface Network {
  vpc: string;
  subnets: (Subnet & { zone: string })[];
}

export function planner(ec2: EC2, settings: AwsSettings): Provider['plan'] {
  const network = cached((signal) => readNetwork(ec2, settings, signal));
  const types = cached((signal, name) => readTypes(ec2, name ? [name] : FAMILIES.map((each) => `${each}.*`), signal));
  const images = cached((signal, key) => {
    const [base = '', arch = ''] = key.split(' ');
    return findImage(ec2, settings, { base, arch }, signal);
  });

  return async (needs, signal) => {
    const { constraints, base = DEFAULT_BASE } = needs;
    const { vpc, subnets } = await network(signal);
    // A Local or Wavelength Zone is far from the rest, so it is used only if something names it.
    const isWanted = (zone: string): boolean =>
      zone.slice(0, -1) === settings.region || Boolean(settings.subnetIds ?? constraints.zones?.includes(zone));
    const zones = [...new Set(subnets.map(({ zone }) => zone))].filter(isWanted).sort();
    const choices = choose({ types: await types(signal, constraints.instanceType), zones, subnets }, needs);

    const image = await images(signal, `${base} ${choices[0]?.type.arch}`);
    const disks = image.BlockDeviceMappings?.filter(({ Ebs }) => Ebs) ?? [];
    const root = disks.find(({ DeviceName }) => DeviceName === image.RootDeviceName);
    const wantedGib = Math.ceil(toBytes(constraints.rootDisk ?? DEFAULT_ROOT_DISK) / 2 ** 30);
    return choices.map(({ zone, type, subnet }) => ({
      zone,
      settings: {
        type: type.name,
        cores: String(type.cores),
        memoryMib: String(type.memoryBytes / 2 ** 20),
        vpc,
        subnet: subnet?.id ?? '',
        image: image.ImageId ?? '',
        rootDevice: image.RootDeviceName ?? '',
        rootDiskGib: String(Math.max(wantedGib, root?.Ebs?.VolumeSize ?? 1)),
        otherDevices: disks.flatMap((disk) => (disk === root ? [] : [disk.DeviceName])).join(' '),
      } satisfies Recipe,
    }));
  };
}

async function readNetwork(ec2: EC2, settings: AwsSettings, abortSignal: AbortSignal): Promise<Network> {
  const { region, vpcId, subnetIds } = settings;
  const query = vpcId ? { VpcIds: [vpcId] } : { Filters: filters({ 'is-default': 'true' }) };
  const vpc = (await ec2.describeVpcs(query, { abortSignal }).catch(ignoring('InvalidVpcID.NotFound')))?.Vpcs?.[0]
    ?.VpcId;
  if (vpc === undefined)
    throw invalid(`${region} has no ${vpcId ? `VPC ${vpcId}` : 'default VPC'}; set aws.vpcId to one`);

  const all = await allPages('Subnets', (NextToken) =>
    ec2.describeSubnets({ Filters: filters({ 'vpc-id': vpc }), NextToken }, { abortSignal }),
  );
  const missing = subnetIds?.find((id) => !all.some(({ SubnetId }) => SubnetId === id));
  if (missing) throw invalid(`${missing} in aws.subnetIds is not in ${vpc}; is aws.vpcId right?`);
  const subnets = all
    .filter(({ SubnetId = '', CidrBlock }) => CidrBlock && (subnetIds?.includes(SubnetId) ?? true))
    .sort((a, b) => (b.AvailableIpAddressCount ?? 0) - (a.AvailableIpAddressCount ?? 0))
    .map(({ SubnetId = '', CidrBlock = '', AvailabilityZone = '' }) => ({
      id: SubnetId,
      cidr: CidrBlock,
      zone: AvailabilityZone,
    }));
  return { vpc, subnets };
}

async function readTypes(ec2: EC2, patterns: string[], abortSignal: AbortSignal): Promise<InstanceType[]> {
  const Filters = filters({ 'instance-type': patterns });
  const infos = await allPages('InstanceTypes', (NextToken) =>
    ec2.describeInstanceTypes({ Filters, MaxResults: 100, NextToken }, { abortSignal }),
  );
  const types = infos.map(toInstanceType);
  for (const some of chunks(types, MAX_FILTER_VALUES)) {
    const Filters = filters({ 'instance-type': some.map(({ name }) => name) });
    const offerings = await allPages('InstanceTypeOfferings', (NextToken) =>
      ec2.describeInstanceTypeOfferings(
        { LocationType: 'availability-zone', Filters, MaxResults: 1000, NextToken },
        { abortSignal },
      ),
    );
    for (const type of some)
      type.zones = offerings.flatMap(({ InstanceType, Location = '' }) =>
        InstanceType === type.name ? [Location] : [],
      );
  }
  return types;
}

function toInstanceType({
  InstanceType,
  VCpuInfo,
  MemoryInfo,
  ProcessorInfo,
  BareMetal,
}: InstanceTypeInfo): InstanceType {
  const name = InstanceType ?? '';
  const architectures = ProcessorInfo?.SupportedArchitectures ?? [];
  return {
    name,
    cores: VCpuInfo?.DefaultVCpus ?? 0,
    memoryBytes: (MemoryInfo?.SizeInMiB ?? 0) * 2 ** 20,
    arch: architectures.map((each) => ARCHITECTURES[each]).find(Boolean) ?? architectures[0],
    onlyByName: BareMetal,
    rank: FAMILIES.indexOf(name.split('.')[0] ?? ''),
  };
}
