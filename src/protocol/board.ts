import * as z from 'zod';
import { Bag } from './data.js';

/**
 * Relation data reaches agents by topic, apart from the goal, so that a write costs what it changed. A goal names its
 * topics. Each arrives whole before the first goal that names it on a link, and is forgotten with the last one.
 *
 * A members' topic has an entry for each living unit of one side, by its name (`db/0`), the reader's own included. An
 * entry with no bag is a unit that has not entered the relation, or whose bag is not known: it neither joins nor
 * departs. A unit with no entry has departed.
 *
 * An application's topic has one entry, by its name. It has no bag until the leader has written one.
 */
export const BoardUpdate = z.object({
  topic: z.string(),
  /** These, with those of the pieces before it, are all of the topic's entries. */
  whole: z.boolean(),
  /** A large topic comes in pieces. Nothing of this one counts until the last, which lacks this, has come. */
  more: z.boolean().optional(),
  /** `null` removes an entry. */
  entries: z.array(z.tuple([z.string(), z.object({ bag: Bag.optional() }).nullable()])),
});
export type BoardUpdate = z.infer<typeof BoardUpdate>;
export type BoardEntry = NonNullable<BoardUpdate['entries'][number][1]>;
