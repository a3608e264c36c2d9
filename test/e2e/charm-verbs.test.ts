import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { application, machine, placedOn, secret } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { CLI } from '../support/operators.js';
import { environmentOf, refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

const json = async (model: Model, verb: string, ...args: string[]) =>
  JSON.parse((await succeeds(model.billet([verb, '--format', 'json', ...args]))).stdout);
const stored = async (model: Model, kind: string) => (await model.kubectl(['get', kind, '-o', 'name'])).stdout;

test('applications are related and parted, and status shows leaders, ports, subordinates and relations', async () => {
  const model = await startModel();
  const [web, logs] = [
    'name: web\npeers: {ring: ring}\n',
    'name: logs\nsubordinate: true\nrequires: {host: {interface: juju-info, scope: container}}\n',
  ];
  await model.apply(
    model.charm({ install: 'open-port 80/tcp' }, { 'metadata.yaml': web }),
    model.charm({}, { 'metadata.yaml': logs }, 'logs'),
    application('web'),
    application('logs', { charmRef: { name: 'logs' } }),
  );
  await refuses(model.billet(['integrate', 'web:nope', 'logs']), /cannot relate web:nope and logs: .*nope/);
  expect(await stored(model, 'brel')).toBe('');
  await succeeds(model.billet(['integrate', 'web', 'logs']));
  await refuses(model.billet(['relate', 'logs', 'web']), 'already exists');
  await succeeds(model.billet(['wait']));

  const { applications } = await json(model, 'status');
  expect(applications.logs).toMatchObject({
    'subordinate-to': ['web'],
    relations: { host: [{ 'related-application': 'web', interface: 'juju-info', scope: 'container' }] },
  });
  expect(applications.web.units['web/0']).toMatchObject({
    leader: true,
    'open-ports': ['80/tcp'],
    subordinates: { 'logs/0': { 'workload-status': { current: 'active' } } },
  });
  const { stdout } = await model.billet(['status', '--relations']);
  expect(stdout).toMatch(/^web:juju-info +logs:host +juju-info +subordinate\nweb:ring +web:ring +ring +peer$/m);
  expect((await json(model, 'show-unit', 'logs/0'))['logs/0']['relation-info']).toMatchObject([
    {
      endpoint: 'host',
      'related-units': { 'web/0': { 'in-scope': true, data: { 'ingress-address': expect.any(String) } } },
    },
  ]);
  await refuses(model.billet(['remove-unit', 'logs/0', '--no-prompt']), 'is a subordinate');
  await refuses(model.billet(['add-unit', 'logs']), 'is a subordinate');

  await succeeds(model.billet(['remove-relation', 'logs:host', 'web']));
  await succeeds(model.billet(['integrate', 'web', 'logs']));
  await succeeds(model.billet(['remove-application', 'logs', '--no-prompt']));
  await model.gone('Relation', 'logs--web');
});

test('a subordinate that is stuck on its way out can be forced, and no other', async () => {
  const model = await startModel();
  const logs = 'name: logs\nsubordinate: true\nrequires: {host: {interface: juju-info, scope: container}}\n';
  await model.apply(
    model.charm(),
    model.charm({ stop: model.gate('never') }, { 'metadata.yaml': logs }, 'logs'),
    application('web'),
    application('logs', { charmRef: { name: 'logs' } }),
  );
  await succeeds(model.billet(['integrate', 'web', 'logs']));
  await model.ready('Unit', 'logs-0');
  const remove = (...flags: string[]) => model.billet(['remove-unit', 'logs/0', '--no-prompt', ...flags]);
  await refuses(remove('--force'), 'use integrate or remove-relation');
  await succeeds(model.billet(['remove-relation', 'web', 'logs']));
  await eventually(() => expect(model.hooks('logs/0')).toContain('stop'));
  await succeeds(remove('--force'));
  await model.gone('Unit', 'logs-0');
  await model.gone('Relation', 'logs--web');
  await model.ready('Unit', 'web-0');
});

test('actions and commands give their results, and fail, time out or are cancelled', async () => {
  const model = await startModel();
  const actions = 'greet: {params: {count: {type: integer}}}\nbreak: {}\n';
  const hooks = { greet: 'action-set "said.to=$(action-get who.name)"; echo out', break: 'action-fail "no luck"' };
  await model.apply(model.charm(hooks, { 'actions.yaml': actions }), machine('box'));
  await model.apply(application('web', placedOn('box', 2)));
  const { leader } = (await model.ready('Application', 'web')).status;

  expect((await json(model, 'run', 'web/leader', 'greet', 'who.name=Zoë', 'count=2'))[leader]).toMatchObject({
    status: 'completed',
    results: { said: { to: 'Zoë' }, stdout: 'out\n', 'return-code': 0 },
  });
  expect(await model.billet(['run', 'web/0', 'break'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/failed: no luck\nerror: task failed/),
  });
  const before = await stored(model, 'btask');
  await refuses(model.billet(['run', 'web/0', 'greet', 'count=two']), /task failed to start: .*count/);
  await eventually(async () => expect(await stored(model, 'btask')).toBe(before));
  const each = await succeeds(model.billet(['exec', '-a', 'web', '--', 'echo $JUJU_UNIT_NAME']));
  expect(each.stdout).toBe('web/0:\nweb/0\n\nweb/1:\nweb/1\n\n');
  expect((await model.billet(['exec', '--all', '--', 'echo', "it's $HOME;"])).stdout).toBe("it's $HOME;\n");

  const { id } = (await json(model, 'exec', '-u', 'web/0', '--background', 'sleep 1000'))['web/0'];
  await model.unready('Task', id, 'TaskRunning');
  await refuses(model.billet(['exec', '-u', 'web/1', '--wait', '0.1s', 'echo late']), 'timed out after 0.1s');
  const queued = spawn(process.execPath, [CLI, 'exec', '-u', 'web/1', 'echo queued'], { env: environmentOf(model) });
  const waiter = await eventually(() => {
    const task = model.history.all('Task').find(({ spec }) => spec.command === 'echo queued');
    expect(task?.status.state).toBe('Waiting');
    return task!.metadata.name;
  });
  expect((await model.billet(['why', waiter])).stdout).toContain(`cancel-task -m ${model.namespace} ${id}`);
  queued.kill('SIGINT');
  expect((await once(queued, 'exit'))[0]).toBe(1);
  await model.unready('Task', waiter, 'TaskCancelled');
  await succeeds(model.billet(['cancel-task', id]));
  expect(await json(model, 'show-task', id, '--watch')).toMatchObject({ status: 'cancelled', unit: 'web/0' });
  await succeeds(model.billet(['wait']));
});

test('output that was cut at its limit is owned up to, in every format', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  const exec = (...args: string[]) => succeeds(model.billet(['exec', '-u', 'web/0', ...args]));
  const cut = (bytes: number, stream: string) =>
    new RegExp(
      `^warning: task \\w+ lost the first ${bytes} bytes of its ${stream}; only the last 64 KiB are kept$`,
      'm',
    );
  expect((await exec('seq 100000')).stderr).toMatch(cut(588_895 - 65_536, 'stdout'));
  expect((await exec('seq 100000 | head -c 65536')).stderr).not.toContain('lost');

  // The limit falls inside a character, which goes whole.
  const { stdout, stderr } = await exec('--format', 'json', "printf '€%.0s' $(seq 30000) >&2");
  const { id, results } = JSON.parse(stdout)['web/0'];
  expect(results.stderr).toBe('€'.repeat(21_845));
  expect(stderr).toMatch(cut(90_000 - 65_535, 'stderr'));
  for (const format of ['plain', 'yaml'])
    expect((await model.billet(['show-task', id, '--format', format])).stderr).toMatch(cut(90_000 - 65_535, 'stderr'));
});

test('a user secret is added, granted, revised and removed', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'), secret('other', { key: 'value' }));
  const added = await succeeds(model.billet(['add-secret', 'login', '--file', '-'], '\uFEFFpin: 007\r\nuser: me\r\n'));
  expect(added.stdout).toBe('secret:login\n');
  await refuses(model.billet(['add-secret', 'login', 'pin=1']), 'already exists');
  await refuses(model.billet(['add-secret', 'bad', '--file', '-'], 'a: [hunter2'), /^(?!.*hunter2).*not a YAML/);
  await succeeds(model.billet(['grant-secret', 'login', 'web']));
  await model.ready('Application', 'web');
  const read = await succeeds(model.billet(['exec', '-u', 'web/0', 'secret-get secret:login pin']));
  expect(read.stdout).toBe('007\n');

  await succeeds(model.billet(['update-secret', 'login', 'pin#base64=MDA4', '--name', 'door']));
  const { login } = await json(model, 'show-secret', 'door', '--reveal');
  expect(login).toMatchObject({ revision: 2, access: [{ target: 'application-web' }] });
  expect(login.content.Data).toEqual({ pin: '008' });
  const first = await json(model, 'show-secret', 'secret:login', '--reveal', '--revision', '1');
  expect(first.login.content.Data).toEqual({ pin: '007', user: 'me' });
  expect(Object.keys(await json(model, 'secrets'))).toEqual(['login']);

  await refuses(model.billet(['remove-secret', 'other']), 'use kubectl');
  await succeeds(model.billet(['remove-secret', 'door']));
  expect((await model.fetch('Application', 'web')).spec.secretRefs).toBeUndefined();
  expect(await stored(model, 'secret')).not.toMatch(/login|revision-/);
});

test('trust and the interval of update-status are set and taken back', async () => {
  const model = await startModel({ memory: { agents: false } });
  await model.apply(model.charm(), application('web'));
  const key = 'update-status-hook-interval';
  await succeeds(model.billet(['trust', 'web']));
  await succeeds(model.billet(['model-config', `${key}=10s`]));
  expect((await model.fetch('Application', 'web')).spec).toMatchObject({ trust: true, updateStatusSeconds: 10 });
  expect((await model.billet(['model-config', key])).stdout).toBe('10s\n');
  await succeeds(model.billet(['trust', 'web', '--remove']));
  await succeeds(model.billet(['model-config', '--reset', key]));
  expect((await json(model, 'config', 'web'))['application-config'].trust.value).toBe(false);
  expect((await model.fetch('Application', 'web')).spec.updateStatusSeconds).toBe(300);
});
