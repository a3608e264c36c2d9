import { expect, test } from 'vitest';
import { application, machine, placedOn } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { isAlive } from '../support/processes.js';
import { eventually } from '../support/wait.js';

// That no two units of a machine are ever Executing together is checked for every test, in support/coherence.ts.

test('four units with slow hooks take turns, and each waiter names the holder and its hook', async () => {
  const model = await startModel();
  const slow = `mkdir '${model.path('inside')}' || exit 1; sleep 0.3; rmdir '${model.path('inside')}'`;
  await model.apply(
    model.charm({ install: slow, 'config-changed': slow, start: slow }),
    machine('box'),
    application('web', placedOn('box', 4)),
  );
  await model.ready('Application', 'web');

  const agents = model.history
    .versions('Unit')
    .flatMap(({ metadata, status }) => (status.agent ? [{ name: metadata.name, ...status.agent }] : []));
  expect(agents.filter(({ state }) => state === 'Error')).toEqual([]);
  expect(new Set(agents.filter(({ state }) => state === 'Executing').map(({ name }) => name)).size).toBe(4);
  const waiters = agents.filter(({ state }) => state === 'Waiting');
  expect(waiters.length).toBeGreaterThan(3);
  for (const { name, message } of waiters) {
    const [, holder] =
      /(web\/\d) holds the machine lock, running (install|leader-[a-z-]+|config-changed|start) hook/.exec(message) ??
      [];
    expect(holder, message).toBeDefined();
    expect(holder).not.toBe(name.replace('-', '/'));
  }
  await eventually(() => expect(model.get('Machine', 'box').status.lock).toBeUndefined());
});

test('a hung hook shows for how long, a waiter goes at once, and force kills the hook with its children (S7)', async () => {
  const model = await startModel();
  const hang = `[ $JUJU_UNIT_NAME = web/0 ] || exit 0
    env -i sleep 100000 & echo $! >>'${model.path('pids')}'
    (setsid sleep 100000 & echo $! >>'${model.path('pids')}')
    echo $$ >>'${model.path('pids')}'; wait`;
  await model.apply(model.charm({ install: hang }), machine('box'), application('web', placedOn('box')));
  await eventually(() => expect(model.read('pids').trim().split('\n')).toHaveLength(3));
  await model.apply(application('db', placedOn('box')), application('cache', placedOn('box')));

  await model.unready('Unit', 'db-0', 'WaitingForLock', 'web/0 holds the machine lock, running install hook');
  await eventually(() =>
    expect(model.get('Machine', 'box').status.lock).toMatchObject({
      holder: 'web/0',
      hook: 'install',
      waiters: expect.arrayContaining(['db/0', 'cache/0']),
    }),
  );
  model.clock.skip(6 * 60_000);
  await model.unready('Unit', 'web-0', 'RunningHooks', 'running install hook for over 5m');
  await model.unready('Application', 'db', 'WaitingForLock', 'for over 5m');

  await model.delete('Application', 'cache');
  await model.gone('Application', 'cache');
  await model.delete('Application', 'web');
  await model.unready('Application', 'web', 'Deleting', 'deletion waits for web/0: running install hook');
  await model.annotate('Unit', 'web-0', 'force-delete');
  await model.gone('Application', 'web');
  await model.ready('Application', 'db');
  expect(model.read('pids').trim().split('\n').map(Number).filter(isAlive)).toEqual([]);
  expect(model.hooks()).toEqual(['web/0 install', 'db/0 install', 'db/0 config-changed', 'db/0 start']);
});

test('update-status shows as Executing once it keeps a unit waiting', async () => {
  const model = await startModel();
  const charm = model.charm({ 'update-status': model.gate('done') });
  await model.apply(charm, machine('box'), application('web', { ...placedOn('box'), updateStatusSeconds: 1 }));
  await eventually(() => expect(model.hooks('web/0')).toContain('update-status'));
  await model.apply(application('db', placedOn('box')));
  await model.unready('Unit', 'db-0', 'WaitingForLock', 'web/0 holds the machine lock, running update-status hook');
  expect((await model.ready('Unit', 'web-0')).status.agent.state).toBe('Executing');
  model.open('done');
  await model.ready('Application', 'db');
});
