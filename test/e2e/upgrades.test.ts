import { expect, test } from 'vitest';
import { application } from '../support/manifests.js';
import { startModel } from '../support/model.js';

test('an upgrade rolls with the leader last, stops at the first failure, and the old charm heals it', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await model.apply(application('web', { replicas: 3 }));
  await model.ready('Application', 'web');
  const upgraded = () => model.hooks().flatMap((line) => /^(\S+) upgrade-charm/.exec(line)?.[1] ?? []);
  const upgradeTo = async (hook: string) => {
    await model.apply(model.charm({ 'upgrade-charm': hook }));
    await model.ready('Charm', 'test');
  };

  const alone = `mkdir '${model.path('upgrading')}' || exit 1; sleep 0.2; rmdir '${model.path('upgrading')}'`;
  await upgradeTo(alone);
  await model.ready('Application', 'web');
  expect(upgraded()).toEqual(['web/1', 'web/2', 'web/0']);

  await upgradeTo('exit 1');
  await model.unready('Application', 'web', 'HookFailed', 'web/1: hook "upgrade-charm" failed');
  await model.unready('Unit', 'web-2', 'WaitingToUpgrade');
  await model.restartOperator();
  await model.quiet();
  await upgradeTo(alone);
  await model.ready('Application', 'web');
  expect(new Set(upgraded().slice(3))).toEqual(new Set(['web/1']));
});

test('a halted upgrade to a charm without the peer relation keeps that relation for the old charm', async () => {
  const model = await startModel();
  const old = model.charm({}, { 'metadata.yaml': 'name: test\npeers: {ring: ring}' });
  await model.apply(old, application('web', { replicas: 2 }));
  const { peers } = (await model.ready('Application', 'web')).status;
  await model.apply(model.charm({ 'upgrade-charm': 'exit 1' }));
  await model.unready('Application', 'web', 'HookFailed');
  await model.apply(old);
  await model.ready('Charm', 'test');
  expect((await model.ready('Application', 'web')).status.peers).toEqual(peers);
  expect(model.hooks().filter((line) => line.endsWith('-departed'))).toEqual([]);
});
