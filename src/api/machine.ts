import * as z from 'zod';
import { provisioningFields } from './constraints.js';
import { handledRetry, LastFailure, reference, stateFields, time } from './fields.js';
import { commonStatus, defineKind, immutable, type Resource, withRules } from './resource.js';

/** A Machine's name is a label value on its Units. */
export const MACHINE_NAME_LENGTH = 63;

export const MachineSpec = z
  .object({
    ...provisioningFields,
    hostRef: reference('Machine', MACHINE_NAME_LENGTH)
      .describe("Makes this a container in the LXD or Incus of that Machine. It belongs to the host's Cloud.")
      .optional(),
  })
  .meta(withRules('What instance to provision. It may be empty.', immutable('hostRef')));
export type MachineSpec = z.infer<typeof MachineSpec>;

export const Hardware = z.object({
  arch: z.string().describe('The CPU architecture.').optional(),
  cores: z.int().describe('The number of CPU cores.').optional(),
  memory: z.string().describe('The memory.').optional(),
  rootDisk: z.string().describe('The size of the root disk.').optional(),
  instanceType: z.string().describe("The cloud's name for the type of instance.").optional(),
});
export type Hardware = z.infer<typeof Hardware>;

const Instance = z.object({
  ...stateFields(['Pending', 'Allocating', 'Running', 'Stopped', 'ProvisioningError', 'Gone', 'Unknown']),
  id: z.string().describe("The cloud's id of the instance.").optional(),
  zone: z.string().describe('The availability zone.').optional(),
  hardware: Hardware.describe('What the instance has.').optional(),
  addresses: z.array(z.string().describe('An IP address.')).describe('Its addresses, the best first.').optional(),
});
export type InstanceStatus = z.infer<typeof Instance>;

const Agent = z.object({
  ...stateFields(['Pending', 'Started', 'Down', 'Error']),
  version: z.string().describe('The version of the agent.').optional(),
  build: z.string().describe("The start of the SHA-256 of the agent's program.").optional(),
  failedUpgrade: z
    .string()
    .describe("Names the upgrade that failed here, while that halts the model's others.")
    .optional(),
});
export type MachineAgentStatus = z.infer<typeof Agent>;

const Lock = z.object({
  holder: z.string().describe('The unit that holds the lock, such as web/0.'),
  hook: z.string().describe('The hook that it runs.'),
  since: time('When it took the lock.'),
  waiters: z.array(z.string().describe('A unit.')).describe('The units that wait, the next one first.'),
});
export type LockStatus = z.infer<typeof Lock>;

export const MachineStatus = z.object({
  ...commonStatus,
  id: z.string().describe("The machine's Juju id, such as 0. It is never reused in a model.").optional(),
  instance: Instance.describe('The instance, as the cloud sees it.').optional(),
  agent: Agent.describe('The agent on the instance. It is Down only after it has joined.').optional(),
  sshHostKeys: z
    .array(z.string().describe('A type and a key, such as ssh-ed25519 AAAA….'))
    .describe("The public keys of the machine's SSH server, as its agent reports them.")
    .optional(),
  lock: Lock.describe('Who holds the lock that lets one hook run at a time. Absent when it is free.').optional(),
  lastFailure: LastFailure.optional(),
  handledRetry,
});
export type MachineStatus = z.infer<typeof MachineStatus>;

export type Machine = Resource<MachineSpec, MachineStatus>;

export const machineKind = defineKind({
  kind: 'Machine',
  shortName: 'bmachine',
  description: 'One instance in a cloud, with an agent on it. A unit with no placement gets one made for it.',
  spec: MachineSpec.prefault({}),
  status: MachineStatus,
  rules: [
    {
      rule: `size(self.metadata.name) <= ${MACHINE_NAME_LENGTH}`,
      message: `a Machine's name has at most ${MACHINE_NAME_LENGTH} characters`,
    },
  ],
  columns: [
    { name: 'ID', jsonPath: '.status.id' },
    { name: 'Instance', jsonPath: '.status.instance.state' },
    { name: 'Agent', jsonPath: '.status.agent.state' },
    { name: 'Address', jsonPath: '.status.instance.addresses[0]' },
    { name: 'Instance-ID', jsonPath: '.status.instance.id', wide: true },
    { name: 'Zone', jsonPath: '.status.instance.zone', wide: true },
    { name: 'Lock', jsonPath: '.status.lock.holder', wide: true },
    { name: 'Held', jsonPath: '.status.lock.since', type: 'date', wide: true },
  ],
});
