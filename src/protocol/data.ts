import * as z from 'zod';

// What charms write. The agent holds each document whole, and sends it whole with a sequence number, so a repeat or a
// lost message changes nothing. The operator stores a commit in one Secret, in one write.

/** Of each of a commit's two documents, as JSON in UTF-8. A tool refuses the write that would pass it. */
export const MAX_DOCUMENT_BYTES = 480 * 1024;

export const Bag = z.record(z.string(), z.string());
export type Bag = z.infer<typeof Bag>;

/** By relation id. */
const Bags = z.record(z.string().regex(/^\d{1,9}$/), Bag);

/** What follows `secret:` in a URI. For a user's secret, it is the name of a Kubernetes Secret. */
export const SecretId = z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/);

export const OwnedSecret = z.object({
  label: z.string().optional(),
  description: z.string().optional(),
  rotate: z.enum(['never', 'hourly', 'daily', 'weekly', 'monthly', 'quarterly', 'yearly']).optional(),
  nextRotation: z.iso.datetime().optional(),
  /** Oldest first. Only the last has content: a reader keeps that of the revision that it tracks. */
  revisions: z.array(z.object({ revision: z.int().min(1), expires: z.iso.datetime().optional() })).min(1),
  content: Bag,
  /** Each lets the far side of a relation read it, or only `unit` there, while the relation lasts. */
  grants: z.array(z.object({ relation: z.int(), unit: z.string().optional() })),
});
export type OwnedSecret = z.infer<typeof OwnedSecret>;

export function latestRevision({ revisions }: OwnedSecret): number {
  return revisions.at(-1)?.revision ?? 1;
}

export const UnitData = z.object({
  /** A relation is here from before its `created` hook until after `broken`. It cannot go while a unit lists it. */
  bags: Bags,
  secrets: z.record(SecretId, OwnedSecret),
  /** The revision that the unit tracks of each secret that it has read and does not own. */
  tracked: z.record(SecretId, z.int()),
});
export type UnitData = z.infer<typeof UnitData>;

/** What only the leader writes. */
export const SharedData = z.object({
  bags: Bags,
  secrets: z.record(SecretId, OwnedSecret),
  leaderSettings: Bag,
  status: z.object({ state: z.enum(['Maintenance', 'Waiting', 'Blocked', 'Active']), message: z.string() }).optional(),
});
export type SharedData = z.infer<typeof SharedData>;

export const Commit = z.object({
  /** Grows with each commit of the unit. */
  sequence: z.int().min(1),
  own: UnitData,
  /**
   * Only from a leader that has written in this term, and then in every commit until the term ends. With the number
   * of an earlier term it is stored, and counts for nothing.
   */
  shared: z.object({ term: z.int(), data: SharedData }).optional(),
});
export type Commit = z.infer<typeof Commit>;

export const EMPTY_SHARED: SharedData = { bags: {}, secrets: {}, leaderSettings: {} };

export function documentBytes(document: unknown): number {
  return Buffer.byteLength(JSON.stringify(document));
}
