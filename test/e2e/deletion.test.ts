import { expect, test } from 'vitest';
import { ProviderError } from '../../src/providers/error.js';
import { application, machine, placedOn, secret } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { isAlive } from '../support/processes.js';
import { eventually } from '../support/wait.js';

test('deleting a Machine tears down its units while its instance lives, and their replacements wait for it', async () => {
  const model = await startModel();
  await model.apply(
    model.charm({ remove: model.gate('removed') }),
    machine('box'),
    application('web', placedOn('box')),
  );
  await model.ready('Application', 'web');
  await model.delete('Machine', 'box');
  await model.unready('Machine', 'box', 'Deleting', 'deletion waits for web/0: running remove hook');
  expect(model.instances().map((id) => isAlive(model.pidOf(id)))).toEqual([true]);
  model.open('removed');
  await model.gone('Machine', 'box');
  expect(model.instances()).toEqual([]);
  await model.unready('Application', 'web', 'MachineNotFound');
  expect(model.names('Unit')).toEqual([]);
  await model.apply(machine('box'));
  await model.ready('Unit', 'web-1');
});

test.each([
  ['Unit', 'web-0', 'skip-hook'],
  ['Machine', 'box', 'force-delete'],
])('a failing stop hook holds up nothing else, and %s %s gets past it with %s (S6)', async (kind, name, annotation) => {
  const model = await startModel();
  await model.apply(
    model.charm({ stop: 'echo busy >&2; exit 1' }),
    machine('box'),
    application('web', placedOn('box')),
  );
  await model.ready('Application', 'web');
  await model.delete('Machine', 'box');
  await model.unready('Machine', 'box', 'HookFailed', 'web/0: hook "stop" failed with exit code 1: busy');
  const others = ['a', 'b', 'c', 'd', 'e'];
  await model.apply(...others.map((each) => machine(each)));
  for (const each of others) await model.ready('Machine', each);
  await model.annotate(kind, name, annotation);
  await model.gone('Machine', 'box');
  expect([model.instances().length, model.hooks().includes('web/0 remove')]).toEqual([5, annotation === 'skip-hook']);
});

test('a failed hook does not keep a deleted unit from its teardown', async () => {
  const model = await startModel();
  await model.apply(model.charm({ 'config-changed': '[ -z "$(config-get port)" ]' }), application('web'));
  await model.ready('Application', 'web');
  await model.patch('Application', 'web', { spec: { config: { port: 1 } } });
  await model.unready('Application', 'web', 'HookFailed');
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  expect(model.hooks('web/0').slice(-2)).toEqual(['stop', 'remove']);
});

test('a cloud that will not destroy is named, and keep-instance needs nothing of it', async () => {
  const model = await startModel({ memory: {} });
  await model.apply(machine('box'));
  const { id } = (await model.ready('Machine', 'box')).status.instance;
  model.memory.faults.refuse = () => new ProviderError('auth', 'UnauthorizedOperation');
  await model.delete('Machine', 'box');
  await model.unready('Machine', 'box', 'DestroyFailed', /UnauthorizedOperation.*keep-instance/);
  await model.annotate('Machine', 'box', 'keep-instance');
  await model.gone('Machine', 'box');
  model.memory.faults = {};
  await model.skipUntil(() => expect(model.get('Cloud', 'default').status.unclaimedInstances).toEqual([id]), 5000);
});

test('a deleted Machine waits out a create in flight, though its never-run units go at once', async () => {
  const model = await startModel({ memory: { agents: false } });
  let reply = () => {};
  model.memory.faults.beforeReply = (operation) =>
    operation === 'ensure' ? new Promise((resolve) => (reply = resolve)) : undefined;
  await model.apply(model.charm(), application('web'));
  await eventually(() => expect(model.memory.made).toBe(1));
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  const [name] = model.names('Machine');
  await model.unready('Machine', name!, 'Deleting');
  reply();
  await model.gone('Machine', name!);
  expect(model.memory.instances.size).toBe(0);
});

test.each(['Application', 'Namespace'])(
  'while its %s is paused, nothing is created, run or destroyed',
  async (kind) => {
    const model = await startModel();
    const name = kind === 'Namespace' ? model.namespace : 'web';
    await model.apply(model.charm(), application('web', { replicas: 2 }));
    await model.ready('Application', 'web');
    await model.annotate(kind, name, 'paused');
    for (const unit of ['web-0', 'web-1']) await model.until('Unit', unit, 'Paused');
    const [hooks, instances] = [model.hooks(), model.instances()];
    await model.patch('Application', 'web', { spec: { replicas: 3, config: { port: 80 } } });
    await model.delete('Unit', 'web-0');
    await model.unready('Application', 'web', 'Paused', 'billet.dev/paused');
    await model.quiet(400);
    expect([model.hooks(), model.instances(), model.names('Unit')]).toEqual([hooks, instances, ['web-0', 'web-1']]);

    await model.annotate(kind, name, 'paused', null);
    await model.ready('Application', 'web');
    await eventually(() => expect(model.names('Unit')).toEqual(['web-1', 'web-2', 'web-3']));
  },
);

test.each([false, true])(
  'deleting the namespace leaks nothing, though it takes the credentials too (forced: %s)',
  async (forced) => {
    const model = await startModel({ memory: {}, cloud: { credentialsRef: { name: 'login' } } });
    model.memory.accounts = { 'good-key': 'main' };
    await model.apply(
      secret('login', { key: 'good-key' }),
      model.charm({ stop: model.gate('stopped') }),
      machine('box'),
    );
    await model.apply(application('web', { replicas: 2, placement: [{ machine: 'box' }] }));
    await model.ready('Application', 'web');

    await model.delete('Namespace', model.namespace);
    await eventually(async () =>
      expect((await model.secrets()).map(({ metadata }) => metadata.deletionTimestamp)).not.toContain(undefined),
    );
    await model.gone('Charm', 'test');
    await model.unready('Cloud', 'default', 'Deleting', 'waiting for Machine');
    // Nothing that teardown needs may live in the operator's memory alone.
    await model.restartOperator();
    if (forced) await model.annotate('Namespace', model.namespace, 'force-delete');
    else model.open('stopped');
    await eventually(() => expect(model.fetch('Namespace', model.namespace)).rejects.toMatchObject({ code: 404 }));
    expect(model.memory.instances.size).toBe(0);
    expect(model.hooks().filter((line) => line.endsWith('remove'))).toHaveLength(forced ? 0 : 2);
  },
);

test('credentials are held only while a Cloud names them, and others keep their finalizers', async () => {
  const model = await startModel({ memory: {}, cloud: { credentialsRef: { name: 'old' } } });
  const finalizers = async (name: string) => (await model.fetch('Secret', name)).metadata.finalizers;
  await model.apply(secret('old', {}), secret('new', {}));
  await eventually(async () => expect(await finalizers('old')).toEqual(['billet.dev/teardown']));
  await model.patch('Secret', 'new', { metadata: { finalizers: ['example.com/backup'] } });
  await model.patch('Cloud', 'default', { spec: { credentialsRef: { name: 'new' } } });
  await eventually(async () =>
    expect([await finalizers('old'), await finalizers('new')]).toEqual([
      [],
      ['example.com/backup', 'billet.dev/teardown'],
    ]),
  );
  await model.delete('Cloud', 'default');
  await model.gone('Cloud', 'default');
  expect(await finalizers('new')).toEqual(['example.com/backup']);
});

test('an object that vanishes without its finalizer is still torn down', async () => {
  const model = await startModel();
  await model.apply(
    model.charm({ stop: model.gate('stopped') }),
    machine('box'),
    application('web'),
    application('db', placedOn('box')),
  );
  for (const name of ['web', 'db']) await model.ready('Application', name);
  for (const [kind, name] of [
    ['Application', 'web'],
    ['Machine', 'box'],
  ] as const) {
    await model.delete(kind, name);
    await model.patch(kind, name, { metadata: { finalizers: null } });
    await model.gone(kind, name);
  }
  await eventually(async () =>
    expect((await model.secrets()).filter(({ metadata }) => metadata.deletionTimestamp)).toHaveLength(2),
  );
  await model.restartOperator();
  model.open('stopped');
  await eventually(() =>
    expect([model.instances(), model.names('Unit'), model.names('Machine')]).toEqual([[], [], []]),
  );
  expect(model.hooks().filter((line) => line.endsWith('remove'))).toHaveLength(2);
});
