import * as z from 'zod';
import { parseCharmYaml } from '../../charm/yaml.js';
import { readText } from '../read-text.js';

type Parameters = Record<string, unknown>;

export interface ParameterFlags {
  params?: string;
  stringArgs?: boolean;
}

/** Those of the file, overlaid with each `key.inner=value`. A value is YAML, unless `stringArgs`. */
export function readParameters(pairs: string[], { params: file, stringArgs }: ParameterFlags): Parameters {
  const text = file === undefined ? '' : readText(file === '-' ? 0 : file, file);
  // Through JSON before any change, so that the copies of a YAML anchor are no longer one object.
  const parameters = asJson(parseCharmYaml(file ?? '', text, z.record(z.string(), z.unknown()))) as Parameters;
  for (const pair of pairs) {
    const [, key, value = ''] = /^([a-z0-9][\w-]*(?:\.[a-z0-9][\w-]*)*)=(.*)$/is.exec(pair) ?? [];
    // The argument is not quoted back: it may be a password that lost its key.
    if (key === undefined)
      throw new Error('a parameter is not key=value or key.inner=value; quote a value with spaces');
    place(parameters, key.split('.'), stringArgs ? value : typed(key, value));
  }
  return parameters;
}

function typed(key: string, text: string): unknown {
  // To YAML, these are no value at all.
  if (/^\s*(#.*|~|null|---)?\s*$/i.test(text)) return text;
  let value: unknown;
  try {
    value = parseCharmYaml(key, text, z.unknown());
  } catch (cause) {
    throw new Error(`the value of "${key}" is not YAML; give --string-args to take it as text`, { cause });
  }
  return asJson(value);
}

function asJson(value: unknown): unknown {
  const exactly = (key: string, each: unknown): unknown => {
    if (typeof each !== 'bigint' && typeof each !== 'number') return each;
    if (typeof each === 'bigint' ? Number.isSafeInteger(Number(each)) : Number.isFinite(each)) return Number(each);
    throw new Error(`a number${key && ` for "${key}"`} is too large to pass exactly; put it in quotes`);
  };
  return JSON.parse(JSON.stringify(value, exactly));
}

function place(map: Parameters, [key = '', ...inner]: string[], value: unknown): void {
  if (inner.length === 0) return void (map[key] = value);
  const old = map[key];
  const isMap = typeof old === 'object' && old !== null && !Array.isArray(old);
  if (!isMap) map[key] = {};
  place(map[key] as Parameters, inner, value);
}
