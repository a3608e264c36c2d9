import * as z from 'zod';
import { ResourceSource } from './charm.js';
import { provisioningFields } from './constraints.js';
import { Expose } from './expose.js';
import { handledRetry, objectName, reference, Workload } from './fields.js';
import { MACHINE_NAME_LENGTH } from './machine.js';
import { commonStatus, defineKind, type Resource } from './resource.js';

const MAX_REPLICAS = 10_000;
const NAME_LENGTH = 50;
/** Juju's rule. No part after a hyphen is all digits, so `web-0` can only be a unit. */
const NAME_PATTERN = '^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$';

const Placement = z.object({
  machine: objectName('A declared Machine. Without it, the unit gets a new one.', MACHINE_NAME_LENGTH).optional(),
  container: z.enum(['lxd']).describe('Put the unit in a new container on that machine.').optional(),
});
export type Placement = z.infer<typeof Placement>;

export const ApplicationSpec = z
  .object({
    charmRef: reference('Charm').describe('The Charm to run. Units upgrade in place when it changes.'),
    replicas: z.int().min(0).max(MAX_REPLICAS).default(1).describe('How many units to run. A subordinate ignores it.'),
    config: z
      .record(z.string(), z.unknown())
      .describe("Values for the charm's options, checked against its config.yaml.")
      .optional(),
    placement: z
      .array(Placement.describe('Where one unit goes.'))
      .max(MAX_REPLICAS)
      .describe('One entry a unit. Further units get new machines. A change never moves a unit that has run.')
      .optional(),
    ...provisioningFields,
    updateStatusSeconds: z
      .int()
      .min(1)
      .max(86_400)
      .default(300)
      .describe('How often an idle unit runs its update-status hook.'),
    expose: Expose.optional(),
    upgrade: z
      .object({
        maxUnavailable: z.int().min(1).default(1).describe('How many units may be upgrading at once.'),
      })
      .describe('A new charm rolls: followers first and the leader last, stopping at the first unit that fails.')
      .prefault({}),
    trust: z.boolean().describe("Lets the charm read its Cloud's credentials, with credential-get.").optional(),
    bindings: z
      .record(z.string(), z.string().describe('A space of the Cloud.'))
      .describe('The space that each endpoint takes its address from. The key "" sets the default.')
      .optional(),
    resources: z
      .record(z.string(), ResourceSource)
      .meta({
        description: "The charm's file resources, by name. A change upgrades the units, as a new charm does.",
        maxProperties: 256,
      })
      .optional(),
    storage: z
      .record(
        z.string(),
        z.object({ count: z.int().min(0).max(100).describe('How many a new unit gets.') }).describe('One storage.'),
      )
      .describe("The charm's filesystem storage, by name. Each is a folder on the root disk.")
      .optional(),
    secretRefs: z
      .array(reference('Secret').describe('A Secret that the charm may read, as secret:NAME.'))
      .max(256)
      .describe('Secrets granted to the charm.')
      .optional(),
  })
  .describe('What to run, how many times, and where.');
export type ApplicationSpec = z.infer<typeof ApplicationSpec>;

export const ApplicationStatus = z.object({
  ...commonStatus,
  replicas: z.int().describe('How many units exist, less those being deleted.').optional(),
  readyReplicas: z.int().describe('How many of them are Ready for the current charm and config.').optional(),
  selector: z.string().describe('The label selector of its Units, for the scale subresource.').optional(),
  workload: Workload.describe('What the leader set, or else the worst workload state among its units.').optional(),
  version: z.string().describe('The version of the workload, as the charm reports it.').optional(),
  charmDigest: z.string().describe('The content of the Charm that this status takes into account.').optional(),
  leader: z.string().describe('The unit that leads, such as web/0.').optional(),
  subordinate: z.boolean().describe('Its units follow those of the applications that it is related to.').optional(),
  peers: z
    .array(
      z
        .object({
          id: z.int().describe('The relation id.'),
          endpoint: z.string().describe("The charm's endpoint."),
          interface: z.string().describe('Its interface.'),
        })
        .describe('One peer relation.'),
    )
    .describe('Its peer relations, which form by themselves.')
    .optional(),
  handledRetry,
});
export type ApplicationStatus = z.infer<typeof ApplicationStatus>;

export type Application = Resource<ApplicationSpec, ApplicationStatus>;

export const applicationKind = defineKind({
  kind: 'Application',
  shortName: 'bapp',
  description: 'A charm, run as a number of units.',
  spec: ApplicationSpec,
  status: ApplicationStatus,
  scale: true,
  rules: [
    {
      rule: `size(self.metadata.name) <= ${NAME_LENGTH} && self.metadata.name.matches('${NAME_PATTERN}')`,
      message: `an Application's name has at most ${NAME_LENGTH} lower-case letters, digits and hyphens, begins with a letter, and has a letter in each part between hyphens`,
    },
  ],
  columns: [
    { name: 'Workload', jsonPath: '.status.workload.state' },
    { name: 'Wanted', jsonPath: '.spec.replicas', type: 'integer' },
    { name: 'Up', jsonPath: '.status.readyReplicas', type: 'integer' },
    { name: 'Charm', jsonPath: '.spec.charmRef.name' },
    { name: 'Version', jsonPath: '.status.version', wide: true },
  ],
});
