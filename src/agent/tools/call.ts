import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Flags, parseArguments, UsageError } from './arguments.js';
import type { ToolContext } from './context.js';
import { formatOutput } from './format.js';
import { tools } from './table.js';

export interface ToolCall {
  tool: string;
  args: string[];
  /** The caller's working directory. */
  folder: string;
}

export interface ToolResult {
  code: number;
  stdout: string;
  stderr: string;
}

const COMMON_FLAGS: Flags = {
  help: { type: 'boolean', short: 'h' },
  format: { type: 'string' },
  output: { type: 'string', short: 'o' },
};

export function callTool({ tool: name, args: words, folder }: ToolCall, context: ToolContext): ToolResult {
  try {
    const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
    if (!tool) throw new UsageError(`unknown hook tool "${name}"`);
    const args = parseArguments(words, { ...COMMON_FLAGS, ...tool.flags });
    const usage = `Usage: ${name} ${tool.usage}`;
    if (args.isOn('help')) return { code: 0, stdout: `${usage}\n`, stderr: '' };
    const [least, most] = tool.arity;
    const count = args.positionals.length;
    if (count < least || count > most)
      throw new UsageError(`too ${count < least ? 'few' : 'many'} arguments. ${usage}`);
    const value = tool.run(args, context);
    const printed = value === undefined ? '' : formatOutput(value, args.text('format') ?? 'smart');
    const file = args.text('output');
    if (file !== undefined) writeFileSync(resolve(folder, file), printed);
    return { code: 0, stdout: file === undefined ? printed : '', stderr: '' };
  } catch (error) {
    return { code: error instanceof UsageError ? 2 : 1, stdout: '', stderr: `ERROR ${(error as Error).message}\n` };
  }
}
