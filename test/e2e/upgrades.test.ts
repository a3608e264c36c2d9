import { expect, test } from 'vitest';
import { application, relation } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { charmFolder, refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

/** `web`, Ready, and led by its first unit. */
async function deployed(model: Model, replicas: number) {
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await model.apply(application('web', { replicas }));
  await model.ready('Application', 'web');
}

const exec = (model: Model, unit: string, command: string) => succeeds(model.billet(['exec', '-u', unit, command]));

test('an upgrade rolls with the leader last, stops at the first failure, and the old charm heals it', async () => {
  const model = await startModel();
  await deployed(model, 3);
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

test('scaling down in a halted upgrade takes the failing unit, then the blocked one, and keeps those that work', async () => {
  const model = await startModel();
  await deployed(model, 4);
  await exec(model, 'web/2', 'status-set blocked');
  await model.unready('Unit', 'web-2', 'WorkloadBlocked');
  await model.apply(model.charm({ 'upgrade-charm': 'exit 1' }));
  await model.unready('Application', 'web', 'HookFailed', 'web/1');
  await model.unready('Unit', 'web-3', 'WaitingToUpgrade');
  // With its removal held back, the failing unit keeps the upgrade halted.
  await model.annotate('Unit', 'web-1', 'paused');
  await model.patch('Application', 'web', { spec: { replicas: 2 } });
  await model.gone('Unit', 'web-2');
  await model.annotate('Unit', 'web-1', 'paused', null);
  await model.gone('Unit', 'web-1');
  expect(model.names('Unit').sort()).toEqual(['web-0', 'web-3']);
});

test.each([
  ['blocked', 'WorkloadBlocked'],
  ['maintenance', 'WorkloadMaintenance'],
])('a unit in %s holds up an upgrade that it took, and no rollback of one that it did not', async (state, reason) => {
  const model = await startModel();
  await deployed(model, 4);
  const upgraded = () => model.hooks().flatMap((line) => /^(\S+) upgrade-charm/.exec(line)?.[1] ?? []);
  await model.apply(model.charm({ 'upgrade-charm': `[ $JUJU_UNIT_NAME = web/1 ] || status-set ${state} new` }));
  await model.unready('Unit', 'web-2', reason);
  await exec(model, 'web/3', `status-set ${state} old`);
  await eventually(() => expect(model.get('Unit', 'web-3').status.workload.message).toBe('old'));
  await model.restartOperator();
  await model.unready('Application', 'web', reason, 'the upgrade waits for web/2: new');
  expect((await model.billet(['why', 'web'])).stdout).toMatch(/Unit web-2 .*spec\.upgrade\.maxUnavailable/s);
  expect((await model.billet(['why', 'web/0'])).stdout).toContain('spec.upgrade.maxUnavailable');
  await model.quiet();
  expect(upgraded()).toEqual(['web/1', 'web/2']);

  await model.stopOperator();
  await model.apply(model.charm());
  await model.startOperator();
  await eventually(() => expect(upgraded()).toEqual(['web/1', 'web/2', 'web/1', 'web/2']));
});

const WEB = 'name: test\nrequires: {db: sql, logs: syslog}';

/** `web`, related to `pg` by both of its endpoints. */
async function related(model: Model) {
  await model.apply(
    model.charm({}, { 'metadata.yaml': WEB }),
    model.charm({}, { 'metadata.yaml': 'name: pg\nprovides: {db: sql, logs: syslog}' }, 'pg'),
    application('web'),
    application('pg', { charmRef: { name: 'pg' } }),
    relation('db', 'web:db', 'pg'),
    relation('logs', 'web:logs', 'pg'),
  );
  for (const name of ['db', 'logs']) await model.ready('Relation', name);
  await model.ready('Application', 'web');
}

test('a charm that does not fit a formed relation is held back, until it is put back or the Relation is deleted', async () => {
  const model = await startModel();
  await related(model);
  const upgradeTo = (metadata: string) => model.apply(model.charm({}, { 'metadata.yaml': metadata }));
  const stalledBy = (name: string) =>
    model.until('Application', 'web', 'Stalled', { reason: 'CharmBreaksRelation', message: `Relation "${name}"` });
  for (const endpoints of [
    'requires: {db: nosql, logs: syslog}',
    'requires: {logs: syslog}\nprovides: {db: sql}',
    'requires: {db: {interface: sql, scope: container}, logs: syslog}',
  ]) {
    await upgradeTo(`name: test\n${endpoints}`);
    await stalledBy('db');
    await upgradeTo(WEB);
    await model.ready('Application', 'web');
  }

  await upgradeTo('name: test\nrequires: {db: syslog, logs: syslog}');
  await stalledBy('db');
  await model.apply(relation('early', 'web:db', 'pg:logs'));
  expect((await model.unready('Relation', 'early', 'CharmBreaksRelation')).status.id).toBeUndefined();
  await model.delete('Relation', 'early');

  await upgradeTo('name: test');
  await stalledBy('db');
  expect((await model.billet(['why', 'web'])).stdout).toContain('delete brel/db\n');
  await model.delete('Relation', 'db');
  await model.gone('Relation', 'db');
  await stalledBy('logs');
  expect(model.hooks('web/0')).toContain('db-relation-broken');
  expect(model.hooks('web/0')).not.toContain('upgrade-charm');
  await model.delete('Relation', 'logs');
  await model.gone('Relation', 'logs');
  await model.ready('Application', 'web');
  expect(model.hooks('web/0')).toContain('upgrade-charm');
});

test('refresh refuses a charm that does not fit a formed relation, with a remedy that works', async () => {
  const model = await startModel();
  await related(model);
  const next = charmFolder(model, {}, { 'metadata.yaml': 'name: test\nrequires: {logs: syslog}' });
  await refuses(model.billet(['refresh', 'web', '--path', next]), /billet remove-relation .*pg:db web:db$/m);
  expect(model.names('Charm').sort()).toEqual(['pg', 'test']);
  await succeeds(model.billet(['remove-relation', 'pg:db', 'web:db']));
  await succeeds(model.billet(['refresh', 'web', '--path', next]));
  await model.ready('Application', 'web');
});

test('refresh drops the bindings, exposure and storage that the new charm lacks, unless that opens a port or strands data', async () => {
  const model = await startModel({ cloud: { spaces: [{ name: 'inner', subnets: ['127.0.0.0/8'] }] } });
  const many = '{type: filesystem, multiple: {range: 0-3}}';
  const metadata = `name: test\nprovides: {site: http, admin: http}\nstorage: {data: ${many}, spare: ${many}, logs: ${many}}`;
  const office = { cidrs: ['10.0.0.0/8'] };
  await model.apply(
    model.charm({ install: 'open-port --endpoints admin 9000/tcp' }, { 'metadata.yaml': metadata }),
    application('web', {
      bindings: { '': 'inner', site: 'inner', admin: 'inner' },
      expose: { cidrs: ['0.0.0.0/0'], endpoints: { admin: office } },
      storage: { data: { count: 1 }, spare: { count: 0 }, logs: { count: 2 } },
    }),
  );
  await model.ready('Application', 'web');
  const next = 'name: test\nprovides: {site: http}\nstorage: {logs: {type: filesystem}}';
  const path = charmFolder(model, {}, { 'metadata.yaml': next });
  const refresh = (...flags: string[]) => model.billet(['refresh', 'web', '--path', path, ...flags]);

  await refuses(refresh(), /no storage "data".* patch bapp\/web --type=merge -p '{"spec":{"storage":{"data":null}}}'/);
  await succeeds(model.kubectl(['patch', 'bapp/web', '--type=merge', '-p', '{"spec":{"storage":{"data":null}}}']));
  await refuses(refresh(), '--storage logs=1');
  await refuses(refresh('--storage', 'logs=1'), /no endpoint "admin".*9000\/tcp/);
  expect(model.names('Charm')).toEqual(['test']);

  await exec(model, 'web/0', 'close-port --endpoints admin 9000/tcp');
  await eventually(() => expect(model.get('Unit', 'web-0').status.ports).toBeUndefined());
  const { stderr } = await succeeds(refresh('--storage', 'logs=1'));
  for (const loss of [/bindings.*: admin/, /expose.*: admin/, /storage.*: spare/]) expect(stderr).toMatch(loss);
  const { spec } = await model.ready('Application', 'web');
  expect([spec.bindings, spec.expose, spec.storage]).toEqual([
    { '': 'inner', site: 'inner' },
    { cidrs: ['0.0.0.0/0'] },
    { logs: { count: 1 } },
  ]);

  await model.patch('Application', 'web', { spec: { expose: { cidrs: null, endpoints: { site: office } } } });
  const bare = charmFolder(model, {}, { 'metadata.yaml': next.replace('site', 'other') });
  await succeeds(model.billet(['refresh', 'web', '--path', bare]));
  expect((await model.ready('Application', 'web')).spec.expose).toBeUndefined();
});
