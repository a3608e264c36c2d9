import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { conditionOf } from '../../src/api/resource.js';
import { application, cloud, machine, placedOn } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

test('an application goes from kubectl apply to Ready, and back to nothing', async () => {
  const model = await startModel();
  expect(await model.kubectl(['apply', '-f', 'examples/hello.yaml'])).toMatchObject({ code: 0 });
  expect(await model.kubectl(['wait', 'bapp/hello', '--for=condition=Ready', '--timeout=60s'])).toMatchObject({
    code: 0,
  });

  const { stdout } = await model.kubectl(['get', 'billet']);
  expect(stdout).toMatch(/application.billet.dev\/hello +True +Active +1 +1 +hello .* Hello from hello\/0/);
  expect(stdout).toMatch(/machine.billet.dev\/hello-0-\w+ +True +0 +Running +Started +127\./);
  expect(stdout).toMatch(/unit.billet.dev\/hello-0 +True +Active +Idle +hello-0-/);
  await eventually(() => expect(model.get('Application', 'hello').status.version).toBe('1.0'));
  const [instance] = model.instances();
  const pid = model.pidOf(instance!);
  expect(model.machineOf('hello-0').status).toMatchObject({
    instance: { id: instance },
    agent: { version: expect.stringMatching(/^\d/) },
  });

  expect(await model.kubectl(['delete', '-f', 'examples/hello.yaml'])).toMatchObject({ code: 0 });
  await eventually(() => expect([...model.names('Machine'), ...model.names('Unit'), ...model.instances()]).toEqual([]));
  await eventually(() => expect(() => process.kill(pid, 0)).toThrow());
  expect((await model.secrets()).map(({ metadata }) => metadata.name)).toEqual(['billet-model-state']);
});

test("hooks run in Juju's order and environment", async () => {
  const model = await startModel();
  await model.apply(
    model.charm({ install: `env >'${model.path('env')}'; pwd >'${model.path('pwd')}'` }),
    application('web', { updateStatusSeconds: 1 }),
  );
  await eventually(() => expect(model.hooks('web/0')).toContain('update-status'));
  const charmFolder = `${model.folder}/instances/${model.instances()[0]}/juju/agents/unit-web-0/charm`;
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');

  expect(model.hooks('web/0').filter((hook) => hook !== 'update-status')).toEqual([
    'install',
    'config-changed',
    'start',
    'stop',
    'remove',
  ]);
  const environment = Object.fromEntries(
    model
      .read('env')
      .trim()
      .split('\n')
      .map((line) => line.split(/=(.*)/s)),
  );
  expect(environment).toMatchObject({
    JUJU_UNIT_NAME: 'web/0',
    JUJU_HOOK_NAME: 'install',
    JUJU_DISPATCH_PATH: 'hooks/install',
    JUJU_CHARM_DIR: charmFolder,
    CHARM_DIR: charmFolder,
    JUJU_MODEL_NAME: model.namespace,
    JUJU_MODEL_UUID: expect.stringMatching(/^[0-9a-f-]{36}$/),
    JUJU_MACHINE_ID: '0',
    JUJU_VERSION: expect.stringMatching(/^3\.6\.\d+$/),
    JUJU_PRINCIPAL_UNIT: '',
    LANG: 'C.UTF-8',
  });
  expect(Object.keys(environment).filter((name) => /HOME|KUBECONFIG|VITEST|BILLET/.test(name))).toEqual([]);
  expect(model.read('pwd').trim()).toBe(charmFolder);
});

test('objects can be applied in any order, and each says what it waits for', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(application('web', placedOn('box')));
  await model.unready('Application', 'web', 'CharmNotFound', 'Charm "test" not found');
  await model.apply(model.charm());
  await model.unready('Application', 'web', 'MachineNotFound', 'Machine "box" not found');
  await model.apply(machine('box'));
  await model.unready('Application', 'web', 'CloudNotFound', 'web/0: Machine box: Cloud "default" not found');
  await model.apply(cloud());
  await model.ready('Application', 'web');
  expect(model.history.seen.filter(({ object }) => conditionOf(object, 'Stalled')?.status === 'True')).toEqual([]);
});

test('kubectl scale adds and removes units, and neither unit numbers nor machine ids come back', async () => {
  const model = await startModel();
  await model.apply(model.charm(), machine('box'), application('web', placedOn('box')));
  const scale = async (replicas: number) => {
    await model.kubectl(['scale', 'bapp/web', `--replicas=${replicas}`]);
    expect(await model.kubectl(['wait', 'bapp/web', '--for=condition=Ready', '--timeout=60s'])).toMatchObject({
      code: 0,
    });
    return (await model.kubectl(['get', 'bunit', '-l', 'billet.dev/application=web', '-o', 'name'])).stdout.match(
      /web-\d+/g,
    );
  };
  expect(await scale(3)).toEqual(['web-0', 'web-1', 'web-2']);
  expect(model.hooks().filter((line) => line.endsWith(' start'))).toHaveLength(3);
  expect(await scale(1)).toEqual(['web-0']);
  expect(model.hooks('web/2').slice(-2)).toEqual(['stop', 'remove']);
  await eventually(() => expect(model.names('Machine')).toEqual(['box']));
  expect(await scale(2)).toEqual(['web-0', 'web-3']);
  await eventually(() => expect(model.machineOf('web-3').status.id).toBe('3'));
  expect(await scale(0)).toBeNull();
  await eventually(() => expect(model.instances()).toEqual([model.get('Machine', 'box').status.instance.id]));
});

test('a deleted Unit is replaced, but on the same Machine only once it has left', async () => {
  const model = await startModel();
  await model.apply(model.charm({ stop: model.gate('stopped') }), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  await model.delete('Unit', 'web-0');
  await model.unready('Application', 'web', 'Scaling', 'waiting for web/0 to leave Machine box');
  model.open('stopped');
  await model.ready('Unit', 'web-1');
  expect(model.hooks().slice(3, 6)).toEqual(['web/0 stop', 'web/0 remove', 'web/1 install']);
});

test('a wait after a config change returns only when every unit has run its hook (S8)', async () => {
  const model = await startModel();
  const record = `sleep 1; echo "$(config-get greeting)" >>'${model.path('greetings')}'`;
  await model.apply(model.charm({ 'config-changed': record }), application('web', { replicas: 2 }));
  await model.ready('Application', 'web');
  for (const greeting of ['hi', 'hello']) {
    await model.patch('Application', 'web', { spec: { config: { greeting } } });
    expect(await model.kubectl(['wait', 'bapp/web', '--for=condition=Ready', '--timeout=60s'])).toMatchObject({
      code: 0,
    });
    expect(model.read('greetings').trim().split('\n').slice(-2)).toEqual([greeting, greeting]);
  }
  expect(model.read('greetings').trim().split('\n')).toHaveLength(6);
});

test('a wait on an edited Charm, then on its Application, returns only after the upgrade, which keeps local state (S8)', async () => {
  const model = await startModel();
  await model.apply(model.charm({ install: 'echo mine >state' }, { 'old/file': 'x' }), application('web'));
  await model.ready('Application', 'web');
  await model.apply(model.charm({ 'upgrade-charm': `sleep 1; ls >'${model.path('files')}'` }, { new: 'y' }));
  for (const object of ['bcharm/test', 'bapp/web']) {
    expect(await model.kubectl(['wait', object, '--for=condition=Ready', '--timeout=60s'])).toMatchObject({ code: 0 });
  }
  expect(model.hooks('web/0').slice(3)).toEqual(['upgrade-charm', 'config-changed']);
  expect(model.read('files').trim().split('\n')).toEqual([
    'config.yaml',
    'dispatch',
    'metadata.yaml',
    'new',
    'revision',
    'state',
  ]);
});

test('a charm that sets no status is Ready, and a blocked one waits without being Stalled', async () => {
  const model = await startModel();
  const blocked = model.charm({ start: 'status-set blocked "needs a database"' }, {}, 'needy');
  await model.apply(
    model.charm({ start: ':' }),
    blocked,
    application('quiet'),
    application('needy', { charmRef: { name: 'needy' } }),
  );
  expect((await model.ready('Application', 'quiet')).status.workload.state).toBe('Unknown');
  const needy = await model.until('Application', 'needy', 'Reconciling', {
    reason: 'WorkloadBlocked',
    message: 'needy/0: needs a database',
  });
  expect(needy.status.workload).toMatchObject({ state: 'Blocked', message: 'needs a database' });
});

test('a settled model makes no writes, though update-status runs and hours pass', async () => {
  const model = await startModel();
  await model.apply(
    model.charm(),
    machine('box'),
    application('web', { ...placedOn('box', 3), updateStatusSeconds: 1 }),
    application('db'),
  );
  await model.ready('Application', 'web');
  await model.ready('Application', 'db');
  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(2));
  await model.quiet();
  const [writes, hooks] = [await model.writes(), model.hooks().length];
  for (let hour = 1; hour <= 3; hour++) {
    model.clock.skip(3_600_000);
    await eventually(() => expect(model.hooks().length).toBeGreaterThanOrEqual(hooks + 3 * hour));
  }
  expect(await model.writes()).toBe(writes);
});

test("what billet makes carries none of a GitOps tool's marks, and no diff stands (S14)", async () => {
  const model = await startModel();
  const marks = {
    labels: { 'app.kubernetes.io/instance': 'shop' },
    annotations: { 'argocd.argoproj.io/tracking-id': 'shop:web' },
  };
  const manifest = JSON.stringify({ ...application('web'), metadata: { name: 'web', ...marks } });
  await model.apply(model.charm());
  await model.kubectl(['apply', '--server-side', '-f', '-'], manifest);
  await model.ready('Application', 'web');
  const { stdout } = await model.kubectl(['get', 'bunit,bmachine,secret', '-o', 'json']);
  expect(stdout).toContain('web-0');
  expect(stdout).not.toMatch(/argocd|app.kubernetes.io|ownerReferences/);
  expect(await model.kubectl(['diff', '--server-side', '-f', '-'], manifest)).toMatchObject({ code: 0, stdout: '' });
  const { metadata } = JSON.parse(
    (await model.kubectl(['get', 'bapp/web', '-o', 'json', '--show-managed-fields'])).stdout,
  );
  const specOwners = metadata.managedFields.filter((each: { fieldsV1: object }) => 'f:spec' in each.fieldsV1);
  expect(specOwners).toMatchObject([{ manager: 'kubectl' }]);
});

test('a manifest saved with CRLF, a BOM and empty documents deploys the same', async () => {
  const model = await startModel();
  const text = `\uFEFF---\n${readFileSync('examples/hello.yaml', 'utf8')}---\n`.replaceAll('\n', '\r\n');
  expect(await model.kubectl(['apply', '-f', '-'], text)).toMatchObject({ code: 0 });
  await model.until('Application', 'hello', 'Ready', { message: 'Hello from hello/0' });
});
