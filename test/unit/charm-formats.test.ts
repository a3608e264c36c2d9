import { mkdirSync, readFileSync, readlinkSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { parseOptions, resolveConfig } from '../../src/charm/config.js';
import { describeCharm } from '../../src/charm/describe.js';
import { asInlineFiles } from '../../src/charm/inline.js';
import { normalizeFiles } from '../../src/charm/pack.js';
import { unpackCharm } from '../../src/charm/unpack.js';
import { parseCharmYaml } from '../../src/charm/yaml.js';
import { scratchFolder } from '../support/scratch.js';
import { zip } from '../support/zip.js';

async function archive(entries: Parameters<typeof zip>[0]) {
  const file = join(scratchFolder(), 'test.charm');
  writeFileSync(file, await zip({ 'metadata.yaml': 'name: test', ...entries }));
  return file;
}

const CONFIG = `options:
  name: &text {type: string, default: café}
  other: {<<: *text}
  when: {default: 2020-01-01}
  time: {default: 12:30}
  mode: {type: int, default: 0644}
  debug: {type: boolean, default: off}
  ratio: {type: float, default: 1}
  empty: {type: int, default: ""}
  bare:
`;

test.each([
  ['clean', CONFIG],
  ['with CRLF and a BOM', `\uFEFF${CONFIG.replaceAll('\n', '\r\n')}`],
  ['between empty documents', `---\n# licence\n---\n${CONFIG}---\n`],
])('a config.yaml that is %s reads as Juju reads it', async (_, text) => {
  const { options } = await describeCharm(await archive({ 'config.yaml': text }));
  expect(resolveConfig(options, {})).toEqual({
    name: 'café',
    other: 'café',
    when: '2020-01-01',
    time: '12:30',
    mode: 420,
    debug: false,
    ratio: 1,
    empty: null,
    bare: null,
  });
});

test('a key keeps its text, while values, merges and anchors are read as before', async () => {
  const names = ['y', 'n', 'on', 'off', 'yes', 'No', 'null', '010', '1.10', '1_0'];
  const { options, actions } = await describeCharm(
    await archive({
      'config.yaml': `options:\n${names.map((name) => `  ${name}: {type: boolean, default: on}\n`).join('')}`,
      'actions.yaml': 'go: {params: {n: {type: integer}}}',
    }),
  );
  expect(resolveConfig(options, {})).toEqual(Object.fromEntries(names.map((name) => [name, true])));
  expect(actions.get('go')?.properties).toEqual({ n: { type: 'integer' } });
  expect(parseCharmYaml('', 'a: &a {&k 010: &v off}\nb: {<<: *a, *v : *k, c: [y: n]}', z.unknown())).toEqual({
    a: { '010': false },
    b: { '010': false, off: 8n, c: [{ y: false }] },
  });
});

test('config is checked by type, and an error never quotes the value', () => {
  const options = parseOptions(CONFIG);
  expect(resolveConfig(options, { name: '', mode: '9223372036854775807', debug: null })).toMatchObject({
    name: '',
    mode: { digits: '9223372036854775807' },
    debug: false,
  });
  for (const given of [
    { mode: 'hunter2' },
    { mode: 1.5 },
    { mode: 2 ** 60 },
    { name: 5 },
    { debug: 'hunter2' },
    { name: ['hunter2'] },
  ]) {
    expect(() => resolveConfig(options, given)).toThrow(/^config option "\w+" must be (?!.*hunter2)/);
  }
  expect(() => resolveConfig(options, { mode: 'x' })).toThrow(/must be an int, not a string$/);
  expect(() => resolveConfig(options, { mode: 2 ** 60 })).toThrow('put such a one in quotes');
  expect(() => resolveConfig(options, JSON.parse('{"__proto__": 1}'))).toThrow('unknown config option');
});

const bomb = [
  'a: &a0 [x, x, x, x, x, x, x, x, x]',
  ...[1, 2, 3, 4, 5, 6, 7, 8].map((n) => `b${n}: &a${n} [${`*a${n - 1}, `.repeat(9)}]`),
].join('\n');

test.each([
  [{ 'metadata.yaml': 'summary: nameless' }, 'metadata.yaml: name: a charm needs a name'],
  [{ 'metadata.yaml': 'name: a\n  b: c' }, /metadata.yaml: .* at line 1/],
  [{ 'metadata.yaml': 'name: a\n---\nname: b' }, 'more than one document'],
  [{ 'metadata.yaml': bomb }, 'with its aliases written out'],
  [{ 'metadata.yaml': `name: ${'x'.repeat(2 ** 20)}` }, 'larger than 1 MiB'],
  [{ 'config.yaml': 'options: {a: {type: list}}' }, 'config.yaml: options.a.type'],
  [{ 'config.yaml': 'options: {a: {type: int, default: x}}' }, 'the default of "a" must be an int'],
  [{ 'hooks/UP/UP/x': 'x' }, 'leaves the charm'],
  [{ out: { link: '../x' } }, 'the link "out" leaves the charm'],
  [{ 'a/root': { link: '..' }, out: { link: 'a/root/..' } }, 'the link "out" leaves the charm'],
  [{ here: { link: '.' }, 'here/file': 'x' }, '"here/file" is inside the link "here"'],
  [{ a: { link: 'b' }, b: { link: 'a' } }, 'loop'],
])('a bad charm is refused with its cause (%#)', async (entries, cause) => {
  await expect(describeCharm(await archive(entries))).rejects.toMatchObject({
    name: 'CharmError',
    message: expect.stringMatching(cause),
  });
});

test('unpacking keeps modes and links, and an upgrade removes only what the old archive brought', async () => {
  const folder = scratchFolder();
  let paths: string[] = [];
  const unpack = async (entries: Parameters<typeof zip>[0]) =>
    unpackCharm(await archive(entries), folder, { read: () => paths, write: (next) => (paths = next) });
  const plain = { text: 'x', mode: 0o100644 };
  await unpack({
    'hooks/install': plain,
    data: plain,
    'lib/old': plain,
    'was/folder': plain,
    link: { link: 'data' },
    'lib/main': plain,
    dispatch: { link: 'lib/main' },
  });
  expect(['hooks/install', 'data', 'lib/main'].map((path) => statSync(join(folder, path)).mode & 0o100)).toEqual([
    0o100, 0, 0o100,
  ]);
  expect(readlinkSync(join(folder, 'link'))).toBe('data');
  writeFileSync(join(folder, 'lib/state'), 'mine');
  await unpack({ was: 'now a file', 'link/inside': 'now a folder' });
  expect(['lib/state', 'was', 'link/inside'].map((path) => readFileSync(join(folder, path), 'utf8'))).toEqual([
    'mine',
    'now a file',
    'now a folder',
  ]);
  expect(
    ['lib/old', 'data', 'hooks'].filter((path) => statSync(join(folder, path), { throwIfNoEntry: false })),
  ).toEqual([]);
});

test("an upgrade that would put a file in place of the charm's own folder fails, and changes nothing", async () => {
  const folder = scratchFolder();
  let paths: string[] = [];
  const unpack = async (entries: Parameters<typeof zip>[0]) =>
    unpackCharm(await archive(entries), folder, { read: () => paths, write: (next) => (paths = next) });
  await unpack({ old: 'old', 'data/shipped': 'old', link: { link: 'data' } });
  mkdirSync(join(folder, 'data/deep/empty'), { recursive: true });
  writeFileSync(join(folder, 'data/deep/db'), 'mine');
  for (const data of ['a file', { link: 'elsewhere' }])
    await expect(unpack({ data })).rejects.toThrow(/has a file "data".* holds "data\/deep\/db"/);
  const read = (path: string) => readFileSync(join(folder, path), 'utf8');
  expect(['old', 'data/shipped', 'data/deep/db'].map(read)).toEqual(['old', 'old', 'mine']);

  await unpack({ 'link/deep': 'not through the link' });
  renameSync(join(folder, 'data/deep/db'), join(folder, 'db'));
  await unpack({ data: 'a file' });
  expect(['data', 'db'].map(read)).toEqual(['a file', 'mine']);
});

test('a file with one wrong byte is named, and never taken as it is', async () => {
  const file = await archive({
    'metadata.yaml': { text: 'name: test', mode: 0o100644 },
    'hooks/stop': '#!/bin/sh\nrm -r old',
  });
  writeFileSync(file, readFileSync(file, 'latin1').replace('rm -r old', 'rm -r oLd'), 'latin1');
  const damage = { name: 'CharmError', message: 'hooks/stop is damaged in the archive: its checksum is wrong' };
  await expect(asInlineFiles(file)).rejects.toMatchObject(damage);
  await expect(unpackCharm(file, scratchFolder(), { read: () => [], write() {} })).rejects.toMatchObject(damage);
});

test('inline scripts lose CRLF and a BOM, and other files are left as they are', () => {
  expect(normalizeFiles({ './hooks/start': '\uFEFF#!/bin/sh\r\ntrue\r\n', 'a.txt': 'x\r\n' })).toEqual([
    ['a.txt', 'x\r\n'],
    ['hooks/start', '#!/bin/sh\ntrue\n'],
  ]);
});
