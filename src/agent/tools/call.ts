import { lstatSync, readFileSync, readlinkSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { lookUp } from '../dictionaries.js';
import { REDACTED } from '../unit/redactor.js';
import { type Flags, parseArguments, UsageError } from './arguments.js';
import type { ToolContext } from './context.js';
import { formatOutput } from './format.js';
import { tools } from './table.js';

export interface ToolCall {
  tool: string;
  args: string[];
  /** The caller's working directory. */
  folder: string;
  readInput(): Promise<Buffer>;
}

export interface ToolResult {
  code: number;
  stdout: string;
  stderr: string;
}

const MAX_INPUT_BYTES = 16 * 1024 * 1024;

const COMMON_FLAGS: Flags = {
  help: { type: 'boolean', short: 'h' },
  format: { type: 'string' },
  output: { type: 'string', short: 'o' },
};

export async function callTool(call: ToolCall, context: ToolContext): Promise<ToolResult> {
  const { tool: name, args: words, folder } = call;
  try {
    const tool = lookUp(tools, name);
    if (!tool) throw new UsageError(`unknown hook tool "${name}"`);
    const args = parseArguments(words, { ...COMMON_FLAGS, ...tool.flags });
    const usage = `Usage: ${name} ${tool.usage}`.trim();
    if (args.isOn('help')) return { code: 0, stdout: `${usage}\n${tool.help?.(context) ?? ''}`, stderr: '' };
    const [least, most] = tool.arity;
    const count = args.positionals.length;
    if (count < least || count > most)
      throw new UsageError(`too ${count < least ? 'few' : 'many'} arguments. ${usage}`);
    const file = outputFile(args.text('output'), folder);
    const value = await tool.run(args, context, (path) => readNamed(path, call));
    const format = args.text('format') ?? 'smart';
    const text = value === undefined ? '' : formatOutput(value, format);
    const printed = tool.bare && format === 'smart' ? text.slice(0, -1) : text;
    if (file !== undefined) writeFileSync(file, printed);
    return { code: 0, stdout: file === undefined ? printed : '', stderr: '' };
  } catch (error) {
    const result = failure(error);
    return { ...result, stderr: withoutSettings(result.stderr, call, context) };
  }
}

/** After an empty variable, `password=…` is taken for an id or a flag's value, and any error might quote it. */
function withoutSettings(message: string, { args, folder }: ToolCall, { redactor }: ToolContext): string {
  const settings = args.filter((word) => /^[^-=][^=]*=./s.test(word)).sort((a, b) => b.length - a.length);
  // The charm's own trace of the failed command quotes it too.
  for (const setting of settings) redactor.addSecret({ setting });
  return settings.reduce((rest, word) => {
    const hidden = (): string => word.slice(0, word.indexOf('=') + 1) + REDACTED;
    return rest.replaceAll(resolve(folder, word), hidden).replaceAll(word, hidden);
  }, message);
}

export function failure(error: unknown): ToolResult {
  return { code: error instanceof UsageError ? 2 : 1, stdout: '', stderr: `ERROR ${(error as Error).message}\n` };
}

async function readNamed(path: string, call: ToolCall): Promise<Buffer> {
  // To the agent, /dev/stdin is its own.
  return path === '-' || path === '/dev/stdin' ? call.readInput() : readInputFile(resolve(call.folder, path));
}

export function readInputFile(path: string): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || !isRegular(path)) throw new Error(`${path} is missing or is no regular file; use - for standard input`);
  if (stats.size > MAX_INPUT_BYTES) throw new Error('the limit for the input of a hook tool is 16 MiB');
  return readFileSync(path);
}

/** Nothing, for the caller's standard output. */
function outputFile(given: string | undefined, folder: string): string | undefined {
  if (given === undefined || given === '-' || given === '/dev/stdout') return undefined;
  const path = resolve(folder, given);
  if (path === '/dev/null' || isRegular(path)) return path;
  throw new Error(`${path} is no regular file; leave out -o, and redirect standard output`);
}

/** Or would be, once made. On a pipe or a device the agent could wait for ever, and /dev/fd holds its own files. */
function isRegular(path: string): boolean {
  if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) return false;
  const folder = realpathSync(dirname(path));
  if (folder.startsWith(`/proc/${process.pid}/`)) return false;
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return !isLink || isRegular(resolve(folder, readlinkSync(path)));
}
