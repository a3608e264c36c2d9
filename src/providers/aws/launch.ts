import { createHash } from 'node:crypto';
import type { _InstanceType, RunInstancesCommandInput } from '@aws-sdk/client-ec2';
import type { Launch } from '../provider.js';
import { launchTags } from '../shared/ownership.js';
import type { AwsContext } from './clients.js';
import { HARDWARE_TAG } from './instances.js';
import type { Recipe } from './plan.js';
import { toTagList } from './queries.js';

/** The one call that makes an instance with its disks and network interface, all tagged, and all ending with it. */
export function runRequest(
  context: AwsContext,
  launch: Launch,
  recipe: Recipe,
  group: string,
): RunInstancesCommandInput {
  const { publicAddresses, instanceProfile, tags } = context.settings;
  const Tags = toTagList({
    ...tags,
    ...launchTags(context, launch),
    Name: `${context.owner.namespace}/${launch.machine}`,
    [HARDWARE_TAG]: [recipe.type, recipe.cores, recipe.memoryMib, recipe.rootDiskGib].join(' '),
  });
  const disk = { DeleteOnTermination: true, Encrypted: true };
  return {
    // EC2 keeps a token for each zone, and refuses it with another type, so each candidate has its own.
    ClientToken: `${launch.key}-${createHash('sha256').update(`${recipe.subnet} ${recipe.type}`).digest('hex').slice(0, 16)}`,
    MinCount: 1,
    MaxCount: 1,
    ImageId: recipe.image,
    InstanceType: recipe.type as _InstanceType,
    Placement: { AvailabilityZone: launch.candidate.zone },
    NetworkInterfaces: [
      {
        DeviceIndex: 0,
        SubnetId: recipe.subnet,
        Groups: [group],
        AssociatePublicIpAddress: publicAddresses,
        DeleteOnTermination: true,
      },
    ],
    BlockDeviceMappings: [
      { DeviceName: recipe.rootDevice, Ebs: { ...disk, VolumeType: 'gp3', VolumeSize: Number(recipe.rootDiskGib) } },
      ...recipe.otherDevices.split(' ').flatMap((DeviceName) => (DeviceName ? [{ DeviceName, Ebs: disk }] : [])),
    ],
    // One hop keeps the user data and the instance's role from its containers.
    MetadataOptions: { HttpEndpoint: 'enabled', HttpTokens: 'required', HttpPutResponseHopLimit: 1 },
    IamInstanceProfile: instanceProfile === undefined ? undefined : { Name: instanceProfile },
    UserData: Buffer.from(launch.userData).toString('base64'),
    TagSpecifications: (['instance', 'volume', 'network-interface'] as const).map((ResourceType) => ({
      ResourceType,
      Tags,
    })),
  };
}
