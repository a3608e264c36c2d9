import { cpSync, renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { conditionOf } from '../../src/api/resource.js';
import { AGENT_FILE } from '../../src/operator/package-files.js';
import { ProviderError } from '../../src/providers/error.js';
import { LocalHost } from '../../src/providers/local/host.js';
import { localProvider } from '../../src/providers/local/provider.js';
import { application, cloud, machine, placedOn, secret } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

const { signal } = new AbortController();
const providerOn = (host: LocalHost, { namespace }: Model) =>
  localProvider(host, { namespace, cloud: 'default' }, { maxInstances: 1, allowRemoteCharms: false });
const instanceOf = (model: Model, name: string) =>
  eventually(() => {
    const id = model.get('Machine', name).status.instance?.id as string;
    expect(id).toBeDefined();
    return id;
  });

function refuse(model: Model, refused: string, kind: ProviderError['kind']) {
  model.memory.faults.refuse = (operation) => (operation === refused ? new ProviderError(kind, 'not now') : undefined);
}

async function deployOnBox(model: Model, hooks = {}) {
  await model.apply(model.charm(hooks), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  return instanceOf(model, 'box');
}

/** The Ready reasons that any object is written with, from a restart until the operator rests. */
async function reasonsAcrossRestart(model: Model) {
  await model.quiet(300);
  const from = model.history.seen.length;
  await model.restartOperator();
  await model.quiet();
  return model.history.seen.slice(from).map(({ object }) => conditionOf(object, 'Ready')?.reason);
}

test('an instance that the cloud calls gone is Gone only once its link has closed', async () => {
  const model = await startModel({ memory: {} });
  const id = await deployOnBox(model);
  model.memory.instances.delete(id);
  const calls = model.memory.calls.observe;
  await model.skipUntil(() => expect(model.memory.calls.observe).toBeGreaterThan(calls), 2000);
  await model.quiet(300);
  expect(model.get('Machine', 'box').status.instance.state).toBe('Running');
  process.kill(model.pidOf(model.instances()[0]!), 'SIGKILL');
  await model.unready('Machine', 'box', 'InstanceGone');
});

test('a new operator gives an agent time to dial before it believes that its instance is gone', async () => {
  const model = await startModel({ memory: {} });
  const id = await deployOnBox(model);
  const agent = model.pidOf(model.instances()[0]!);
  await model.stopOperator();
  process.kill(-agent, 'SIGSTOP');
  model.memory.instances.delete(id);
  const calls = model.memory.calls.observe;
  await model.startOperator();
  await eventually(() => expect(model.memory.calls.observe).toBeGreaterThan(calls));
  await model.quiet(300);
  expect(model.get('Machine', 'box').status.instance.state).toBe('Running');
  await model.skipUntil(() => expect(model.get('Machine', 'box').status.instance.state).toBe('Gone'), 5000);
});

test('a local instance is not gone for lack of its label or its folder, and its account moves with the folder', async () => {
  const model = await startModel();
  await model.apply(machine('box'));
  await model.ready('Machine', 'box');
  const [label] = model.host.labels();
  const provider = providerOn(model.host, model);
  for (const path of [`instances/${label!.id}/instance.json`, `instances/${label!.id}`]) {
    renameSync(model.path(path), model.path('aside'));
    const answers = await provider.observe([label!], signal);
    renameSync(model.path('aside'), model.path(path));
    expect(answers).toMatchObject([{ state: 'unknown' }]);
  }

  const accountOf = (name: string) =>
    providerOn(new LocalHost({ folder: model.path(name), agentFile: AGENT_FILE }), model).account(signal);
  const account = await accountOf('here');
  cpSync(model.path('here'), model.path('there'), { recursive: true });
  expect([await accountOf('there'), (await accountOf('other')) === account]).toEqual([account, false]);
});

test.each(['quota', 'unavailable'] as const)('another account can take over after a restart and %s', async (kind) => {
  const model = await startModel({ memory: { agents: false }, cloud: false });
  model.memory.accounts = { keyone: 'one', keytwo: 'two' };
  refuse(model, 'ensure', kind);
  await model.apply(secret('keys', { key: 'keyone' }), cloud({ credentialsRef: { name: 'keys' } }), machine('box'));
  await model.unready('Machine', 'box', kind === 'quota' ? 'QuotaExceeded' : 'CloudUnavailable');
  await model.stopOperator();
  const calls = model.memory.calls.ensure;
  await model.startOperator();
  await eventually(() => expect(model.memory.calls.ensure).toBeGreaterThan(calls));
  await model.apply(secret('keys', { key: 'keytwo' }));
  if (kind === 'unavailable') await model.unready('Machine', 'box', 'DestroyFailed', 'billet.dev/retry');
  model.memory.faults = {};
  if (kind === 'unavailable') await model.annotate('Machine', 'box', 'retry', '1');
  await model.skipUntil(() => expect([...model.memory.instances.values()]).toMatchObject([{ account: 'two' }]));

  await model.delete('Secret', 'keys');
  await model.until('Cloud', 'default', 'Ready', { message: /"keys" is being deleted.*Machine box.*in place/ });
});

test('DestroyFailed outlasts a restart, and unpausing an Application resumes its empty Machine', async () => {
  const model = await startModel({ memory: { agents: false } });
  await model.apply(model.charm(), application('web'));
  const { name } = (await eventually(() => model.machineOf('web-0'))).metadata;
  await instanceOf(model, name);
  refuse(model, 'destroy', 'unavailable');
  await model.patch('Application', 'web', { spec: { replicas: 0 } });
  await model.unready('Machine', name, 'DestroyFailed');
  model.memory.faults.beforeReply = () => new Promise((resolve) => setTimeout(resolve, 50));
  expect(await reasonsAcrossRestart(model)).not.toContain('Deleting');

  await model.annotate('Application', 'web', 'paused');
  await model.until('Machine', name, 'Paused');
  model.clock.skip(70_000);
  await model.quiet(300);
  model.memory.faults = {};
  await model.annotate('Application', 'web', 'paused', null);
  await model.skipUntil(() => expect(model.names('Machine')).toEqual([]));
});

test('CredentialsNotFound outlasts a restart, and a paused Cloud is named', async () => {
  const model = await startModel({ memory: { agents: false }, cloud: { credentialsRef: { name: 'keys' } } });
  await model.apply(model.charm(), application('web'));
  await model.unready('Application', 'web', 'CredentialsNotFound');
  expect(await reasonsAcrossRestart(model)).not.toContain('Provisioning');

  await model.annotate('Cloud', 'default', 'paused');
  await model.until('Cloud', 'default', 'Paused');
  await model.apply(secret('keys', { key: 'keyone' }));
  await model.unready('Application', 'web', 'Paused', 'Cloud default is paused');
});

test("a Machine goes though its Unit lingers for someone else's finalizer", async () => {
  const model = await startModel();
  await deployOnBox(model);
  await model.patch('Unit', 'web-0', { metadata: { finalizers: ['billet.dev/teardown', 'example.com/other'] } });
  await model.delete('Machine', 'box');
  await model.gone('Machine', 'box');
  expect(model.instances()).toEqual([]);
});

test('a Machine whose record is missing can be deleted, and leaves its instance alone', async () => {
  const model = await startModel();
  const id = await deployOnBox(model);
  await model.stopOperator();
  await model.patch('Secret', 'billet-machine-box', { metadata: { finalizers: null } });
  await model.delete('Secret', 'billet-machine-box');
  await model.startOperator();
  await model.unready('Machine', 'box', 'RecordMissing');
  await model.delete('Machine', 'box');
  await model.gone('Machine', 'box');
  await model.gone('Unit', 'web-0');
  expect(model.instances()).toEqual([id]);
});

test('a hook that fails again after a recovery shows its new message', async () => {
  const model = await startModel();
  await deployOnBox(model, {
    'config-changed': 'g=$(config-get greeting); [ $g = hello ] || { echo $g >&2; exit 1; }',
  });
  for (const greeting of ['1a2b3c4d5e', '99ffee0011']) {
    await model.patch('Application', 'web', { spec: { config: { greeting } } });
    await model.unready('Application', 'web', 'HookFailed', greeting);
    await model.patch('Application', 'web', { spec: { config: { greeting: 'hello' } } });
    await model.ready('Application', 'web');
  }
});

test('a local agent outlives a hook that signals its whole process group', async () => {
  const model = await startModel();
  await deployOnBox(model, { install: `trap 'trap "" TERM; kill 0' EXIT; sleep 100 &` });
  expect(model.hooks('web/0').filter((hook) => hook === 'install')).toHaveLength(1);
});

test('a local agent stops when its pid is sent SIGTERM, also during a hook that follows a `kill 0`', async () => {
  const model = await startModel();
  const hooks = { install: 'trap "" TERM; kill 0; kill 0', start: model.gate('never') };
  await model.apply(model.charm(hooks), machine('box'), application('web', placedOn('box')));
  await eventually(() => expect(model.hooks('web/0')).toContain('start'));
  process.kill(model.pidOf(model.instances()[0]!), 'SIGTERM');
  await model.unready('Machine', 'box', 'InstanceStopped');
});

test('a second try that is booting outlasts an edit of the Cloud, but not of its boot script', async () => {
  const model = await startModel({ memory: { agents: false } });
  model.memory.faults.failLate = () => (model.memory.made % 2 ? { state: 'failed', message: 'hiccup' } : undefined);
  const booting = (id: string) =>
    model.skipUntil(() => expect(model.get('Machine', 'box').status.instance.id).toBe(id));
  await model.apply(machine('box'));
  await booting('mem-2');
  await model.patch('Cloud', 'default', { spec: { bootScript: 'true' } });
  await booting('mem-4');
  await model.patch('Cloud', 'default', { spec: { local: { maxInstances: 30 } } });
  await model.unready('Machine', 'box', 'WaitingForAgent');
  await model.quiet(300);
  expect([...model.memory.instances.keys()]).toEqual(['mem-4']);
});
