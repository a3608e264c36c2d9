import { z } from 'zod';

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
  charmDigest: z.string(),
  /** Of the archive to download. The same content can be packed in more than one way. */
  archiveSha256: Sha256,
  config: z.record(z.string(), ConfigValue),
  configHash: z.string(),
  updateStatusSeconds: z.number(),
});
export type Release = z.infer<typeof Release>;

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
});
export type UnitGoal = z.infer<typeof UnitGoal>;

export const MachineIdentity = z.object({
  id: z.string(),
  zone: z.string(),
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
  /** Ids of units that were forced: kill their hook and forget them. */
  dropped: z.array(z.string()),
});
export type Goal = z.infer<typeof Goal>;
