import { expect, test } from 'vitest';
import { applicationKind } from '../../src/api/application.js';
import { machineKind } from '../../src/api/machine.js';
import { relationKind } from '../../src/api/relation.js';
import { AllWatcher } from '../../src/gateway/juju/all-watcher.js';
import { ModelView } from '../../src/model/view.js';

function setUp() {
  const view = new ModelView();
  const watcher = new AllWatcher(view, 'model-uuid');
  const machine = (name: string, uid: string, status: object) =>
    machineKind.parse({ metadata: { name, uid, resourceVersion: '1' }, spec: {}, status });
  return {
    set: (name: string, status: object, uid = name) =>
      watcher.add(view.apply('machine', { after: machine(name, uid, status) })),
    remove: (name: string) => watcher.add(view.apply('machine', { before: machine(name, name, {}) })),
    async next() {
      const { deltas } = JSON.parse(await watcher.next());
      return deltas.map(([, type, { id }]: [string, string, { id: string }]) => `${type} ${id}`);
    },
  };
}

test('a machine shows once it has an id, only when Juju would see a change, and anew under another id', async () => {
  const { set, next } = setUp();
  set('box', {});
  expect(await next()).toEqual([]);
  set('box', { id: '0' });
  set('box', { id: '0', handledRetry: 'again' });
  set('box', { id: '1' });
  set('box', { id: '2' }, 'another uid');
  expect(await next()).toEqual(['change 0', 'remove 0', 'change 1', 'remove 1', 'change 2']);
});

test('a client that is far behind gets the difference, removals included', async () => {
  const { set, remove, next } = setUp();
  for (const id of ['0', '1', '2']) set(`m${id}`, { id });
  await next();
  remove('m0');
  for (let count = 0; count <= 10_000; count++)
    set('m1', { id: '1', instance: { state: 'Running', message: String(count), lastTransitionTime: '' } });
  expect(await next()).toEqual(['remove 0', 'change 1']);
});

test('a relation shows while it is formed, and a peer relation goes with its application', async () => {
  const view = new ModelView();
  const watcher = new AllWatcher(view, 'model-uuid');
  const metadata = { name: 'web', uid: 'uid', resourceVersion: '1' };
  const web = applicationKind.parse({ metadata, status: { peers: [{ id: 0, endpoint: 'ring', interface: 'r' }] } });
  const endpoints = [
    { application: 'db', endpoint: 'server', role: 'provider' },
    { application: 'web', endpoint: 'db', role: 'requirer' },
  ];
  await watcher.next();
  watcher.add(view.apply('application', { after: web }));
  for (const status of [{}, { id: 1, endpoints }, { id: 2, endpoints }])
    watcher.add(view.apply('relation', { after: relationKind.parse({ metadata, status }) }));
  watcher.add(view.apply('application', { before: web }));
  const { deltas } = JSON.parse(await watcher.next());
  expect(
    deltas.map(([kind, type, { id, key }]: [string, string, Record<string, string>]) => [type, key ?? kind, id]),
  ).toEqual([
    ['change', 'application', undefined],
    ['change', 'web:ring', 0],
    ['change', 'web:db db:server', 1],
    ['remove', 'web:db db:server', 1],
    ['change', 'web:db db:server', 2],
    ['remove', 'web:ring', 0],
    ['remove', 'application', undefined],
  ]);
});
