import type * as z from 'zod';
import { ProviderError } from '../error.js';

/** Values are trimmed, since a Secret made from a file ends in a newline. No message quotes one. */
export function readCredentials<Schema extends z.ZodType>(
  schema: Schema,
  credentials: Record<string, string>,
): z.infer<Schema> {
  const entries = Object.entries(credentials).map(([key, value]) => [key, value.trim().replaceAll('\r\n', '\n')]);
  const parsed = schema.safeParse(Object.fromEntries(entries));
  if (parsed.success) return parsed.data;
  if (entries.length === 0) throw new ProviderError('auth', 'the Cloud needs a credentialsRef to a Secret with data');
  const problems = parsed.error.issues.map(({ path: [key], message }) => {
    if (key === undefined) return message;
    return key in credentials ? `"${String(key)}": ${message}` : `it has no "${String(key)}"`;
  });
  throw unusable(problems.join('; '));
}

export function unusable(why: string): ProviderError {
  return new ProviderError('auth', `the credentials Secret cannot be used: ${why}`);
}
