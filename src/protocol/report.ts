import * as z from 'zod';

export const MAX_TEXT_LENGTH = 2048;
const Text = z.string().max(MAX_TEXT_LENGTH);
const Word = z.string().max(255);

/** What runs under the lock: a hook's full name, such as `db-relation-changed`; `action backup`; or `a command`. */
export const Hook = Word;
export type Hook = z.infer<typeof Hook>;

/** As in "running install hook", or "running action backup". */
export function describeWork(hook: Hook): string {
  return hook.includes(' ') ? hook : `${hook} hook`;
}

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
   * - `settled`: it has run every hook that it is owed, and its last commit is stored. A task does not count.
   * - `dead`: it is torn down.
   */
  phase: z.enum(['new', 'fetching', 'busy', 'settled', 'dead']),
  /** It has been admitted, and so may have run a hook. */
  admitted: z.boolean(),
  charmDigest: Word.optional(),
  configHash: Word.optional(),
  workload: WorkloadReport,
  version: Word.optional(),
  /** Stays while the hook is retried. With an empty `hook`, it is the unit's state that cannot be saved. */
  failure: z.object({ hook: Hook, message: Text }).optional(),
  fetchError: Text.optional(),
  /** The relations that it is in, and owes no hook for. */
  settledRelations: z.array(z.int()),
  /** It is dying, runs no hook that began while it led, and has had its last commit as leader stored. */
  resigned: z.boolean(),
  /** Such as `80/tcp`, `8000-8010/udp` or `icmp`. */
  ports: z.array(Word).max(1024),
  /** Those that are open only for some endpoints. */
  portEndpoints: z.record(Word, z.array(Word).max(256)).optional(),
  /** The values of the goal that were last acted on. */
  handledRetry: Word.optional(),
  handledSkipHook: Word.optional(),
});
export type UnitReport = z.infer<typeof UnitReport>;

/** A unit that may have run, and whose state on disk cannot be read. It runs nothing. */
export const UnreadableUnit = z.object({ id: Word, message: Text, handledRetry: Word.optional() });
export type UnreadableUnit = z.infer<typeof UnreadableUnit>;

export const LockReport = z.object({
  holder: z.object({
    id: Word,
    /** A unit's; or, for a task on the machine itself, `task <name>` with the task's id. */
    name: Word,
    hook: Hook,
    /** Elapsed, since the clocks of machine and operator may differ. */
    heldMs: z.number().min(0).max(1e12),
    /** It is next for the lock, and asks the operator to admit it before its first hook. */
    awaitsAdmission: z.boolean(),
  }),
  waiters: z.array(z.object({ id: Word, name: Word, hook: Hook })),
});
export type LockReport = z.infer<typeof LockReport>;

export const HostKey = Text.regex(/^[\w@.-]+ [A-Za-z0-9+/]+=*$/);

/** All that a machine is doing. Each report replaces the last. */
export const Report = z.object({
  /** The `serial` of the last goal or board update that it takes into account. */
  serial: z.int(),
  version: Word,
  addresses: z.array(Word).max(256),
  sshHostKeys: z.array(HostKey).max(8).optional(),
  /** Why the goal's authorized keys are not in place. */
  keysError: Text.optional(),
  units: z.array(UnitReport),
  /** They are not in `units`. */
  unreadable: z.array(UnreadableUnit).optional(),
  lock: LockReport.optional(),
  /** The id of the task that holds the lock. */
  runningTask: Word.optional(),
  /** The goal's dropped units that are now forgotten. */
  dropped: z.array(Word),
});
export type Report = z.infer<typeof Report>;
