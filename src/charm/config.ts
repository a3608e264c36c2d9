import * as z from 'zod';
import { CharmError } from './error.js';
import { parseCharmYaml } from './yaml.js';

/** An option's value; null when unset. JSON would round an integer beyond 2^53, so one travels as its digits. */
export type ConfigValue = string | number | boolean | { digits: string } | null;
export type Config = Record<string, ConfigValue>;

const OptionType = z.enum(['string', 'int', 'float', 'boolean', 'secret']);
type OptionType = z.infer<typeof OptionType>;

const ConfigFile = z.object({
  options: z
    .record(z.string(), z.object({ type: OptionType.nullish(), default: z.unknown().optional() }).nullable())
    .nullish(),
});

export type Options = Map<string, { type: OptionType; default: ConfigValue }>;

const EXPECTED: Record<OptionType, string> = {
  string: 'a string',
  int: 'an int',
  float: 'a float',
  boolean: 'a boolean',
  secret: 'a secret URI',
};

export function parseOptions(text: string): Options {
  const options: Options = new Map();
  for (const [name, option] of Object.entries(parseCharmYaml('config.yaml', text, ConfigFile).options ?? {})) {
    const type = option?.type ?? 'string';
    // Juju reads an empty default of any other type as none.
    const given = type !== 'string' && option?.default === '' ? null : option?.default;
    options.set(name, { type, default: check(`config.yaml: the default of "${name}"`, type, given) });
  }
  return options;
}

/** Every option with its value in force, by name. Errors never quote a value, which may be a password. */
export function resolveConfig(options: Options, given: Record<string, unknown>): Config {
  const unknown = Object.keys(given).find((name) => !options.has(name));
  if (unknown !== undefined) {
    const names = [...options.keys()];
    const known = names.length === 0 ? 'none' : names.slice(0, 20).join(', ') + (names.length > 20 ? ', …' : '');
    throw new CharmError(`unknown config option "${unknown}"; the charm has ${known}`);
  }
  const resolved = [...options].map(([name, option]): [string, ConfigValue] => {
    const value = Object.hasOwn(given, name) ? given[name] : null;
    return [name, check(`config option "${name}"`, option.type, value) ?? option.default];
  });
  return Object.fromEntries(resolved.sort(([a], [b]) => (a < b ? -1 : 1)));
}

function check(what: string, type: OptionType, value: unknown): ConfigValue {
  if (value === null || value === undefined) return null;
  const checked = asType(type, value);
  if (checked !== undefined) return checked;
  const advice = type === 'int' && Number.isInteger(value) ? ' beyond 2^53; put such a one in quotes' : '';
  throw new CharmError(`${what} must be ${EXPECTED[type]}, not ${describe(value)}${advice}`);
}

function asType(type: OptionType, value: unknown): ConfigValue | undefined {
  switch (type) {
    case 'string':
      return typeof value === 'string' ? value : undefined;
    case 'secret':
      return typeof value === 'string' && (value === '' || value.startsWith('secret:')) ? value : undefined;
    case 'boolean':
      return typeof value === 'boolean' ? value : undefined;
    case 'float':
      return typeof value === 'bigint' || Number.isFinite(value) ? Number(value) : undefined;
    case 'int':
      return asInt(value);
  }
}

function asInt(value: unknown): ConfigValue | undefined {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? value : undefined;
  const whole = typeof value === 'string' && /^-?\d{16,19}$/.test(value) ? BigInt(value) : value;
  if (typeof whole !== 'bigint' || BigInt.asIntN(64, whole) !== whole) return undefined;
  return Number.isSafeInteger(Number(whole)) ? Number(whole) : { digits: whole.toString() };
}

function describe(value: unknown): string {
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  if (typeof value === 'number' && !Number.isInteger(value)) return 'a fraction';
  return typeof value === 'bigint' ? 'a number' : `a ${typeof value}`;
}
