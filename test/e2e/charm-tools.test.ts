import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

import { application, machine, placedOn, relation, secret } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { dataFolder, exec, instanceOf, onMachine } from '../support/on-machine.js';
import { isAlive } from '../support/processes.js';
import { eventually } from '../support/wait.js';

const ENDPOINTS = 'name: test\nprovides: {server: sql}\nrequires: {db: sql}\npeers: {cluster: ring}\n';
const PG_WEB = relation('pg-web', 'pg:server', 'web:db');

test('juju-exec runs in a unit from outside any hook, and commits only what succeeds', async () => {
  const model = await startModel();
  await model.apply(
    model.charm({}, { 'metadata.yaml': ENDPOINTS }),
    machine('box'),
    application('web', placedOn('box', 2)),
  );
  await model.ready('Application', 'web');
  const call = (args: string[], env?: object) => onMachine(model, 'web/0', ['billet/juju-run', ...args], env);

  await exec(model, 'web/0', `echo '{"a": "it'"'"'s"}' | state-set --file - && open-port 80-90`);
  const failing = 'state-set a=lost; open-port 443; echo out; echo err >&2; exit 3';
  expect(await call(['-u', 'unit-web-0', failing])).toEqual({ code: 3, stdout: 'out\n', stderr: 'err\n' });
  expect(await exec(model, 'web/0', 'state-get a; opened-ports')).toBe("it's\n80-90/tcp");
  expect(await call(['web/1', 'open-port 85'])).toMatchObject({ code: 1, stderr: expect.stringContaining('web/0') });

  const address = await exec(model, 'web/0', 'unit-get private-address');
  expect(await exec(model, 'web/0', 'network-get cluster --bind-address')).toBe(address);
  const saved = JSON.parse(await exec(model, 'web/0', 'cat ../state.json'));
  expect(saved.machine.publicAddress).toBe(model.get('Machine', 'box').status.instance.addresses[0]);
  const peers = await exec(model, 'web/0', 'relation-ids cluster');
  await eventually(async () =>
    expect((await call(['-r', peers, 'web/0', 'echo $JUJU_REMOTE_UNIT $(relation-get ingress-address)'])).stdout).toBe(
      `web/1 ${address}\n`,
    ),
  );
  const goal = JSON.parse(await exec(model, 'web/0', 'goal-state --format json'));
  expect(Object.keys(goal.units)).toEqual(['web/0', 'web/1']);

  expect(await call(['--no-context', 'echo "[$JUJU_UNIT_NAME]"'])).toMatchObject({ code: 0, stdout: '[]\n' });
  expect((await call(['web/0', 'credential-get'])).stderr).toContain('trust');
  expect((await call(['web/7', 'true'])).stderr).toContain('not found on this machine');
  expect((await call(['web/0', 'true'], { JUJU_CONTEXT_ID: 'x' })).stderr).toContain('within a hook');
  expect((await onMachine(model, 'web/0', ['machine-0/jujud', 'version'])).stdout).toMatch(/^3\.6\.0-ubuntu-\w+\n$/);
});

test('a secret is read once granted, followed through its revisions, and kept out of status', async () => {
  const model = await startModel();
  const hooks = {
    'secret-changed': `echo $JUJU_SECRET_LABEL $(secret-get $JUJU_SECRET_ID password --refresh) >>'${model.path('read')}'`,
    'secret-remove': 'secret-remove $JUJU_SECRET_ID --revision $JUJU_SECRET_REVISION',
    'secret-expired': 'secret-remove $JUJU_SECRET_ID',
    'config-changed': '[ "$(config-get port)" != 1 ] || { echo "bad $(secret-get --label db)" >&2; exit 1; }',
  };
  await model.apply(
    model.charm(hooks, { 'metadata.yaml': ENDPOINTS }),
    secret('token', { password: 'from-user' }),
    application('pg'),
    application('web', { secretRefs: [{ name: 'token' }] }),
    PG_WEB,
  );
  await model.ready('Relation', 'pg-web');
  const uri = await exec(model, 'pg/0', 'secret-add password=first-word');
  const read = `secret-get ${uri} password --label db`;
  const refusal = async () => (await onMachine(model, 'web/0', ['billet/juju-exec', 'web/0', read])).stderr;
  await eventually(async () => expect(await refusal()).toContain('permission denied'));
  await exec(model, 'pg/0', `secret-grant ${uri} -r $(relation-ids server)`);
  expect(await eventually(() => exec(model, 'web/0', read))).toBe('first-word');

  await exec(model, 'pg/0', `secret-set ${uri} password=second-word`);
  await eventually(() => expect(model.read('read')).toBe('db second-word\n'));
  await eventually(() => expect(model.allHooks('pg/0')).toContain('secret-remove'));

  expect(await exec(model, 'web/0', 'secret-get secret:token password --label user')).toBe('from-user');
  await model.apply(secret('token', { password: 'edited' }));
  await eventually(() => expect(model.read('read')).toBe('db second-word\nuser edited\n'));

  await model.patch('Application', 'web', { spec: { config: { port: 1 } } });
  await model.unready('Unit', 'web-0', 'HookFailed', 'bad password: [redacted]');
  expect(JSON.stringify([model.history.seen, await model.events()])).not.toContain('-word');

  await exec(model, 'pg/0', `secret-set ${uri} --expire 1s`);
  await eventually(async () => expect(await refusal()).toContain('not found'));
});

test("storage is attached before install and detached at teardown, inside a local instance's own folder", async () => {
  const model = await startModel();
  const outside = model.path('outside');
  const metadata = `name: test\nstorage: {data: {type: filesystem, location: '${outside}', multiple: {range: 1-2}}}`;
  const attached = 'echo $JUJU_STORAGE_ID >"$(storage-get location)/mark"';
  await model.apply(
    model.charm({ 'data-storage-attached': attached }, { 'metadata.yaml': metadata }),
    application('web'),
  );
  await model.ready('Application', 'web');
  await exec(model, 'web/0', 'storage-add data');
  const location = await exec(model, 'web/0', 'storage-get -s data/1 location');
  expect(location).toContain(dataFolder(model, 'web/0'));
  expect([readFileSync(join(location, 'mark'), 'utf8'), existsSync(outside)]).toEqual(['data/1\n', false]);

  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  expect(model.allHooks('web/0')).toEqual([
    ...['data-storage-attached', 'install', 'leader-elected', 'config-changed', 'start', 'data-storage-attached'],
    ...['data-storage-detaching', 'data-storage-detaching', 'stop', 'remove'],
  ]);
});

test('juju-reboot restarts only its local instance, and --now runs the hook again', async () => {
  const model = await startModel();
  const hooks = {
    install: '[ -e rebooted ] || { touch rebooted; juju-reboot --now; exit 1; }',
    start: `setsid sleep 100000 & echo $! >>'${model.folder}'/daemons-\${JUJU_UNIT_NAME%/*}`,
  };
  await model.apply(model.charm(hooks), application('web'), application('other'));
  await Promise.all([model.ready('Application', 'web'), model.ready('Application', 'other')]);
  const agent = model.pidOf(instanceOf(model, 'web/0'));
  const daemons = (name: string) => model.read(`daemons-${name}`).trim().split('\n').map(Number).map(isAlive);

  await exec(model, 'web/0', 'juju-reboot');
  await eventually(() => expect(daemons('web')).toEqual([false, true]));
  expect(model.allHooks('web/0')).toEqual(['install', 'install', 'leader-elected', 'config-changed', 'start', 'start']);
  expect([isAlive(agent), daemons('other')]).toEqual([true, [true]]);
  expect(model.get('Unit', 'web-0').status.lastFailure).toBeUndefined();
});

test('relation data arrives whole, or relation-set names the limit; and it stays readable with no operator (S12)', async () => {
  const model = await startModel();
  const hooks = { 'db-relation-changed': `[ -z "$JUJU_REMOTE_UNIT" ] || relation-get big >'${model.path('big')}'` };
  await model.apply(model.charm(hooks, { 'metadata.yaml': ENDPOINTS }), application('pg'), application('web'), PG_WEB);
  await model.ready('Relation', 'pg-web');
  const write = (kib: number, flags = '') =>
    `{ printf 'big: '; head -c ${kib}K /dev/zero | tr '\\0' x; } | relation-set -r $(relation-ids server) ${flags} --file -`;
  const tooBig = await onMachine(model, 'pg/0', ['billet/juju-exec', 'pg/0', write(2048)]);
  expect(tooBig).toMatchObject({ code: 1, stderr: expect.stringContaining('480 KiB') });

  await exec(model, 'pg/0', `${write(479)} && ${write(479, '--app')}`);
  await eventually(() => expect(model.read('big').length).toBe(479 * 1024 + 1));
  await model.ready('Relation', 'pg-web');

  await model.stopOperator();
  await model.host.restart(model.host.label(instanceOf(model, 'web/0'))!);
  await eventually(() => expect(model.allHooks('web/0').filter((hook) => hook === 'start')).toHaveLength(2));
  const sizes = 'r=$(relation-ids db); relation-get -r $r big pg/0 | wc -c; relation-get -r $r --app big pg | wc -c';
  expect(await exec(model, 'web/0', sizes)).toBe(`${479 * 1024 + 1}\n${479 * 1024 + 1}`);
});

test('a leader that is frozen in mid-hook is replaced, and its late write counts for nothing (S10)', async () => {
  const model = await startModel();
  const hooks = {
    'leader-elected': 'relation-set -r $(relation-ids cluster) --app by=$JUJU_UNIT_NAME',
    'config-changed': `if [ "$(config-get port)" = 1 ] && [ $(is-leader) = True ]; then
      relation-set -r $(relation-ids cluster) --app late=yes; touch '${model.path('wrote')}'
      ${model.gate('thawed')}; is-leader >'${model.path('still')}'
    fi`,
  };
  await model.apply(model.charm(hooks, { 'metadata.yaml': ENDPOINTS }), application('web', { replicas: 3 }));
  const first: string = (await model.ready('Application', 'web')).status.leader;
  await model.patch('Application', 'web', { spec: { config: { port: 1 } } });
  await eventually(() => expect(existsSync(model.path('wrote'))).toBe(true));
  await eventually(() => expect(model.allHooks().filter((line) => line.endsWith(' config-changed'))).toHaveLength(6));
  const others = ['web/0', 'web/1', 'web/2'].filter((unit) => unit !== first);
  for (const unit of others) expect(await exec(model, unit, 'is-leader')).toBe('False');

  const group = -model.pidOf(instanceOf(model, first));
  process.kill(group, 'SIGSTOP');
  const elected = () => model.allHooks().flatMap((line) => /^(.*) leader-elected$/.exec(line)?.[1] ?? []);
  const second = await eventually(() => (expect(elected()).toHaveLength(2), elected()[1]!), 100_000);
  expect(others).toContain(second);
  model.open('thawed');
  process.kill(group, 'SIGCONT');

  await eventually(() => expect(model.read('still')).toBe('False\n'));
  await eventually(() => expect(model.allHooks(first)).toContain('leader-settings-changed'));
  for (const unit of [first, ...others]) {
    const bag = 'relation-get -r $(relation-ids cluster) --app - web';
    await eventually(async () => expect(await exec(model, unit, bag)).toBe(`by: ${second}`));
  }
  await model.ready('Application', 'web');
}, 180_000);
