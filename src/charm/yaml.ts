import { type Document, isAlias, isScalar, parseAllDocuments, Scalar, type Tags, visit } from 'yaml';
import type * as z from 'zod';
import { CharmError } from './error.js';
import { checkExpansion, checkSyntaxSize } from './yaml-limits.js';

export const MAX_YAML_BYTES = 1024 * 1024;

/** Juju reads YAML 1.1, except that dates and `12:30` stay strings. */
function jujuTags(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === 'string' || !(tag.format === 'TIME' || tag.tag.endsWith(':timestamp')));
}

/** A key is a name, so `no` and `010` stay as they are written. The library's `stringKeys` refuses an alias there. */
function keepKeysAsText(document: Document): void {
  const anchors = new Map<string, unknown>();
  visit(document, {
    Node(role, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      const meant = isAlias(node) ? anchors.get(node.source) : node;
      // The merge key is a symbol.
      if (!isScalar(meant) || ['string', 'symbol'].includes(typeof meant.value)) return undefined;
      if (role === 'key') return new Scalar(meant.source ?? '');
      // Its anchor may have gone with a key.
      return isAlias(node) ? new Scalar(meant.value) : undefined;
    },
  });
}

function onlyDocument(text: string): unknown {
  checkSyntaxSize(text);
  // Published charms repeat keys, and Juju takes the last.
  const options = { version: '1.1' as const, customTags: jujuTags, intAsBigInt: true, uniqueKeys: false };
  const values = parseAllDocuments(text, { ...options, logLevel: 'error' }).map((document): unknown => {
    if (document.errors[0]) throw document.errors[0];
    checkExpansion(document.contents);
    keepKeysAsText(document);
    return document.toJS({ maxAliasCount: -1 }) as unknown;
  });
  const [value, ...others] = values.filter((each) => each !== null);
  if (others.length > 0) throw new Error('it holds more than one document');
  return value;
}

/** Reads one of a charm's YAML files. Whole numbers arrive as bigints, since charms use all 64 bits. */
export function parseCharmYaml<T>(file: string, text: string, schema: z.ZodType<T>): T {
  let document: unknown;
  try {
    document = onlyDocument(text);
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
