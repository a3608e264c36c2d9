import * as z from 'zod';
import { Entry, Filter } from '../protocol/history.js';

/** Followed by a model's name, and then by what is wanted of it. */
export const MODELS_PATH = '/v1/models/';

/** A stream carries a heartbeat this often, so a longer silence means that it is dead. */
export const HEARTBEAT_MS = 10_000;

export const ModelInfo = z.object({ name: z.string(), uuid: z.string() });
export type ModelInfo = z.infer<typeof ModelInfo>;

/** The query of `log`, `history` and `holds`. The lists are given by repeating the parameter. */
export const JournalQuery = z.strictObject({
  ...Filter.pick({ kinds: true, since: true, level: true, include: true, exclude: true }).shape,
  ...Filter.pick({ includeModules: true, excludeModules: true }).shape,
  last: z.coerce.number().int().min(0).optional(),
  follow: z.stringbool().optional(),
});
export type JournalQuery = z.infer<typeof JournalQuery>;

/** A line of those three streams. What was in the journals at the start comes before `synced`, machine by machine. */
export const JournalLine = z.discriminatedUnion('type', [
  z.object({ type: z.literal('entry'), machine: z.string(), entry: Entry }),
  /** Something is missing from the stream, which goes on. */
  z.object({ type: z.literal('warning'), message: z.string() }),
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({ type: z.enum(['synced', 'heartbeat']) }),
]);
export type JournalLine = z.infer<typeof JournalLine>;
