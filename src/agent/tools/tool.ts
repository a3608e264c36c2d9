import type { Arguments, Flags } from './arguments.js';
import type { ToolContext } from './context.js';
import type { Output } from './format.js';

/** Reads a file that the caller named, or its standard input for `-`. */
export type ReadFile = (path: string) => Promise<Buffer>;

export interface Tool {
  usage: string;
  /** More lines for `--help`. */
  help?(context: ToolContext): string;
  flags?: Flags;
  /** The least and the most positional arguments. */
  arity: [number, number];
  /** Its plain output ends with no newline. */
  bare?: boolean;
  /** Returns what to print, or nothing. */
  run(args: Arguments, context: ToolContext, readFile: ReadFile): Output | void | Promise<Output | void>;
}

export type Tools = Record<string, Tool>;

export const TEXT = { type: 'string' } as const;
export const SWITCH = { type: 'boolean' } as const;
