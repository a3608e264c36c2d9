import { parse, YAMLParseError } from 'yaml';
import * as z from 'zod';
import { checkSyntaxSize } from '../../charm/yaml-limits.js';
import type { Bag } from '../../protocol/data.js';
import { lookUp } from '../dictionaries.js';
import { type Arguments, UsageError } from './arguments.js';
import type { Output } from './format.js';
import type { ReadFile } from './tool.js';

const SettingsFile = z.record(z.string(), z.union([z.string(), z.boolean(), z.null()])).nullish();

export function parsePairs(words: string[]): [string, string][] {
  return words.map((word, index) => {
    const at = word.indexOf('=');
    // The word itself may be a password.
    if (at < 1) throw new UsageError(`expected key=value, but setting ${index + 1} is not of that form`);
    checkKey(word.slice(0, at));
    return [word.slice(0, at), word.slice(at + 1)];
  });
}

/** The settings of `--file`, then those of `words`, which override them. A null is an empty string. */
export async function readSettings(args: Arguments, words: string[], readFile: ReadFile): Promise<Bag> {
  const [file, pairs] = [args.text('file'), parsePairs(words)];
  const fromFile = file === undefined ? [] : parseSettingsFile((await readFile(file)).toString());
  return Object.fromEntries([...fromFile, ...pairs]);
}

function parseSettingsFile(text: string): [string, string][] {
  const document = parseDocument(text.replace(/^\uFEFF/, ''));
  const { success, data } = SettingsFile.safeParse(document);
  if (!success) throw new Error('the file must hold a YAML or JSON map of strings');
  Object.keys(document ?? {}).forEach(checkKey);
  return Object.entries(data ?? {}).map(([key, value]) => [key, String(value ?? '')]);
}

/** Every schema on its way would drop this key in silence. */
function checkKey(key: string): void {
  if (key === '__proto__') throw new UsageError('the key __proto__ cannot be stored; use another');
}

function parseDocument(text: string): unknown {
  try {
    // Much quicker, and it is what current charms send.
    return JSON.parse(text, numberAsWritten);
  } catch {
    return parseYaml(text);
  }
}

function numberAsWritten(_: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === 'number' ? context?.source : value;
}

/** Every scalar but null stays as it was written, so `010` and `yes` are kept. */
function parseYaml(text: string): unknown {
  try {
    checkSyntaxSize(text);
    return parse(text, { schema: 'failsafe', customTags: ['null'], uniqueKeys: false, logLevel: 'error' });
  } catch (cause) {
    throw new Error(`the file is not valid YAML: ${faultIn(cause as Error)}`, { cause });
  }
}

/** The parser's own messages may quote a password. */
function faultIn(error: Error): string {
  if (error instanceof YAMLParseError) return `${error.code} at line ${error.linePos?.[0].line}`;
  return error instanceof ReferenceError ? 'it has a bad alias; quote a value that begins with *' : error.message;
}

/** An empty value deletes its key. */
export function merged(bag: Bag | undefined, settings: Bag): Bag {
  return Object.fromEntries(Object.entries({ ...bag, ...settings }).filter(([, value]) => value !== ''));
}

/** One value, or all of them for `-` or no key. */
export function pick(bag: Bag, key: string | undefined): Output {
  return key === undefined || key === '-' ? bag : (lookUp(bag, key) ?? null);
}
