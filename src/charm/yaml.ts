import { parse, type Tags } from 'yaml';
import type { z } from 'zod';
import { CharmError } from './error.js';

export const MAX_YAML_BYTES = 1024 * 1024;
const MAX_ALIASES = 1000;

/** Juju reads YAML 1.1, except that dates and `12:30` stay strings. */
function jujuTags(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === 'string' || !(tag.format === 'TIME' || tag.tag.endsWith(':timestamp')));
}

/** Reads one of a charm's YAML files. Whole numbers arrive as bigints, since charms use all 64 bits. */
export function parseCharmYaml<T>(file: string, text: string, schema: z.ZodType<T>): T {
  let document: unknown;
  try {
    document = parse(text, {
      version: '1.1',
      customTags: jujuTags,
      intAsBigInt: true,
      // Published charms repeat keys, and Juju takes the last.
      uniqueKeys: false,
      maxAliasCount: MAX_ALIASES,
      logLevel: 'error',
    });
  } catch (cause) {
    const [summary = ''] = (cause as Error).message.split('\n');
    throw new CharmError(`${file}: ${summary.replace(/:$/, '')}`, { cause });
  }
  const result = schema.safeParse(document ?? {});
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const where = issue?.path.length ? `${issue.path.map(String).join('.')}: ` : '';
  throw new CharmError(`${file}: ${where}${issue?.message}`);
}
