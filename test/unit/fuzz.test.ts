import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseActions } from '../../src/charm/actions.js';
import { parseDocuments } from '../../src/charm/bundle/document.js';
import { parseOptions } from '../../src/charm/config.js';
import { CharmError } from '../../src/charm/error.js';
import { parseMetadata } from '../../src/charm/metadata.js';
import { checkTree } from '../../src/charm/paths.js';
import { countValues, readMessage } from '../../src/links/uplink.js';
import { ToOperator } from '../../src/protocol/messages.js';

// Constraints and placement are fuzzed in juju-syntax.test.ts, and the arguments of tools in hook-tools.test.ts.

const seeded = { seed: 9, numRuns: 1000 };

const unit = { id: 'a', phase: 'busy', admitted: true, settledRelations: [1], resigned: false, ports: ['80/tcp'] };
const own = { bags: { 1: { key: 'va"l,[ue\\' } }, secrets: {}, tracked: {} };
const MESSAGES = [
  {
    type: 'report',
    report: {
      serial: 1,
      version: '',
      addresses: [],
      dropped: [],
      units: [{ ...unit, workload: { state: 'Active', message: '' } }],
    },
  },
  { type: 'request', id: 1, request: { ask: 'commit', unitId: 'a', commit: { sequence: 1, own } } },
  { type: 'lxd', id: 1, answer: { outcome: 'replied', status: 200, text: '{}' } },
  { type: 'installed', installed: { build: { agent: '0'.repeat(64) }, arch: 'x64', restarting: false } },
];

test('a link message with any part replaced is read as the schema says, or refused without being quoted', async () => {
  const outcomes = new Set<string>();
  const garbled = fc.tuple(fc.constantFrom(...MESSAGES), fc.nat(25), fc.jsonValue()).map(([message, place, value]) => {
    let index = 0;
    return JSON.stringify(message, (_, each) => (index++ === place ? value : each));
  });
  const cut = fc.tuple(garbled, fc.nat(200)).map(([json, at]) => json.slice(0, at) + json.slice(at + 1));
  await fc.assert(
    fc.property(fc.oneof(garbled, cut), fc.constantFrom(1, 5000), (json, values) => {
      const read = () => readMessage(Buffer.from(json), values);
      let expected;
      try {
        expected = ToOperator.parse(JSON.parse(json));
      } catch {
        outcomes.add('refused');
        return void expect(read).toThrow(/^the agent sent an unreadable message$/);
      }
      outcomes.add(expected.type);
      expect(read()).toEqual(expected);
    }),
    seeded,
  );
  expect(outcomes.size).toBe(MESSAGES.length + 1);
});

test('the values of any JSON are counted, whatever its strings hold', async () => {
  const count = (value: unknown): number =>
    typeof value === 'object' && value
      ? 1 + (Object.values(value).reduce((sum, each) => sum + count(each), 0) || 1)
      : 1;
  await fc.assert(
    fc.property(fc.jsonValue(), (value) => countValues(Buffer.from(JSON.stringify(value))) === count(value)),
    seeded,
  );
});

test("any text in a charm's or bundle's YAML is read, or refused in one line", async () => {
  const words = [
    'name',
    'options',
    'type',
    'int',
    'default',
    'params',
    'peers',
    'storage',
    'applications',
    '__proto__',
  ];
  const signs = [
    ': ',
    ': ',
    '\n',
    '\n  ',
    '- ',
    '{',
    '}',
    '[',
    ']',
    ', ',
    '&a ',
    '*a',
    '<<: ',
    '!!set ',
    '? ',
    '"',
    '|',
    '---\n',
  ];
  const text = fc.array(fc.constantFrom(...words, ...signs, '1', '~', '\0'), { size: 'small', maxLength: 14 });
  const parsers = [parseMetadata, parseOptions, parseActions, (yaml: string) => parseDocuments('bundle', yaml)];
  await fc.assert(
    fc.property(fc.constantFrom('', 'a: ', 'name: a\n', 'options:\n  '), text, (start, parts) => {
      for (const parse of parsers) {
        try {
          parse(start + parts.join(''));
        } catch (error) {
          if (!(error instanceof CharmError) || error.message.includes('\n')) throw error;
        }
      }
    }),
    seeded,
  );
});

test('a tree is refused exactly when something is inside a file', async () => {
  const path = fc
    .array(fc.constantFrom('a', 'a-', 'a.b', 'a0'), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join('/'));
  const entry = fc.record({ path, type: fc.constantFrom('file' as const, 'folder' as const) });
  await fc.assert(
    fc.property(fc.uniqueArray(entry, { selector: ({ path }) => path }), (entries) => {
      const isBad = entries.some(
        ({ path, type }) => type === 'file' && entries.some((each) => each.path.startsWith(`${path}/`)),
      );
      if (isBad) expect(() => checkTree(entries)).toThrow('is inside the file');
      else checkTree(entries);
    }),
    seeded,
  );
});
