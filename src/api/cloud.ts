import * as z from 'zod';
import { awsField } from './clouds/aws.js';
import { azureField } from './clouds/azure.js';
import { lxdField, LxdRecipe } from './clouds/lxd.js';
import { maasField } from './clouds/maas.js';
import { openstackField } from './clouds/openstack.js';
import { sshField } from './clouds/ssh.js';
import { Constraints } from './constraints.js';
import { cidrList } from './expose.js';
import { reference } from './fields.js';
import { commonStatus, defineKind, exactlyOneOf, type Resource, withRules } from './resource.js';

const PROVIDERS = ['local', 'ssh', 'lxd', 'aws', 'azure', 'openstack', 'maas'] as const;
export type ProviderName = (typeof PROVIDERS)[number];

export const LocalSettings = z.object({
  maxInstances: z.int().min(0).default(20).describe('The most instances that this Cloud may hold.'),
  allowRemoteCharms: z
    .boolean()
    .default(false)
    .describe("Run charms that come from Charmhub or a URL. They run unconfined, as the operator's own user."),
});
export type LocalSettings = z.infer<typeof LocalSettings>;

const Space = z.object({
  name: z.string().min(1).max(63).describe('The name that constraints use.'),
  subnets: z
    .array(z.string().max(49).meta({ format: 'cidr', description: 'A subnet in CIDR notation.' }))
    .max(256)
    .default([])
    .describe('The subnets in this space.'),
});
export type Space = z.infer<typeof Space>;

/** One line, with no options before it. A line ending is allowed, since a key is often pasted with its own. */
export const AuthorizedKey = z
  .string()
  .max(4096)
  .regex(/^(ssh|ecdsa|sk)-[a-z0-9@.-]+ [A-Za-z0-9+/]+=*( [^\r\n]*)?\r?\n?$/)
  .describe('A public key, as in a .pub file: its type, the key, and perhaps a comment.');

export const CloudSpec = z
  .object({
    local: LocalSettings.describe("Instances are processes on the operator's host. For development.").optional(),
    ssh: sshField,
    lxd: lxdField,
    aws: awsField,
    azure: azureField,
    openstack: openstackField,
    maas: maasField,
    credentialsRef: reference('Secret').describe("The Secret with the cloud's credentials.").optional(),
    constraints: Constraints.describe("Defaults for new instances. A Machine's own come first, key by key.").optional(),
    bootScript: z
      .string()
      .max(8192)
      .describe('Runs on each new instance before the agent. If it fails, so does provisioning, with its stderr.')
      .optional(),
    authorizedKeys: z
      .array(AuthorizedKey)
      .max(64)
      .describe('Public SSH keys that may log in to every machine as ubuntu, with sudo. Not on local instances.')
      .optional(),
    containers: LxdRecipe.describe("How containers are made on this Cloud's machines.").optional(),
    joinTimeoutSeconds: z
      .int()
      .min(1)
      .max(86_400)
      .default(1800)
      .describe('How long an instance has to boot and for its agent to join.'),
    sshCidrs: cidrList("The networks that the cloud's firewall lets reach port 22. By default, none.").optional(),
    peerCidrs: cidrList(
      "The networks that the cloud's firewall lets reach every port. By default, the public addresses of the model's running machines in other Clouds.",
    ).optional(),
    spaces: z
      .array(Space.describe('A named set of subnets.'))
      .max(256)
      .meta({
        description: 'The network spaces that constraints may ask for.',
        'x-kubernetes-list-type': 'map',
        'x-kubernetes-list-map-keys': ['name'],
      })
      .optional(),
  })
  .meta(
    withRules('The provider, and how its instances boot.', exactlyOneOf(PROVIDERS), {
      rule: PROVIDERS.map((name) => `has(self.${name}) == has(oldSelf.${name})`).join(' && '),
      message: 'the provider of a Cloud cannot be changed',
    }),
  );
export type CloudSpec = z.infer<typeof CloudSpec>;

export const CloudStatus = z.object({
  ...commonStatus,
  provider: z.string().describe('The provider in use.').optional(),
  instances: z.int().describe("How many of this model's instances the cloud holds.").optional(),
  unclaimedInstances: z
    .array(z.string().describe("The cloud's id of the instance."))
    .describe('Up to 50 instances that no Machine claims. billet reports them, and never destroys them.')
    .optional(),
  credentialsSecret: z.string().describe("The Secret that billet's finalizer holds for this Cloud.").optional(),
});
export type CloudStatus = z.infer<typeof CloudStatus>;

export type Cloud = Resource<CloudSpec, CloudStatus>;

export const cloudKind = defineKind({
  kind: 'Cloud',
  shortName: 'bcloud',
  description: 'Where machines come from. A model may have several.',
  spec: CloudSpec,
  status: CloudStatus,
  columns: [
    { name: 'Provider', jsonPath: '.status.provider' },
    { name: 'Instances', jsonPath: '.status.instances', type: 'integer' },
  ],
});

export function providerOf(spec: CloudSpec): ProviderName | undefined {
  return PROVIDERS.find((name) => spec[name] !== undefined);
}

/** As far as the spec says. */
export function locationOf({ aws, azure, openstack, lxd, maas }: CloudSpec): { region?: string; endpoint?: string } {
  return {
    region: aws?.region ?? azure?.location ?? openstack?.region,
    endpoint: aws?.endpoints?.ec2 ?? azure?.endpoints?.resourceManager ?? lxd?.endpoint ?? maas?.endpoint,
  };
}
