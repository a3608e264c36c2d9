import { readFileSync } from 'node:fs';
import type * as z from 'zod';

/** The error names the file and never quotes it, since it may hold secrets. */
export function readJson<T>(file: string, schema: z.ZodType<T>): T {
  const text = readFileSync(file, 'utf8');
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw new Error(`${file} is damaged`);
  }
}
