import { expect, onTestFinished, test, vi } from 'vitest';
import { Client } from '../../src/kube/client.js';
import { application, machine, placedOn, relation } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { exec } from '../support/on-machine.js';
import { eventually } from '../support/wait.js';

const using = (name: string, spec = {}) => application(name, { charmRef: { name }, ...spec });
const charm = (model: Model, name: string, metadata: string, hooks = {}) =>
  model.charm(hooks, { 'metadata.yaml': `name: ${name}\n${metadata}` }, name);
const relationHooks = (model: Model, unit: string) =>
  model.hooks(unit).flatMap((hook) => /-relation-(\w+)/.exec(hook)?.[1] ?? []);
const DB = 'provides: {db: sql}';
const WEB = 'requires: {database: {interface: sql, limit: 1}}';

test('a Relation is inferred, carries both bags, is Ready only after its hooks, and breaks in order (S8)', async () => {
  const model = await startModel();
  const offer =
    'sleep 0.5; relation-set password=hush-hush; [ "$(is-leader)" = False ] || relation-set --app name=shop';
  const read = `[ -z "$JUJU_REMOTE_UNIT" ] || echo "$(relation-get password) $(relation-get --app name db)" >'${model.path('read')}'`;
  await model.apply(
    charm(model, 'db', DB, { 'db-relation-joined': offer }),
    charm(model, 'web', WEB, { 'database-relation-changed': read }),
  );
  await model.apply(using('db'), using('web'));
  for (const name of ['db', 'web']) await model.ready('Application', name);

  await model.apply(relation('link', 'web', 'db'));
  expect(await model.kubectl(['wait', 'brel/link', '--for=condition=Ready', '--timeout=60s'])).toMatchObject({
    code: 0,
  });
  expect(model.read('read')).toBe('hush-hush shop\n');
  expect((await model.fetch('Relation', 'link')).status).toMatchObject({
    interface: 'sql',
    endpoints: [
      { application: 'db', endpoint: 'db', role: 'provider' },
      { application: 'web', endpoint: 'database', role: 'requirer' },
    ],
  });
  await model.delete('Relation', 'link');
  await model.gone('Relation', 'link');
  for (const unit of ['db/0', 'web/0'])
    expect(relationHooks(model, unit).join(' ')).toMatch(/^created (changed )?joined (changed )+departed broken$/);
  expect(
    JSON.stringify([
      model.history.seen.filter(({ kind }) => kind !== 'Charm'),
      await model.events(),
      model.operatorLog,
    ]),
  ).not.toContain('hush-hush');
});

test('a Relation outlives its Application, forms again under a new id, and a restart runs no hook', async () => {
  const model = await startModel();
  await model.apply(relation('link', 'web:database', 'db'));
  await model.unready('Relation', 'link', 'ApplicationNotFound');
  await model.apply(charm(model, 'db', DB), charm(model, 'web', WEB), using('db'), using('web'));
  const { id } = (await model.ready('Relation', 'link')).status;
  await model.delete('Application', 'db');
  await model.unready('Relation', 'link', 'ApplicationNotFound', '"db" not found');
  expect(relationHooks(model, 'web/0').slice(-2)).toEqual(['departed', 'broken']);
  await model.apply(using('db'));
  expect((await model.ready('Relation', 'link')).status.id).toBeGreaterThan(id);

  const hooks = model.allHooks();
  await model.restartOperator();
  for (const name of ['db', 'web']) {
    await model.patch('Application', name, { spec: { config: { port: 1 } } });
    await model.ready('Application', name);
  }
  expect(model.allHooks().slice(hooks.length)).toEqual(['db/0 config-changed', 'web/0 config-changed']);
});

test('a Relation that cannot work is Stalled with the cause', async () => {
  const model = await startModel();
  await model.apply(
    charm(model, 'db', 'provides: {db: sql, replica: sql}'),
    charm(model, 'web', WEB),
    using('db', { replicas: 0 }),
    using('web', { replicas: 0 }),
  );
  await model.apply(relation('good', 'web', 'db:db'));
  await model.ready('Relation', 'good');
  const causes = {
    db: 'ambiguous relation',
    'db:nope': 'db has no endpoint "nope"',
    'db:db': 'another Relation already relates',
    'db:replica': 'limit of 1',
  };
  for (const [index, [end, message]] of Object.entries(causes).entries()) {
    await model.apply(relation(`bad${index}`, 'web', end));
    await model.until('Relation', `bad${index}`, 'Stalled', { reason: 'InvalidRelation', message });
  }
  await expect(model.apply(relation('self', 'web', 'web'))).rejects.toThrow('cannot be related to itself');
});

test("peers all hear of each other before Ready, a failed hook's writes go nowhere, and a forced unit departs", async () => {
  const model = await startModel();
  const hooks = {
    'ring-relation-created': 'relation-set says=hello',
    'ring-relation-changed': `echo "$JUJU_UNIT_NAME $JUJU_REMOTE_UNIT $(relation-get says)" >>'${model.path('heard')}'`,
    'config-changed': '[ -z "$(config-get port)" ] || { relation-set -r "$(relation-ids ring)" says=lie; exit 1; }',
  };
  await model.apply(
    charm(model, 'web', 'peers: {ring: ring}', hooks),
    machine('box'),
    using('web', { replicas: 3, placement: [{ machine: 'box' }] }),
  );
  expect((await model.ready('Application', 'web')).status).toMatchObject({
    leader: expect.stringMatching(/^web\/\d$/),
    peers: [{ endpoint: 'ring' }],
  });
  expect(new Set(model.read('heard').match(/web\/\d web\/\d hello/g)).size).toBe(6);
  expect(model.allHooks().filter((line) => line.endsWith('leader-elected'))).toHaveLength(1);

  await model.patch('Application', 'web', { spec: { config: { port: 1 } } });
  for (const unit of model.names('Unit')) await model.unready('Unit', unit, 'HookFailed');
  await model.patch('Application', 'web', { spec: { config: null } });
  await model.ready('Application', 'web');
  expect(model.read('heard')).not.toContain('lie');

  process.kill(-model.pidOf(model.machineOf('web-2').status.instance.id), 'SIGKILL');
  await model.annotate('Unit', 'web-2', 'force-delete');
  await model.delete('Unit', 'web-2');
  await eventually(() => expect(relationHooks(model, 'web/0')).toContain('departed'));
});

test('leadership and its settings pass on when the leader leaves', async () => {
  const model = await startModel();
  await model.apply(
    model.charm({
      'leader-elected':
        'leader-set "line=$(leader-get line) $JUJU_UNIT_NAME"; status-set --application active "$(leader-get line)"',
    }),
    application('web'),
  );
  await model.ready('Application', 'web');
  await model.apply(application('web', { replicas: 2 }));
  await model.ready('Application', 'web');
  await model.delete('Unit', 'web-0');
  await eventually(() =>
    expect(model.get('Application', 'web').status).toMatchObject({
      leader: 'web/1',
      workload: { message: 'web/0 web/1' },
    }),
  );
  expect(model.allHooks('web/1').filter((hook) => hook.startsWith('leader-'))).toContain('leader-elected');
});

test('a follower has the secret that came with a peer bag, though the status of its machine is slow to be written', async () => {
  const model = await startModel();
  const read = `[ -z "$(relation-get --app made web)" ] || secret-get --label new >>'${model.path('read')}' 2>&1`;
  await model.apply(
    charm(model, 'web', 'peers: {ring: ring}', { 'ring-relation-changed': `[ $(is-leader) = True ] || ${read}` }),
  );
  await model.apply(using('web', { replicas: 2 }));
  const { leader } = (await model.ready('Application', 'web')).status;
  await model.quiet();
  const slow = Promise.withResolvers<never>();
  const writes = vi.spyOn(Client.prototype, 'replaceStatus').mockReturnValueOnce(slow.promise);
  onTestFinished(() => (writes.mockRestore(), slow.reject(new Error('too slow'))));
  await exec(model, leader === 'web/0' ? 'web/1' : 'web/0', 'status-set active busy');
  await eventually(() => expect(writes).toHaveBeenCalled());
  await exec(model, leader, 'secret-add --label new password=word; relation-set -r $(relation-ids ring) --app made=1');
  await eventually(() => expect(model.read('read')).not.toBe(''));
  expect(model.read('read')).toBe('password: word\n');
});

test("the bag of a relation that has ended no longer counts against a later leader's limit", async () => {
  const model = await startModel();
  const link = relation('link', 'web', 'db');
  await model.apply(charm(model, 'db', DB), charm(model, 'web', WEB), using('db'), using('web'), link);
  const write = `printf 'big: x%0300000d' 0 | relation-set -r $(relation-ids db) --app --file -`;
  await model.ready('Relation', 'link');
  await exec(model, 'db/0', write);
  await model.delete('Unit', 'db-0');
  await model.skipUntil(() => expect(model.allHooks('db/1')).toContain('leader-elected'));
  await model.delete('Relation', 'link');
  await model.gone('Relation', 'link');
  await model.apply(link);
  await model.ready('Relation', 'link');
  await exec(model, 'db/1', write);
});

test('a subordinate stands beside each principal, sees only that one, and follows it out', async () => {
  const model = await startModel();
  const note = `echo "$JUJU_PRINCIPAL_UNIT=$(relation-list)" >>'${model.path('seen')}'`;
  const agent = charm(model, 'agent', 'subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}', {
    'host-relation-joined': note,
  });
  await model.apply(
    agent,
    model.charm(),
    relation('watch', 'agent', 'web'),
    using('agent', { replicas: 9 }),
    application('web', { replicas: 2 }),
  );
  await model.ready('Relation', 'watch');
  expect((await model.ready('Application', 'agent')).status).toMatchObject({ subordinate: true, replicas: 2 });
  expect(model.read('seen').trim().split('\n').sort()).toEqual(['web/0=web/0', 'web/1=web/1']);
  expect([model.names('Machine').length, relationHooks(model, 'web/0')]).toEqual([2, []]);

  await model.patch('Application', 'web', { spec: { replicas: 1 } });
  await eventually(() => expect([model.names('Unit').length, model.instances().length]).toEqual([2, 1]));
  process.kill(-model.pidOf(model.instances()[0]!), 'SIGKILL');
  await model.annotate('Application', 'web', 'force-delete');
  await model.delete('Application', 'web');
  await eventually(() => expect([model.names('Unit'), model.instances()]).toEqual([[], []]));
});

test('deleting a namespace with relations and subordinates leaves nothing', async () => {
  const model = await startModel();
  const agent = charm(model, 'agent', 'subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}');
  await model.apply(charm(model, 'db', `${DB}\npeers: {ring: ring}`), charm(model, 'web', WEB), agent, machine('box'));
  await model.apply(
    using('db', placedOn('box', 2)),
    using('web'),
    using('agent'),
    relation('link', 'web', 'db'),
    relation('watch', 'agent', 'web'),
  );
  for (const name of ['link', 'watch']) await model.ready('Relation', name);
  await model.delete('Namespace', model.namespace);
  await eventually(() => expect(model.fetch('Namespace', model.namespace)).rejects.toMatchObject({ code: 404 }));
  expect([model.instances(), model.hooks().filter((line) => line.endsWith(' remove')).length]).toEqual([[], 4]);
});
