import * as z from 'zod';
import { type ConfigValue, type Options, resolveConfig } from '../../charm/config.js';
import { parseCharmYaml } from '../../charm/yaml.js';
import { readText } from '../read-text.js';

type OptionType = NonNullable<ReturnType<Options['get']>>['type'];

/** Values by option, as a command line or a file gave them. `null` asks for the default. */
export type Settings = Map<string, unknown>;

const Values = z.record(z.string(), z.unknown());
const PrintedConfig = z.object({
  application: z.string(),
  settings: z.record(z.string(), z.object({ value: z.unknown().optional(), source: z.string().optional() })),
});

/** `key=value`, or `key=@file` for the text of a file. */
export function readPairs(pairs: string[]): Settings {
  const settings: Settings = new Map();
  for (const pair of pairs) {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    // The argument is not quoted back: it may be a password that lost its key.
    if (key === undefined || value === undefined)
      throw new Error('a setting is not key=value; quote a value that has spaces');
    if (settings.has(key)) throw new Error(`the option "${key}" is given twice; keep one`);
    settings.set(key, value.startsWith('@') ? readText(value.slice(1), `the file for "${key}"`) : value);
  }
  return settings;
}

/** Juju's config file, which has the values under the application's name, or what `billet config` prints. */
export function readSettingsFile(file: string, application: string): Settings {
  const document = parseCharmYaml(file, readText(file === '-' ? 0 : file, file), Values);
  const printed = PrintedConfig.safeParse(document).data;
  if (printed) {
    const entries = Object.entries(printed.settings);
    return new Map(entries.map(([key, { value = null, source }]) => [key, source === 'default' ? null : value]));
  }
  const values = Values.nullable().safeParse(document[application]);
  if (!values.success)
    throw new Error(`${file} has no settings for "${application}"; indent them under a line "${application}:"`);
  return new Map(Object.entries(values.data ?? {}));
}

/** Checks `settings` against the charm's options, and gives each value as a spec holds it. */
export function toSpecConfig(options: Options, settings: Settings): Record<string, unknown> {
  const typed = [...settings].map(([key, value]): [string, unknown] => {
    const type = options.get(key)?.type;
    if (type === 'string' && ['bigint', 'number', 'boolean'].includes(typeof value))
      throw new Error(`config option "${key}" must be a string; put its value in quotes`);
    return [key, type && typeof value === 'string' ? fromText(type, value) : value];
  });
  const config = resolveConfig(options, Object.fromEntries(typed));
  return Object.fromEntries(typed.map(([key, value]) => [key, value === null ? null : inSpec(config[key] ?? null)]));
}

/** The value that `text` spells for an option of this type. Text that spells none is left for the type check to refuse. */
export function fromText(type: OptionType, text: string): unknown {
  if (type === 'int' && /^[+-]?\d+$/.test(text)) return BigInt(text);
  if (type === 'float' && /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text)) return Number(text);
  if (type === 'boolean' && /^(true|t|1|false|f|0)$/i.test(text)) return /^[t1]/i.test(text);
  return text;
}

function inSpec(value: ConfigValue): unknown {
  return value !== null && typeof value === 'object' ? value.digits : value;
}
