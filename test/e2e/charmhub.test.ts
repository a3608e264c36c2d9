import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startCharmhub } from '../support/charmhub.js';
import { application, charmFiles, charmFrom } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

const REMOTE = { local: { allowRemoteCharms: true } };
const NO_AGENTS = { memory: { agents: false }, cloud: REMOTE };
const METADATA = 'name: test\nresources: {motd: {type: file, filename: motd.txt}}\n';

const edition = (text: string) => ({ 'metadata.yaml': METADATA, edition: text });
const pinOf = async (model: Model) => (await model.ready('Charm', 'test')).status.charmhub;

test('a channel is resolved once: no restart, replace or restore moves it, and an edit does', async () => {
  const hub = await startCharmhub();
  await hub.publish('test', edition('one'));
  hub.publishResource('motd', 'first');
  const model = await startModel(NO_AGENTS);
  const manifest = charmFrom({ charmhub: { name: 'test' } });
  await model.apply(manifest, application('web', { replicas: 0 }));
  const pin = { revision: 1, base: 'ubuntu@22.04', resources: { motd: 1 } };
  expect(await pinOf(model)).toEqual(pin);
  await model.ready('Application', 'web');
  await hub.publish('test', edition('two'));
  hub.publishResource('motd', 'second');

  const reloaded = async (change: () => Promise<unknown>) => {
    await model.stopOperator();
    await change();
    await model.kubectl([
      'patch',
      'bcharm/test',
      'bapp/web',
      '--subresource=status',
      '--type=merge',
      '-p',
      '{"status":null}',
    ]);
    await eventually(() => expect(model.get('Charm', 'test').status.charmhub).toBeUndefined());
    await model.startOperator();
    expect(await pinOf(model)).toEqual(pin);
    await model.ready('Application', 'web');
  };
  await reloaded(async () => (hub.isDown = true));
  hub.isDown = false;
  await reloaded(async () => {
    rmSync(model.path(`charms/${model.namespace}`), { recursive: true });
    await succeeds(model.kubectl(['replace', '-f', '-'], JSON.stringify(manifest)));
  });
  await reloaded(() => model.delete('Secret', 'billet-charm-test'));
  await succeeds(model.kubectl(['replace', '--force', '-f', '-'], JSON.stringify(manifest)));
  const { uid } = (await model.fetch('Charm', 'test')).metadata;
  await eventually(() => expect(model.get('Charm', 'test').metadata.uid).toBe(uid));
  expect(await pinOf(model)).toEqual(pin);

  await model.patch('Charm', 'test', { spec: { charmhub: { channel: 'stable' } } });
  expect(await pinOf(model)).toEqual({ ...pin, revision: 2, resources: { motd: 2 } });
  await model.delete('Charm', 'test');
  await model.delete('Application', 'web');
  await eventually(() => expect(model.fetch('Secret', 'billet-charm-test')).rejects.toMatchObject({ code: 404 }));
});

test('each failure is told in the words of Charmhub, and an outage heals', async () => {
  const hub = await startCharmhub();
  await hub.publish('test', edition('one'));
  await hub.publish('site', { 'bundle.yaml': '' });
  const model = await startModel({ memory: { agents: false } });
  const stalls = async (name: string, charmhub: object, message: RegExp) => {
    await model.apply(charmFrom({ charmhub }, name));
    await model.until('Charm', name, 'Stalled', { reason: 'CharmInvalid', message });
  };
  await stalls('unknown', { name: 'tset' }, /No such name\. \(name-not-found\)/);
  await stalls('base', { name: 'test', base: 'ubuntu@24.04' }, /it has stable for ubuntu@22.04 on amd64/);
  await stalls('bundle', { name: 'site' }, /is a bundle/);
  hub.isCorrupt = true;
  await stalls('corrupt', { name: 'test', revision: 1 }, /revision 1 of test has the sha256 \w+, not/);

  [hub.isCorrupt, hub.isDown] = [false, true];
  await model.apply(charmFrom({ charmhub: { name: 'test' } }), application('web'));
  await model.unready('Application', 'web', 'CharmFetchFailed', /Charmhub answered 503/);
  await refuses(model.billet(['deploy', 'ch:test']), 'Charmhub answered 503');
  hub.isDown = false;
  await model.skipUntil(() => expect(model.get('Charm', 'test').status.digest).toBeDefined());
  await model.until('Application', 'web', 'Stalled', { reason: 'CharmNotAllowed' });
});

test("refresh takes the channel's latest with its resources, for that application alone", async () => {
  const hub = await startCharmhub();
  const model = await startModel({ cloud: REMOTE });
  const report = 'status-set active "$(cat edition) $(cat "$(resource-get motd)") $(config-get port)"';
  const publish = (text: string, channel?: string) =>
    hub.publish(
      'test',
      charmFiles(model.path('hooks.log'), { 'config-changed': report, start: ':' }, edition(text)),
      channel,
    );
  const shows = (message: string) => model.until('Application', 'web', 'Ready', { message });
  await publish('one');
  hub.publishResource('motd', 'first');
  await succeeds(model.billet(['deploy', 'ch:test', 'web', '--config', 'port=80']));
  await succeeds(model.billet(['deploy', 'ch:test', 'other', '-n', '0']));
  await shows('one first 80');
  const { spec } = await model.fetch('Application', 'other');
  expect((await succeeds(model.billet(['refresh', 'web']))).stderr).toContain('up to date, with revision 1');

  await publish('two', 'edge');
  hub.publishResource('motd', 'second');
  await succeeds(model.billet(['refresh', 'web', '--channel', 'edge', '--config', 'port=81']));
  await shows('two second 81');
  await succeeds(model.billet(['refresh', 'web', '--revision', '1', '--resource', 'motd=1']));
  await shows('one first 81');
  expect(model.hooks('web/0').filter((hook) => hook === 'upgrade-charm')).toHaveLength(2);
  expect((await model.fetch('Application', 'other')).spec).toEqual(spec);
  await refuses(model.billet(['refresh', 'web', '--revision', '9']), 'revision 9 of test: No such release');
});
