import * as z from 'zod';

const HOST_KEY = /^(ssh-ed25519|ecdsa-sha2-nistp(256|384|521)|ssh-rsa) [A-Za-z0-9+/]+={0,2}( [^\n]*)?\s*$/;

export const SshHost = z.object({
  address: z
    .string()
    .max(253)
    .regex(/^[A-Za-z0-9:][A-Za-z0-9.:_-]*$/)
    .describe('A host name or an IP address, with no user and no port.'),
  port: z.int().min(1).max(65_535).default(22).describe('The port of sshd.'),
  user: z.string().min(1).max(64).default('ubuntu').describe('root, or a user who may run sudo with no password.'),
  hostKey: z
    .string()
    .max(2048)
    .regex(HOST_KEY)
    .describe("The host's public key, as in /etc/ssh/ssh_host_ed25519_key.pub. Any other is refused."),
  zone: z.string().min(1).max(255).describe('The zone that the host is in, for constraints and spreading.').optional(),
  tags: z
    .array(z.string().min(1).max(255).describe('One tag.'))
    .max(64)
    .describe('For the tags constraint.')
    .optional(),
});
export type SshHost = z.infer<typeof SshHost>;

export const SshSettings = z.object({
  hosts: z
    .array(SshHost.describe('One host. It holds one Machine at a time.'))
    .max(500)
    .meta({
      description: 'The hosts that Machines may claim.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['address', 'port'],
    }),
});
export type SshSettings = z.infer<typeof SshSettings>;

export const sshField = SshSettings.describe(
  'Existing hosts, reached over SSH. The credentials Secret has ssh-privatekey.',
).optional();

/** A host's id as an instance. */
export function hostId({ address, port }: Pick<SshHost, 'address' | 'port'>): string {
  if (port === 22) return address;
  return `${address.includes(':') ? `[${address}]` : address}:${port}`;
}
