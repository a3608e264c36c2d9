import * as z from 'zod';
import { Commit, SharedData } from '../../protocol/data.js';
import { TaskGoal } from '../../protocol/goal.js';
import { TaskResult } from '../../protocol/requests.js';

const common = {
  format: z.literal(1),
  /** Found in any other namespace, the record is a copy. */
  namespace: z.string(),
};

const owned = {
  ...common,
  /** Differs from the owner's after a restore. */
  ownerUid: z.string(),
  incarnation: z.string(),
  handledRetry: z.string().optional(),
};

export const ModelRecord = z.object({ ...common, uuid: z.string(), nextMachineId: z.int(), nextRelationId: z.int() });
export type ModelRecord = z.infer<typeof ModelRecord>;

export const ApplicationRecord = z.object({
  ...owned,
  nextUnit: z.int(),
  /** The numbers of its living units, so that a restore knows what to wait for. */
  units: z.array(z.int()),
  /** Likewise, those whose own record owns or tracks a secret, and the Relations that have formed with it. */
  unitsWithSecrets: z.array(z.int()).default([]),
  relations: z.array(z.string()),
  subordinate: z.boolean(),
  /** By endpoint. */
  peers: z.record(z.string(), z.object({ id: z.int(), interface: z.string() })),
  /** The id of the unit that leads in this term, and what earlier leaders wrote. */
  leader: z.string().optional(),
  term: z.int(),
  shared: SharedData,
  /** The leader's own record has newer data than `shared`, so a restore must wait for it. */
  leaderHasWritten: z.literal(true).optional(),
  /**
   * Set by a restore, from the clock. Its units may know of relation ids, terms and secret revisions that the records
   * lack, so new ones are no lower than this.
   */
  leastNumber: z.int().optional(),
  /** By Secret in `secretRefs`: a fingerprint of its content, and the revision that charms know that by. */
  userSecrets: z.record(z.string(), z.object({ content: z.string(), revision: z.int() })),
});
export type ApplicationRecord = z.infer<typeof ApplicationRecord>;

/** A unit's last commit. It exists only once the unit has had something to share. */
export const UnitRecord = z.object({ ...common, unitId: z.string(), commit: Commit });
export type UnitRecord = z.infer<typeof UnitRecord>;

const RelationEndRecord = z.object({
  application: z.string(),
  incarnation: z.string(),
  subordinate: z.boolean(),
  endpoint: z.string(),
  role: z.enum(['provider', 'requirer', 'peer']),
});
export type RelationEndRecord = z.infer<typeof RelationEndRecord>;

/** One forming of a Relation. Once `dying`, it only goes; the Relation may then form again. */
export const RelationRecord = z.object({
  ...common,
  ownerUid: z.string(),
  id: z.int(),
  interface: z.string(),
  scope: z.enum(['global', 'container']),
  /** The provider, then the requirer. */
  ends: z.array(RelationEndRecord).length(2),
  dying: z.boolean(),
});
export type RelationRecord = z.infer<typeof RelationRecord>;

const TaskOrder = TaskGoal.pick({ unitId: true, run: true, timeoutSeconds: true }).extend({
  machine: z.string(),
  instanceKey: z.string(),
});
export type TaskOrder = z.infer<typeof TaskOrder>;

/** That it exists means that the Task may have run. It has `order` until it has `result`. */
export const TaskRecord = z.object({
  ...common,
  ownerUid: z.string(),
  id: z.string(),
  queuedAt: z.string(),
  order: TaskOrder.optional(),
  result: TaskResult.optional(),
  finishedAt: z.string().optional(),
});
export type TaskRecord = z.infer<typeof TaskRecord>;

/** An instance's firewall, from the first time that anything is to be let in. */
const Ingress = z.object({
  /** What the cloud last accepted, by who asked for it. */
  rules: z.record(z.string(), z.array(z.string())),
  /** Those whose rules the cloud has been asked to change since, and why that has failed. */
  changing: z.array(z.string()),
  failure: z.string().optional(),
  /** There is no firewall to give the rules to. */
  unenforced: z.boolean().optional(),
});
export type Ingress = z.infer<typeof Ingress>;

/** One try at an instance. It is stored before the cloud is first asked, so whatever comes of it can be found. */
const Attempt = z.object({
  /** A model's users can write its records, and this goes into URLs that carry the operator's own cloud identity. */
  key: z.string().regex(/^[a-z0-9]{1,32}$/),
  cloud: z.string(),
  account: z.string(),
  /** Fingerprints of the spec alone; of the spec with its Cloud and credentials; and of the gateway's CA. */
  needs: z.string(),
  inputs: z.string(),
  authority: z.string(),
  candidates: z.array(z.object({ zone: z.string().optional(), settings: z.record(z.string(), z.string()) })),
  /** See `Launch.pending`. */
  pendingId: z.string().optional(),
  /** Set once the cloud has accepted. */
  instance: z.object({ id: z.string(), acceptedAt: z.string() }).optional(),
  /** The token gives way to the hash of the agent's own key when the agent joins. */
  joinToken: z.string().optional(),
  /** Kept until the cloud has accepted it: a repeated create must be the same, even from a newer operator. */
  userData: z.string().optional(),
  agentKeyHash: z.string().optional(),
  ingress: Ingress.optional(),
  /** Its instance is to be destroyed, and its agent is no longer let in. */
  ended: z.boolean(),
});
export type Attempt = z.infer<typeof Attempt>;

/** Attempts that failed after the cloud had accepted them, since the inputs last changed. */
const LateFailure = z.object({
  reason: z.enum(['InstanceFailed', 'NoCapacity', 'JoinTimeout']),
  message: z.string(),
  time: z.string(),
  inputs: z.string(),
  tries: z.int(),
  zones: z.array(z.string()),
  gaveUp: z.boolean(),
});
export type LateFailure = z.infer<typeof LateFailure>;

export const MachineRecord = z.object({
  ...owned,
  machineId: z.string(),
  modelUuid: z.string(),
  /** The number in the id of its next container. */
  nextContainer: z.int().optional(),
  attempt: Attempt.optional(),
  failure: LateFailure.optional(),
  /** The cloud's word that an instance whose agent had joined no longer exists. */
  gone: z.string().optional(),
  /** Tombstones: the ids of forced units that the agent has yet to drop. */
  dropped: z.array(z.string()),
  /** Carries `keep-instance` past a Machine that vanishes before its teardown. */
  keepInstance: z.boolean().optional(),
});
export type MachineRecord = z.infer<typeof MachineRecord>;

/** The attempt whose agent has joined, while it lasts. */
export function joinedAttempt(record: MachineRecord | undefined): Attempt | undefined {
  const attempt = record?.attempt;
  return attempt?.agentKeyHash !== undefined && !attempt.ended ? attempt : undefined;
}

/** For `Records.update`: changes the attempt that has `key`, unless another has taken its place. */
export function changeAttempt(
  key: string,
  change: (attempt: Attempt) => Partial<Attempt>,
): (record: MachineRecord) => MachineRecord | undefined {
  return ({ attempt, ...record }) =>
    attempt?.key === key ? { ...record, attempt: { ...attempt, ...change(attempt) } } : undefined;
}

export function endAttempt(record: MachineRecord): MachineRecord {
  return {
    ...record,
    attempt: record.attempt && { ...record.attempt, joinToken: undefined, userData: undefined, ended: true },
    dropped: [],
  };
}
