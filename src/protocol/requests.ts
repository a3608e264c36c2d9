import * as z from 'zod';
import { Bag, Commit, SecretId } from './data.js';

/** A true `is-leader` is a promise for this long. */
export const LEADER_PROMISE_MS = 30_000;
/** A granted lease may answer `is-leader` for this long after it was asked for. The operator allows for both. */
export const LEASE_REUSE_MS = 5000;

/** Of each of a task's stdout and stderr, whose ends are kept; and of its results and its log together, as JSON. */
export const MAX_TASK_OUTPUT_BYTES = 64 * 1024;
export const MAX_TASK_RESULTS_BYTES = 128 * 1024;

export const TaskResult = z.object({
  /** `Completed` is for any exit code of a command, and for an action that exits 0 without `action-fail`. */
  state: z.enum(['Completed', 'Failed', 'Cancelled', 'TimedOut']),
  /** billet's own words, which go into status: never the charm's or the command's. */
  summary: z.string().max(255),
  /** From `action-fail`. */
  message: z.string().optional(),
  exitCode: z.int().optional(),
  stdout: z.string(),
  stderr: z.string(),
  /** How many bytes are missing from the start of each. */
  dropped: z.object({ stdout: z.int(), stderr: z.int() }).optional(),
  /** From `action-set`: strings, in nested maps. */
  results: z.record(z.string(), z.unknown()),
  log: z.array(z.object({ time: z.iso.datetime(), message: z.string() })),
});
export type TaskResult = z.infer<typeof TaskResult>;

/** The end of a task that has no output to show. */
export function endedWith(state: TaskResult['state'], summary: string): TaskResult {
  return { state, summary, stdout: '', stderr: '', results: {}, log: [] };
}

const unitId = z.string().max(255);

/** What an agent asks of the operator. Each is safe to repeat. */
export const Request = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('commit'), unitId, commit: Commit }),
  z.object({ ask: z.literal('lease'), unitId, term: z.int() }),
  /** The latest revision of a secret that another unit or application owns, or that a user granted. */
  z.object({ ask: z.literal('secret'), unitId, id: z.string().max(255) }),
  z.object({ ask: z.literal('goal-state'), unitId }),
  z.object({ ask: z.literal('credential'), unitId }),
  z.object({ ask: z.literal('task-result'), taskId: z.string().max(255), result: TaskResult }),
]);
export type Request = z.infer<typeof Request>;

const Planned = z.record(z.string(), z.object({ status: z.string(), since: z.string() }));

export const replies = {
  commit: z.object({}),
  lease: z.object({ granted: z.boolean() }),
  secret: z.union([
    z.object({ id: SecretId, revision: z.int(), content: Bag }),
    z.object({ refused: z.enum(['not found', 'permission denied']) }),
  ]),
  /** Both of these are printed as they come. */
  'goal-state': z.object({ units: Planned, relations: z.record(z.string(), Planned) }),
  credential: z.object({
    type: z.string(),
    name: z.string(),
    region: z.string().optional(),
    endpoint: z.string().optional(),
    credential: z.object({ 'auth-type': z.string(), attrs: Bag }),
  }),
  'task-result': z.object({}),
} satisfies Record<Request['ask'], z.ZodType>;
export type Reply<Ask extends Request['ask']> = z.infer<(typeof replies)[Ask]>;

export const RequestMessage = z.object({ type: z.literal('request'), id: z.int(), request: Request });
export type RequestMessage = z.infer<typeof RequestMessage>;

/** With `error`, it failed, perhaps only for now. A link that closes answers nothing. */
export const ReplyMessage = z.object({
  type: z.literal('reply'),
  id: z.int(),
  reply: z.unknown().optional(),
  error: z.string().optional(),
});
export type ReplyMessage = z.infer<typeof ReplyMessage>;
