import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { holderName } from '../../src/api/charm.js';
import { GRACE_MS } from '../../src/controllers/charm/discard.js';
import { folderWith } from '../support/charm-folder.js';
import { application } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { charmFolder, refuses, succeeds } from '../support/verbs.js';
import { serve, sha256 } from '../support/zip.js';

const NO_AGENTS = { memory: { agents: false } };
const METADATA = { 'metadata.yaml': 'name: test\nresources: {data: {type: file, filename: data.bin}}\n' };

test('an uploaded resource reaches the hook, a new one upgrades the unit, and the old one is cleared away', async () => {
  const model = await startModel();
  const big = randomBytes(1024 ** 2);
  const files = folderWith({ big, empty: '' });
  const report = 'status-set active "$(sha256sum <"$(resource-get data)")"';
  const folder = charmFolder(model, { 'config-changed': report, start: ':' }, METADATA);
  await refuses(
    model.billet(['deploy', folder, '--resource', `date=${files}/big`]),
    'no file resource "date"; it has data',
  );
  await succeeds(model.billet(['deploy', folder, 'web', '--resource', `data=${files}/big`]));
  await model.until('Application', 'web', 'Ready', { message: sha256(big) });

  await refuses(model.billet(['attach-resource', 'web', 'data=3']), 'only with a charm from Charmhub');
  await refuses(model.billet(['attach-resource', 'web', `data=${files}`]), 'there is no file');
  await succeeds(model.billet(['attach-resource', 'web', `data=${join(files, 'empty')}`]));
  await model.until('Application', 'web', 'Ready', { message: sha256('') });
  expect(model.hooks('web/0').slice(-2)).toEqual(['upgrade-charm', 'config-changed']);

  const holders = () => model.names('Charm').filter((name) => name.startsWith('resource-'));
  await model.skipUntil(() => expect(holders()).toEqual([holderName({ sha256: sha256(''), size: 0 })]), GRACE_MS / 2);
  expect((await model.kubectl(['get', 'configmaps', '-l', 'billet.dev/upload', '-o', 'name'])).stdout).toBe('');
});

test('a resource at a URL is checked and retried, and a source that cannot work is refused', async () => {
  let isUp = false;
  const url = await serve((_, response) => void response.writeHead(isUp ? 200 : 503).end('content'));
  const model = await startModel(NO_AGENTS);
  const wanting = (resources: object) => model.apply(application('web', { replicas: 0, resources }));
  await model.apply(model.charm({}, METADATA));
  await expect(wanting({ data: { url } })).rejects.toThrow('url and sha256 must be set together');
  await expect(wanting({ data: {} })).rejects.toThrow('set exactly one of url, revision, upload');

  await wanting({ data: { url, sha256: sha256('content') } });
  await model.unready('Application', 'web', 'CharmFetchFailed', /resource data: cannot fetch .* 503/);
  isUp = true;
  await model.skipUntil(() =>
    expect(model.get('Application', 'web').status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Ready', status: 'True' }),
    ),
  );
  await wanting({ data: { url, sha256: sha256('other') } });
  await model.until('Application', 'web', 'Stalled', { message: /resource data: the file at the url has the sha256/ });
  await wanting({ data: { revision: 1 } });
  await model.until('Application', 'web', 'Stalled', { message: /for a charm from Charmhub/ });
  await wanting({ date: { revision: 1 } });
  await model.until('Application', 'web', 'Stalled', { message: /no file resource "date"/ });
});

test('refresh --path changes charm and config in one write, and drops only what the new charm lacks', async () => {
  const model = await startModel(NO_AGENTS);
  const spec = async (name = 'web') => (await model.fetch('Application', name)).spec;
  const metadata = 'name: test\nprovides: {site: http}\nstorage: {logs: {type: filesystem, multiple: {range: 1-3}}}\n';
  const old = charmFolder(model, {}, { 'metadata.yaml': metadata });
  const flags = ['--config', 'port=80', '--config', 'greeting=hi', '--storage', 'logs=2', '--bind', 'outer site=inner'];
  await succeeds(model.billet(['deploy', old, 'web', '-n', '0', ...flags]));
  const before = await spec();
  expect(before).toMatchObject({ storage: { logs: { count: 2 } }, bindings: { '': 'outer', site: 'inner' } });

  const next = charmFolder(
    model,
    {},
    { 'metadata.yaml': metadata, 'config.yaml': 'options: {port: {type: int}, loud: {type: boolean}}' },
  );
  await refuses(model.billet(['refresh', 'web']), 'give the new one with --path');
  await refuses(model.billet(['refresh', 'web', '--path', folderWith({ 'metadata.yaml': 'name: other' })]), '--switch');
  const { stderr } = await succeeds(
    model.billet(['refresh', 'web', '--path', next, '--config', 'loud=true', '--trust']),
  );
  expect(stderr).toMatch(/dropped from config.*: greeting/);
  const after = await model.fetch('Application', 'web');
  expect(after.metadata.generation).toBe(2);
  expect(after.spec).toEqual({
    ...before,
    trust: true,
    config: { port: 80, loud: true },
    charmRef: expect.not.objectContaining(before.charmRef),
  });
  expect((await succeeds(model.billet(['refresh', 'web', '--path', next]))).stderr).toContain('up to date');

  const subordinate = folderWith({
    'metadata.yaml': 'name: logs\nsubordinate: true\nrequires: {host: {interface: juju-info, scope: container}}',
  });
  await refuses(model.billet(['deploy', subordinate, '-n', '2']), 'is a subordinate');
  await succeeds(model.billet(['deploy', subordinate]));
  expect(await spec('logs')).toMatchObject({ replicas: 0 });
});
