import { z } from 'zod';
import { UnitName } from './goal.js';

export const MAX_TEXT_LENGTH = 2048;
const Text = z.string().max(MAX_TEXT_LENGTH);
const Word = z.string().max(255);

export const Hook = z.enum(['install', 'upgrade-charm', 'config-changed', 'start', 'update-status', 'stop', 'remove']);
export type Hook = z.infer<typeof Hook>;

export const WorkloadReport = z.object({
  state: z.enum(['Unknown', 'Maintenance', 'Waiting', 'Blocked', 'Active', 'Terminated']),
  message: Text,
});
export type WorkloadReport = z.infer<typeof WorkloadReport>;

export const UnitReport = z.object({
  id: Word,
  /**
   * - `new`: it has no charm or config to start with.
   * - `fetching`: its charm is being downloaded.
   * - `busy`: it has a hook to run, other than update-status.
   * - `settled`: it has run every hook for `charmDigest` and `configHash`.
   * - `dead`: it is torn down.
   */
  phase: z.enum(['new', 'fetching', 'busy', 'settled', 'dead']),
  /** It has been admitted, and so may have run a hook. */
  admitted: z.boolean(),
  charmDigest: Word.optional(),
  configHash: Word.optional(),
  workload: WorkloadReport,
  version: Word.optional(),
  /** Stays while the hook is retried. */
  failure: z.object({ hook: Hook, message: Text }).optional(),
  fetchError: Text.optional(),
  /** The values of the goal that were last acted on. */
  handledRetry: Word.optional(),
  handledSkipHook: Word.optional(),
});
export type UnitReport = z.infer<typeof UnitReport>;

export const LockReport = z.object({
  holder: z.object({
    id: Word,
    name: UnitName,
    hook: Hook,
    /** Elapsed, since the clocks of machine and operator may differ. */
    heldMs: z.number().min(0).max(1e12),
    /** It is next for the lock, and asks the operator to admit it before its first hook. */
    awaitsAdmission: z.boolean(),
  }),
  waiters: z.array(z.object({ id: Word, name: UnitName, hook: Hook })),
});
export type LockReport = z.infer<typeof LockReport>;

/** All that a machine is doing. Each report replaces the last. */
export const Report = z.object({
  version: Word,
  addresses: z.array(Word).max(256),
  units: z.array(UnitReport),
  lock: LockReport.optional(),
  /** The goal's dropped units that are now forgotten. */
  dropped: z.array(Word),
});
export type Report = z.infer<typeof Report>;
