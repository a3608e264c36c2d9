import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import { readText } from '../read-text.js';

/** The most that a Kubernetes Secret holds. */
const MAX_BYTES = 1024 * 1024;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

/** A Secret's `data`, from a YAML file and from `key=value`, `key#base64=value` and `key#file=path`. No error quotes a value. */
export function readContent(pairs: string[], file: string | undefined): Record<string, string> {
  const given = pairs.map((pair): [string, string] => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw new Error('an argument is not key=value; quote a value with spaces');
    return [key, value];
  });
  const entries = [...(file === undefined ? [] : entriesIn(file)), ...given].map(([key, value]) => decode(key, value));
  if (entries.reduce((sum, [, bytes]) => sum + bytes.length, 0) > MAX_BYTES)
    throw new Error('the content is larger than 1 MiB, which is all that a Secret can hold');
  return Object.fromEntries(entries.map(([key, bytes]) => [key, bytes.toString('base64')]));
}

function entriesIn(file: string): [string, string][] {
  const text = readText(file === '-' ? 0 : file, file);
  try {
    // Every value stays as it was written, so a password such as 007 or no is not read as something else.
    const document: unknown = parse(text, { schema: 'failsafe', merge: true, logLevel: 'error' });
    return Object.entries(z.record(z.string(), z.string()).parse(document));
  } catch (cause) {
    throw new Error(`${file} is not a YAML or JSON map of keys to text; write a line "key: value" for each`, { cause });
  }
}

function decode(spelling: string, value: string): [string, Buffer] {
  const [, key, form] = /^([a-zA-Z0-9][\w.-]{0,252})(?:#(base64|file))?$/.exec(spelling) ?? [];
  if (key === undefined)
    throw new Error('a key may have letters, digits, "-", "_" and ".", and end in #base64 or #file');
  if (form === undefined) return [key, Buffer.from(value)];
  if (form === 'base64') {
    if (!BASE64.test(value.replace(/\s/g, '')))
      throw new Error(`the value of "${key}" is not base64; leave out #base64`);
    return [key, Buffer.from(value, 'base64')];
  }
  try {
    return [key, readFileSync(value)];
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new Error(`cannot read the file for "${key}" (${code}); check the path`, { cause });
  }
}
