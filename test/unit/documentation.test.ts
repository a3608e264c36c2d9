import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { toOpenApi } from '../../src/api/crd.js';
import { kinds } from '../../src/api/kinds.js';
import { REASONS } from '../../src/api/reasons.js';

interface Schema {
  description?: string;
  properties?: Record<string, Schema>;
  items?: Schema;
}

function undescribed(schema: Schema, path: string): string[] {
  const fields = Object.entries((schema.items ?? schema).properties ?? {}).filter(([name]) => name !== 'metadata');
  return [
    ...(schema.description ? [] : [path]),
    ...fields.flatMap(([name, field]) => undescribed(field, `${path}.${name}`)),
  ];
}

test('kubectl explain has a description for every field', () => {
  expect(kinds.flatMap((kind) => undescribed(toOpenApi(kind) as Schema, kind.kind))).toEqual([]);
});

test('the troubleshooting page has a row for each reason, and no other', () => {
  const rows = [...readFileSync('docs/troubleshooting.md', 'utf8').matchAll(/^\| `([A-Z]\w+)` /gm)].map(
    ([, reason]) => reason,
  );
  expect(rows.sort()).toEqual(Object.keys(REASONS).sort());
});
