import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import type { AzureSettings } from '../../api/clouds/azure.js';
import type { ProviderContext } from '../factory.js';
import type { Launch } from '../provider.js';
import { keyedName, launchTags } from '../shared/ownership.js';
import type { Arm } from './arm.js';
import type { Recipe } from './catalogue.js';
import { imageReference } from './images.js';

const ADMIN = 'ubuntu';

let unusableKey: Promise<string> | undefined;

/** Azure insists on a password or a key. The private half of this one is dropped; the agent adds people's keys. */
function loginKey(): Promise<string> {
  const generate = promisify((done: (error: Error | null, keys: { public: string }) => void) =>
    ssh2.utils.generateKeyPair('rsa', { bits: 2048 }, done),
  );
  return (unusableKey ??= generate().then((keys) => keys.public));
}

/** The body of the PUT that makes a VM. Its NIC must exist. */
export async function machineBody(
  arm: Arm,
  context: ProviderContext<AzureSettings>,
  launch: Launch,
  { size, image, diskGib }: Recipe,
): Promise<object> {
  const { location, diskType } = context.settings;
  const { zone } = launch.candidate;
  const name = keyedName(launch.key);
  const publicKeys = [{ path: `/home/${ADMIN}/.ssh/authorized_keys`, keyData: await loginKey() }];
  return {
    location,
    zones: zone === undefined ? undefined : [zone],
    tags: launchTags(context, launch),
    properties: {
      hardwareProfile: { vmSize: size },
      storageProfile: {
        imageReference: imageReference(image),
        osDisk: {
          name,
          createOption: 'FromImage',
          deleteOption: 'Delete',
          diskSizeGB: diskGib,
          managedDisk: { storageAccountType: diskType },
        },
      },
      osProfile: {
        computerName: name,
        adminUsername: ADMIN,
        customData: Buffer.from(launch.userData).toString('base64'),
        linuxConfiguration: { disablePasswordAuthentication: true, ssh: { publicKeys } },
      },
      networkProfile: {
        networkInterfaces: [{ id: arm.id('networkInterfaces', name), properties: { deleteOption: 'Delete' } }],
      },
      diagnosticsProfile: { bootDiagnostics: { enabled: true } },
    },
  };
}
