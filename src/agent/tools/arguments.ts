import { parseArgs } from 'node:util';

/** Bad flags or arguments. Charm libraries tell this from other failures by its exit code, 2. */
export class UsageError extends Error {}

export type Flags = Record<string, { type: 'string' | 'boolean'; short?: string }>;

export interface Arguments {
  positionals: string[];
  text(flag: string): string | undefined;
  isOn(flag: string): boolean;
}

const BOOLEANS = new Map([
  ...['1', 't', 'true'].map((word) => [word, true] as const),
  ...['0', 'f', 'false'].map((word) => [word, false] as const),
]);

/** Flags may stand anywhere, and a boolean may have a value, as in `--application=False`. */
export function parseArguments(args: string[], flags: Flags): Arguments {
  const { tokens, positionals } = parseArgs({ args, options: flags, strict: false, tokens: true });
  const values = new Map<string, string | boolean>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const type = Object.hasOwn(flags, token.name) ? flags[token.name]?.type : undefined;
    if (!type) throw new UsageError(`unknown option ${token.rawName}`);
    const value = type === 'string' ? token.value : BOOLEANS.get(token.value?.toLowerCase() ?? 'true');
    if (value === undefined)
      throw new UsageError(`${token.rawName} needs ${type === 'string' ? 'a value' : 'true or false'}`);
    values.set(token.name, value);
  }
  return { positionals, text: (flag) => values.get(flag)?.toString(), isOn: (flag) => values.get(flag) === true };
}
