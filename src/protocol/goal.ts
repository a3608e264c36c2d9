import * as z from 'zod';
import { SecretId, SharedData } from './data.js';

const ConfigValue = z.union([
  z.string(),
  z.number(),
  z.boolean(),
  z.object({ digits: z.string().regex(/^-?\d+$/) }),
  z.null(),
]);

export const UnitName = z
  .string()
  .max(63)
  .regex(/^[a-z][a-z0-9-]*\/\d+$/);
const Sha256 = z.string().regex(/^[0-9a-f]{64}$/);

export const MAX_REQUEST_LENGTH = 255;
/** Any new value asks once more. */
const Request = z.string().max(MAX_REQUEST_LENGTH);

/** The charm and config that an application's units should run. */
export const Release = z.object({
  /** Changes with the charm's content, and with its resources. Either calls for `upgrade-charm`. */
  charmDigest: z.string(),
  /** Of the archive to download. The same content can be packed in more than one way. */
  archiveSha256: Sha256,
  config: z.record(z.string(), ConfigValue),
  /** Changes with the config, and with trust. */
  configHash: z.string(),
  updateStatusSeconds: z.number(),
  /** Each name that `network-get` takes, with the subnets of the space that it is bound to; none if it is unbound. */
  bindings: z.record(z.string(), z.array(z.string())),
  /** Filesystems on the root disk. A unit starts with `count` of each, and `storage-add` may go up to `max`. */
  storage: z.array(
    z.object({ name: z.string(), count: z.int(), max: z.int().optional(), location: z.string().optional() }),
  ),
  /** The file resources that have content. They are downloaded as archives are. */
  resources: z.record(z.string(), z.object({ sha256: Sha256, filename: z.string() })),
});
export type Release = z.infer<typeof Release>;

export const RelationGoal = z.object({
  id: z.int(),
  /** This unit's end. */
  endpoint: z.string(),
  /** Its own, in a peer relation. */
  remoteApplication: z.string(),
  peer: z.boolean(),
  /** The providing side of the implicit `juju-info`: it enters the relation and leaves it, and runs no hook. */
  silent: z.boolean(),
  dying: z.boolean(),
  /** The far side, on the board. */
  membersTopic: z.string(),
  applicationTopic: z.string(),
});
export type RelationGoal = z.infer<typeof RelationGoal>;

export const Leadership = z.object({
  /** The id of the leader, if there is one. */
  leader: z.string().optional(),
  /** Grows with each change of leader. */
  term: z.int(),
  /** As stored, less the bags unless the leader is on this machine. In its own term, the leader's copy is newer. */
  shared: SharedData,
  /** After a restore, a reader may track a revision that `shared` lacks. New ones are no lower than this. */
  leastRevision: z.int().optional(),
});
export type Leadership = z.infer<typeof Leadership>;

/** Runs at most once, under the lock. One that leaves the goal before it has ended is cancelled. */
export const TaskGoal = z.object({
  id: z.string(),
  name: z.string().max(253),
  /** Absent for a command on the machine itself, which has no hook tools. */
  unitId: z.string().optional(),
  run: z.union([
    z.object({ action: z.string(), params: z.record(z.string(), z.unknown()) }),
    z.object({ command: z.string() }),
  ]),
  /** Counted from its start. */
  timeoutSeconds: z.number().optional(),
  cancel: z.boolean(),
  /** It does not start. If it has, it goes on. */
  paused: z.boolean().optional(),
});
export type TaskGoal = z.infer<typeof TaskGoal>;

export const UnitGoal = z.object({
  /** Differs between two units that have the same name at different times. */
  id: z.string(),
  name: UnitName,
  /** The operator has recorded that this unit may have run. No hook starts before that. */
  admitted: z.boolean(),
  dying: z.boolean(),
  paused: z.boolean(),
  retry: Request.optional(),
  skipHook: Request.optional(),
  /** For a subordinate: the unit on this machine that it serves. It installs only after that one has. */
  principal: UnitName.optional(),
  /** Its turn in a rolling upgrade has not come: if it has installed, it takes no release with another charm. */
  holdCharm: z.boolean(),
  /** Its application is being deleted, as opposed to this unit alone. */
  applicationDying: z.boolean(),
  /** A relation that the unit is in and that is not here has ended. With no list at all, nothing is known. */
  relations: z.array(RelationGoal).optional(),
  /** The last commit that is stored; 0 for none. The agent sends its latest until this has caught up. */
  storedSequence: z.int(),
  /** The latest revision of each secret that the unit tracks, its own application's included, while it may read it. */
  secretRevisions: z.record(SecretId, z.int()),
  /** A restore is under way, so a secret that is left out above may yet come back. */
  mayLackSecrets: z.boolean().optional(),
  /** For each secret that it owns, or that its application does if it leads: the revisions that others track. */
  revisionsInUse: z.record(SecretId, z.array(z.int())),
});
export type UnitGoal = z.infer<typeof UnitGoal>;

export const MachineIdentity = z.object({
  id: z.string(),
  zone: z.string(),
  /** The instance's best address, as its cloud tells it. Absent while nothing is known. */
  publicAddress: z.string().optional(),
  modelName: z.string(),
  modelUuid: z.string(),
});
export type MachineIdentity = z.infer<typeof MachineIdentity>;

/** All that a machine should be doing. A unit that is missing from it is left as it is, never torn down. */
export const Goal = z.object({
  machine: MachineIdentity,
  units: z.array(UnitGoal),
  /** By application. While its spec cannot work, an application has none and its units keep the last one. */
  releases: z.record(z.string(), Release),
  /** By application. Absent while nothing is known. */
  leadership: z.record(z.string(), Leadership),
  tasks: z.array(TaskGoal),
  /** Ids of units that were forced: kill their hook and forget them. */
  dropped: z.array(z.string()),
  /** The Cloud's. Absent while nothing is known. */
  authorizedKeys: z.array(z.string()).optional(),
});
export type Goal = z.infer<typeof Goal>;
