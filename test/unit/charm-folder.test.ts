import { chmodSync, mkdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withArchive } from '../../src/charm/archive.js';
import { packFolder } from '../../src/charm/folder.js';
import { asInlineFiles } from '../../src/charm/inline.js';
import { folderWith } from '../support/charm-folder.js';

const FILES = { 'metadata.yaml': 'name: a\n', 'hooks/install': '#!/bin/sh\ntrue\n' };

async function pack(folder: string, maxBytes = 2 ** 20) {
  const file = join(folderWith({}), 'a.charm');
  await packFolder(folder, file, maxBytes);
  return file;
}

const listing = (file: string) =>
  withArchive(file, async (entries) =>
    entries
      .filter(({ type }) => type !== 'folder')
      .map(({ path, target, executable }) => (target ? `${path} -> ${target}` : executable ? `${path}*` : path)),
  );

test('modes and links are packed, and what is ignored is not', async () => {
  const folder = folderWith({
    ...FILES,
    '.jujuignore': '\uFEFF*.log\r\n# a note\r\n!keep.log\r\n/tests/\r\n',
    '.git/HEAD': '',
    '.billet/kubeconfig': '',
    'a.log': '',
    'keep.log': '',
    'tests/a': '',
    'lib/tests/b': '',
    'lib/tool': 'text',
  });
  chmodSync(join(folder, 'lib/tool'), 0o700);
  symlinkSync('install', join(folder, 'hooks/start'));
  expect(await listing(await pack(folder))).toEqual([
    'hooks/install*',
    'hooks/start -> install',
    'keep.log',
    'lib/tests/b',
    'lib/tool*',
    'metadata.yaml',
  ]);
});

test('what an entry point leads to is made executable, through any links', async () => {
  const scripts = ['src/charm.sh', 'src/do/backup', 'src/do/notes.txt', 'src/hook.py', 'src/other'];
  const folder = folderWith({ ...FILES, ...Object.fromEntries(scripts.map((path) => [path, 'true'])) });
  const links = {
    dispatch: 'src/charm.sh',
    actions: 'src/do',
    'hooks/start': '../alias',
    alias: 'src/hook.py',
    'hooks/stop': 'missing',
    other: 'src/other',
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(folder, path));
  expect((await listing(await pack(folder))).filter((line) => line.endsWith('*'))).toEqual([
    'hooks/install*',
    'src/charm.sh*',
    'src/do/backup*',
    'src/hook.py*',
  ]);
});

test('the same files pack to the same bytes, whatever their times and umask', async () => {
  const [first, second] = [folderWith(FILES), folderWith(FILES)];
  utimesSync(join(second, 'metadata.yaml'), 1e9, 1e9);
  chmodSync(join(second, 'metadata.yaml'), 0o600);
  expect(readFileSync(await pack(second))).toEqual(readFileSync(await pack(first)));
});

test('a link that leaves the charm, and a charm that is too large, are refused', async () => {
  const folder = folderWith(FILES);
  await expect(pack(folder, 100)).rejects.toThrow('packs to more than');
  symlinkSync('../outside', join(folder, 'link'));
  await expect(pack(folder)).rejects.toThrow('the link "link" leaves the charm');
});

test('a small text charm is inlined, with a hook saved on Windows mended', async () => {
  const folder = folderWith({ ...FILES, 'hooks/install': '\uFEFF#!/bin/sh\r\ntrue\r\n', 'notes.txt': 'a\r\n' });
  expect(await asInlineFiles(await pack(folder))).toEqual({ ...FILES, 'notes.txt': 'a\r\n' });
});

test.each<[string, Record<string, string | Buffer>, ((folder: string) => void)?]>([
  ['a binary file', { blob: Buffer.from([0xff, 0xfe]) }],
  ['a NUL', { blob: 'a\0b' }],
  ['much text', { text: 'a'.repeat(200 * 1024) }],
  ['a link', {}, (folder) => symlinkSync('metadata.yaml', join(folder, 'link'))],
  ['an empty folder', {}, (folder) => mkdirSync(join(folder, 'empty'))],
  ['an executable with no #!', { tool: 'true' }, (folder) => chmodSync(join(folder, 'tool'), 0o755)],
  ['a script that is not executable', { tool: '#!/bin/sh' }, (folder) => chmodSync(join(folder, 'tool'), 0o644)],
])('a charm with %s is not inlined', async (_, files, change) => {
  const folder = folderWith({ ...FILES, ...files });
  change?.(folder);
  expect(await asInlineFiles(await pack(folder))).toBeUndefined();
});
