import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GRACE_MS } from '../../src/controllers/charm/discard.js';
import { folderWith } from '../support/charm-folder.js';
import { application, cloud, machine, secret } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { billetIn, charmFolder, environmentOf, refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

const NO_AGENTS = { memory: { agents: false } };
const OFFLINE = { ...process.env, KUBECONFIG: '/nonexistent' };

/** Straight from the API server, with no waiting: what the next command would see. */
async function liveUnits(model: Model) {
  const { items } = JSON.parse((await model.kubectl(['get', 'bunit', '-o', 'json'])).stdout);
  return items.flatMap(({ metadata }: { metadata: Record<string, string> }) =>
    metadata.deletionTimestamp ? [] : [metadata.name],
  );
}

test('a charm is deployed, configured and removed, and each change is visible when the command exits', async () => {
  const model = await startModel();
  const options = 'options:\n  greeting: {default: hello}\n  port: {type: int}\n  loud: {type: boolean}\n';
  const folder = charmFolder(
    model,
    { 'config-changed': 'status-set active "$(config-get greeting) $(config-get port)"', start: ':' },
    { 'config.yaml': options },
  );
  await succeeds(model.billet(['deploy', folder, 'web', '--config', 'greeting=007', '--config', 'port=80']));
  expect(await liveUnits(model)).toEqual(['web-0']);
  await model.until('Application', 'web', 'Ready', { message: '007 80' });

  await succeeds(model.billet(['config', 'web', 'port=9223372036854775807', 'loud=true', '--reset', 'greeting']));
  expect(await model.fetch('Application', 'web')).toMatchObject({ status: { observedGeneration: 2 } });
  await model.until('Application', 'web', 'Ready', { message: 'hello 9223372036854775807' });
  const { stdout: json } = await succeeds(model.billet(['config', 'web', '--format', 'json']));
  expect(json).toContain('"value":9223372036854775807');
  expect(JSON.parse(json).settings).toMatchObject({
    greeting: { type: 'string', source: 'default', value: 'hello' },
    loud: { type: 'boolean', source: 'user', value: true },
  });
  await succeeds(model.billet(['config', 'web', '--file', '-'], '\uFEFFweb:\r\n  port: "81"\r\n'));
  expect((await model.billet(['config', 'web', 'port'])).stdout).toBe('81\n');
  await refuses(model.billet(['config', 'web', 'port=hunter2']), /^(?!.*hunter2).*"port" must be an int/);
  await refuses(model.billet(['config', 'web', 'prot=1']), 'unknown config option "prot"; the charm has greeting');
  await refuses(model.billet(['deploy', folder, 'web']), 'already exists');

  expect(await model.billet(['remove-application', 'web'], 'n\n')).toMatchObject({ code: 1 });
  expect((await model.billet(['remove-application', 'web'])).stderr).toContain('give --no-prompt');
  expect(await liveUnits(model)).toEqual(['web-0']);
  const { stderr } = await succeeds(model.billet(['remove-application', 'web'], 'y\n'));
  expect(stderr).toMatch(/application web\n.*unit web\/0\n.*machine 0 .* destroy its instance\n.*stored charm test-/);
  expect(await liveUnits(model)).toEqual([]);
  await eventually(() =>
    expect([...model.names('Charm'), ...model.names('Application'), ...model.instances()]).toEqual([]),
  );
  expect(model.hooks('web/0').slice(-2)).toEqual(['stop', 'remove']);
});

test('remove-unit removes exactly that unit, even with others removed at once or a stalled spec', async () => {
  const model = await startModel(NO_AGENTS);
  await succeeds(model.billet(['add-machine', '--name', 'box']));
  await succeeds(model.billet(['deploy', charmFolder(model), 'web', '-n', '3', '--to', '0']));
  await succeeds(model.billet(['add-unit', 'web', '-n', '2', '--to', 'box']));
  expect(await liveUnits(model)).toEqual(['web-0', 'web-1', 'web-2', 'web-3', 'web-4']);
  expect((await model.fetch('Unit', 'web-3')).spec.machineRef.name).toBe('box');

  await Promise.all(['web/0', 'web-1'].map((unit) => succeeds(model.billet(['remove-unit', '--no-prompt', unit]))));
  expect(await liveUnits(model)).toEqual(['web-2', 'web-3', 'web-4']);
  await model.patch('Application', 'web', { spec: { config: { stale: 1 } } });
  await succeeds(model.billet(['remove-unit', '--no-prompt', 'web/2']));
  await succeeds(model.billet(['config', 'web', '--reset', 'stale']));
  await model.quiet(200);
  expect(await liveUnits(model)).toEqual(['web-3', 'web-4']);
  expect((await model.fetch('Application', 'web')).spec).toMatchObject({
    replicas: 2,
    placement: [{ machine: 'box' }],
  });
  expect(model.history.seen.some(({ object }) => object.metadata.name === 'web-5')).toBe(false);
  await refuses(model.billet(['remove-unit', '--no-prompt', 'web/0']), 'unit "web/0" not found');
});

test('machines are added with constraints, and one with units is removed only by force', async () => {
  const model = await startModel({ memory: { agents: false, zones: ['a', 'b'] } });
  const added = await succeeds(
    model.billet(['add-machine', 'zone=b', '-n', '2', '--constraints', 'mem=1G', '--constraints', 'cores=1']),
  );
  expect(added.stderr).toMatch(/^(created machine [01] \(machine-\w+\)\n){2}$/);
  const [first] = await eventually(() => (expect(model.names('Machine')).toHaveLength(2), model.names('Machine')));
  expect(model.get('Machine', first!).spec.constraints).toEqual({ memory: '1Gi', cores: 1, zones: ['b'] });

  await succeeds(model.billet(['deploy', charmFolder(model), 'web', '-n', '2', '--to', '0,1']));
  await refuses(model.billet(['remove-machine', '--no-prompt', '0']), /remove-unit web\/\d first, or give --force/);
  expect((await model.billet(['remove-machine', '--dry-run', '--force', '0'])).stdout).toContain(
    'will remove unit web/',
  );
  await succeeds(model.billet(['remove-machine', '--no-prompt', '--force', '--keep-instance', '0']));
  await eventually(() => expect(model.names('Machine')).toHaveLength(1));
  expect((await model.fetch('Application', 'web')).spec).toMatchObject({
    replicas: 1,
    placement: [{ machine: model.names('Machine')[0] }],
  });
  await model.skipUntil(() => expect(model.get('Cloud', 'default').status.unclaimedInstances).toHaveLength(1), 30_000);
});

test('retry-provisioning and resolved get past failures', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(cloud({ bootScript: `test -e '${model.path('boots')}'` }));
  await succeeds(model.billet(['deploy', charmFolder(model, { install: 'exit 1' }), 'web']));
  await model.skipUntil(() => expect(model.machineOf('web-0').status.agent.state).toBe('Error'));
  await refuses(model.billet(['resolved', 'web/0']), 'has no failed hook');
  model.open('boots');
  await succeeds(model.billet(['retry-provisioning', '0']));
  await model.unready('Unit', 'web-0', 'HookFailed');

  const tries = model.hooks('web/0').length;
  await succeeds(model.billet(['resolved', 'web/0']));
  await eventually(() => expect(model.hooks('web/0').length).toBeGreaterThan(tries));
  await succeeds(model.billet(['resolved', '--all', '--no-retry']));
  await model.ready('Application', 'web');
  expect((await model.billet(['retry-provisioning', '0'])).stderr).toContain('nothing to retry');
});

test("a model is added with the caller's own rights, and destroyed", async () => {
  const model = await startModel({
    ...NO_AGENTS,
    others: 1,
    cloud: { credentialsRef: { name: 'keys' }, bootScript: 'true' },
  });
  await model.apply(secret('keys', { key: 'hunter2' }));
  const [name, admin] = [model.others[0]!, environmentOf(model)];
  await model.kubectl(['create', 'serviceaccount', 'user']);
  await model.kubectl(['create', 'role', 'user', '--verb=get,list', '--resource=clouds.billet.dev']);
  await model.kubectl(['create', 'rolebinding', 'user', '--role=user', `--serviceaccount=${model.namespace}:user`]);
  const user = environmentOf(model, (await model.kubectl(['create', 'token', 'user'])).stdout.trim());
  await eventually(() => refuses(billetIn(user, ['add-model', name]), /cannot get resource "secrets".*administrator/));

  await succeeds(billetIn(admin, ['add-model', name]));
  const copies = JSON.parse(
    (await model.kubectl(['-n', name, 'get', 'bcloud/default', 'secret/keys', '-o', 'json'])).stdout,
  );
  expect(copies.items).toMatchObject([
    { spec: { bootScript: 'true' }, status: { observedGeneration: 1 } },
    { data: { key: btoa('hunter2') } },
  ]);
  await refuses(billetIn(admin, ['add-model', name]), 'already exists');
  await refuses(billetIn(admin, ['destroy-model', '--no-prompt', 'billet-system']), 'is no model');

  await succeeds(billetIn(admin, ['deploy', '-m', name, charmFolder(model)]));
  expect(await billetIn(admin, ['destroy-model', name], 'y\n')).toMatchObject({ code: 1 });
  await succeeds(billetIn(admin, ['destroy-model', name], `${name}\n`));
  expect((await model.kubectl(['get', 'namespace', name])).stderr).toContain('not found');
});

test('a deployed Charm is shared, outlives its last user by a grace period, and is never dropped for merely having none', async () => {
  const model = await startModel(NO_AGENTS);
  const folder = charmFolder(model);
  for (const name of ['web', 'db']) await succeeds(model.billet(['deploy', folder, name, '-n', '0']));
  const [charm, ...others] = model.names('Charm');
  expect(others).toEqual([]);
  // As a restore leaves it, before its Applications are back.
  await model.apply({
    ...model.charm({}, {}, 'restored'),
    metadata: { name: 'restored', labels: { 'billet.dev/deployed': 'true' } } as never,
  });

  await succeeds(model.billet(['remove-application', '--no-prompt', 'web']));
  await model.delete('Application', 'db');
  await model.gone('Application', 'db');
  await model.quiet(200);
  await model.apply(application('db', { charmRef: { name: charm }, replicas: 0 }));
  await model.ready('Application', 'db');
  await model.delete('Application', 'db');
  await model.skipUntil(() => expect(model.names('Charm')).toEqual(['restored']), GRACE_MS);
  model.clock.skip(GRACE_MS);
  await model.quiet(200);
  expect(model.names('Charm')).toEqual(['restored']);
});

test('--dry-run needs no cluster, and kubectl can apply what it prints', async () => {
  const model = await startModel();
  const folder = charmFolder(model, { start: 'status-set active "$(config-get greeting)"' });
  const { stdout } = await succeeds(
    billetIn(OFFLINE, ['deploy', folder, 'web', '--dry-run', '--config', 'greeting=yes', '--to', 'box']),
  );
  expect(stdout).toContain('metadata.yaml: |');
  await model.apply(machine('box'));
  await succeeds(model.kubectl(['apply', '-f', '-'], stdout));
  await model.until('Application', 'web', 'Ready', { message: 'yes' });
});

test('with no operator, a command says so and leaves the change stored', async () => {
  const model = await startModel(NO_AGENTS);
  await model.stopOperator();
  const env = { ...environmentOf(model), BILLET_OPERATOR_TIMEOUT: '0.2' };
  await refuses(
    billetIn(env, ['deploy', charmFolder(model), 'web']),
    'no operator answered in 0.2 s; the change is stored',
  );
  await model.startOperator();
  await eventually(() => expect(model.names('Unit')).toEqual(['web-0']));
});

test('bad input and flags that billet cannot honour are refused in one line, before any cluster is asked', async () => {
  const folder = folderWith({ 'metadata.yaml': 'name: a\n', 'bundle.yaml': '', 'junk.charm': 'junk' });
  const cases: [string[], string][] = [
    [['deploy', 'postgresql'], 'Charmhub is turned off'],
    [['deploy', join(folder, 'bundle.yaml')], 'the bundle has no applications'],
    [['deploy', join(folder, 'junk.charm')], 'not a charm archive'],
    [['deploy', folder, '--force'], '--force is not supported'],
    [['deploy', folder, '--to', 'kvm:0'], '"kvm:0" is not a placement'],
    [['deploy', folder, '--to', '0,1'], 'add -n 2'],
    [['deploy', folder, '\u001b[31mweb-0'], '"web-0" cannot name an application'],
    [['add-unit', 'a', '-n', 'two'], 'Give a whole number'],
    [['add-model', '--controller', 'c', 'a'], 'choose the cluster with --context'],
    [['remove-unit', 'a/0', '--frobnicate'], "unknown option '--frobnicate'"],
  ];
  for (const [args, message] of cases) await refuses(billetIn(OFFLINE, args), message);
});

test('version and shell completion need no cluster', async () => {
  expect((await billetIn(OFFLINE, ['version'])).stdout).toBe((await billetIn(OFFLINE, ['--version'])).stdout);
  expect((await billetIn(OFFLINE, ['completion', 'bash'])).stdout).toMatch(/complete .*billet/);
  expect((await billetIn(OFFLINE, ['complete', '--', 'remove-u'])).stdout).toMatch(/^remove-unit\t/);
  expect((await billetIn(OFFLINE, ['complete', '--', 'deploy', '--con'])).stdout).toContain('--constraints\t');
  const folder = folderWith({ 'web/metadata.yaml': '', 'w$(id)': '' });
  expect((await billetIn(OFFLINE, ['complete', '--', 'deploy', `${folder}/w`])).stdout).toBe(`${folder}/web/\n:2\n`);
});
