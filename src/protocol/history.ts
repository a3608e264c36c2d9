import * as z from 'zod';
import { UnitName } from './goal.js';

/** A log line is cut here. */
export const MAX_LINE_LENGTH = 16 * 1024;
/** The most of a book that one answer covers. It is more than the longest entry, however much of that is escaped. */
export const PAGE_BYTES = 128 * 1024;
/** A `wait` is answered after this long, even with nothing new. */
export const WAIT_MS = 20_000;

const Word = z.string().max(255);
const Text = z.string().max(MAX_LINE_LENGTH);
/** By the machine's clock. */
const Time = z.iso.datetime();
/** Counts the bytes ever written to a book, so it outlasts rotation and restarts. */
const Position = z.int().min(0);

export const Level = z.enum(['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL']);
export type Level = z.infer<typeof Level>;

export const LogEntry = z.object({
  kind: z.literal('log'),
  time: Time,
  level: Level,
  /** Absent for the agent's own messages. */
  unit: UnitName.optional(),
  /** Who spoke, as in `unit.web/0.install` or `billet.agent`. */
  module: Word,
  message: Text,
});
export type LogEntry = z.infer<typeof LogEntry>;

export const StatusEntry = z.object({
  kind: z.enum(['agent', 'workload']),
  time: Time,
  unit: UnitName,
  unitId: Word,
  state: Word,
  message: Text,
});
export type StatusEntry = z.infer<typeof StatusEntry>;

/** One hold of the machine lock, written at its release. */
export const HoldEntry = z.object({
  kind: z.literal('hold'),
  time: Time,
  unit: UnitName,
  hook: Word,
  waitedMs: z.int().min(0).max(1e12),
  heldMs: z.int().min(0).max(1e12),
});
export type HoldEntry = z.infer<typeof HoldEntry>;

export const Entry = z.discriminatedUnion('kind', [LogEntry, StatusEntry, HoldEntry]);
export type Entry = z.infer<typeof Entry>;

/** Each is a whole name, or the start of one followed by `*`. */
const Patterns = z.array(Word).max(64);

/** An entry must pass every part that is given. */
export const Filter = z.object({
  kinds: z.array(z.enum(['log', 'agent', 'workload', 'hold'])).optional(),
  unitId: Word.optional(),
  since: Time.optional(),
  /** The least severe level to keep. */
  level: Level.optional(),
  /** The name that `include` and `exclude` know the agent's own messages by. Other entries go by their unit's. */
  machine: Word.optional(),
  include: Patterns.optional(),
  exclude: Patterns.optional(),
  /** A module includes those below it. */
  includeModules: Patterns.optional(),
  excludeModules: Patterns.optional(),
});
export type Filter = z.infer<typeof Filter>;

/** Two, so that a chatty hook cannot push statuses and holds off the disk. */
export const BookName = z.enum(['log', 'history']);
export type BookName = z.infer<typeof BookName>;

/** The operator pulls a page at a time. So a reader that is slow leaves the backlog on the machine's disk. */
export const Question = z.discriminatedUnion('ask', [
  /** Where the `last` entries that pass begin. Without `last`, where the book begins. */
  z.object({ ask: z.literal('seek'), book: BookName, filter: Filter, last: z.int().min(0).optional() }),
  z.object({ ask: z.literal('read'), book: BookName, filter: Filter, from: Position, until: Position.optional() }),
  /** Answered, with no entries, once the book has grown beyond `from`. */
  z.object({ ask: z.literal('wait'), book: BookName, from: Position }),
]);
export type Question = z.infer<typeof Question>;

export const Page = z.object({
  entries: z.array(Entry),
  /** Where to read on. */
  next: Position,
  /** Where the book ends now. */
  end: Position,
  /** How much was rotated away before it could be read. */
  lostBytes: Position.optional(),
});
export type Page = z.infer<typeof Page>;

export const QuestionMessage = z.object({ type: z.literal('question'), id: z.int(), question: Question });
export type QuestionMessage = z.infer<typeof QuestionMessage>;

export const AnswerMessage = z.object({
  type: z.literal('answer'),
  id: z.int(),
  answer: z.union([Page, z.object({ error: Text })]),
});
export type AnswerMessage = z.infer<typeof AnswerMessage>;

function matchesAny(patterns: string[], name: string): boolean {
  return patterns.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each));
}

export function passes(entry: Entry, filter: Filter): boolean {
  const { kinds, unitId, since, include, exclude = [] } = filter;
  const name = entry.unit ?? filter.machine ?? '';
  if (kinds && !kinds.includes(entry.kind)) return false;
  if (unitId !== undefined && !('unitId' in entry && entry.unitId === unitId)) return false;
  if (since !== undefined && Date.parse(entry.time) < Date.parse(since)) return false;
  if ((include && !matchesAny(include, name)) || matchesAny(exclude, name)) return false;
  return entry.kind !== 'log' || linePasses(entry, filter);
}

function linePasses({ level, module }: LogEntry, filter: Filter): boolean {
  const covers = (parent: string): boolean => matchesAny([parent, `${parent}.*`], module);
  if (Level.options.indexOf(level) < Level.options.indexOf(filter.level ?? 'TRACE')) return false;
  return (filter.includeModules?.some(covers) ?? true) && !filter.excludeModules?.some(covers);
}
