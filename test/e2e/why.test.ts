import { expect, test } from 'vitest';
import { machineKind } from '../../src/api/machine.js';
import { application, machine, placedOn, secret } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { CLI } from '../support/operators.js';
import { run } from '../support/run.js';
import { billetInBackground } from '../support/streams.js';
import { environmentOf, refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

test('why follows an Application down to its Cloud', async () => {
  const model = await startModel({ memory: {}, cloud: { credentialsRef: { name: 'login' } } });
  model.memory.accounts = {};
  await model.apply(
    secret('login', { key: 'expired' }),
    model.charm(),
    machine('box'),
    application('web', placedOn('box')),
  );
  await model.unready('Application', 'web', 'CredentialsRefused');
  await model.unready('Machine', 'box', 'CredentialsRefused');
  await model.unready('Cloud', 'default', 'CredentialsRefused');
  expect((await model.billet(['why', 'web'])).stdout).toBe(`Application web is not Ready (CredentialsRefused)
└ Unit web-0 is not Ready (CredentialsRefused)
  └ Machine box is not Ready (CredentialsRefused)
    └ Cloud default is not Ready (CredentialsRefused)

Cause: AuthFailure: the key "[redacted]" is not valid

What would help:
  # put working credentials in its Secret
  kubectl -n ${model.namespace} edit secret/login
`);
  for (const name of ['web/0', 'web-0', 'bunit/web-0', '0', 'bmachine/box'])
    expect((await model.billet(['why', name])).stdout).toContain('AuthFailure');
  expect(await model.billet(['why', 'nope'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nothing is called "nope"'),
  });
});

test('why leads from a waiter to the holder of the lock, and the commands that it prints work', async () => {
  const model = await startModel();
  const install = `[ $JUJU_UNIT_NAME = db/0 ] || { ${model.gate('go')}; exit 9; }`;
  await model.apply(model.charm({ install }), machine('box'), application('web', placedOn('box')));
  await model.unready('Application', 'web', 'RunningHooks', 'running install hook');
  await model.apply(application('db', placedOn('box')));
  await model.unready('Application', 'db', 'WaitingForLock');
  await eventually(async () =>
    expect((await model.billet(['why', 'db'])).stdout).toMatch(
      /Unit db-0 .*\n.*Unit web-0 .*\n\nCause: running install hook/,
    ),
  );

  model.open('go');
  await model.unready('Application', 'web', 'HookFailed');
  const command = /kubectl .*skip-hook.*/.exec((await model.billet(['why', 'web'])).stdout)![0];
  const script = command.replace('kubectl', `'${model.cluster.kubectl}' --kubeconfig '${model.cluster.kubeconfig}'`);
  expect(await run('sh', ['-c', script])).toMatchObject({ code: 0 });
  await model.ready('Application', 'web');
  expect((await model.billet(['why', 'web'])).stdout).toBe('Application web is Ready: serving\n');
});

test('what a status says reaches no terminal as a command, and output that cannot be written is a failure', async () => {
  const model = await startModel({ memory: { agents: false } });
  await model.apply(machine('box', { constraints: { spaces: ['nowhere'] } }));
  await model.unready('Machine', 'box', 'CannotProvision');
  await model.stopOperator();
  const box = await model.client.get(machineKind, { namespace: model.namespace, name: 'box' });
  const marked = JSON.stringify(box.status).replaceAll('nowhere', 'no\\u001b[2J\\u009b2Jwhere');
  await model.client.replaceStatus(machineKind, box, JSON.parse(marked));
  // No operator writes such a status, so the check for coherence would refuse it.
  await eventually(() => expect(JSON.stringify(model.history.seen)).toContain('2Jwhere'));
  model.history.seen.length = 0;
  for (const args of [
    ['why', 'box'],
    ['status', '--format=json'],
    ['status', '--format=yaml'],
  ]) {
    const { stdout } = await model.billet(args);
    expect(stdout).toContain('where');
    expect(stdout).not.toMatch(/(?!\n)\p{Cc}/u);
  }
  const toFullDisk = ['-c', '"$@" >/dev/full', '-', process.execPath, CLI, 'status', '-m', model.namespace];
  await refuses(run('sh', toFullDisk, { env: environmentOf(model) }), 'no space left');
});

test('an Application is not Ready while its leader says otherwise, and that word goes with its last unit', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  const say = (status: string) => succeeds(model.billet(['exec', '-u', 'web/0', `status-set --application ${status}`]));
  for (const state of ['Waiting', 'Maintenance', 'Blocked']) {
    await say(`${state.toLowerCase()} 'no quorum'`);
    await model.unready('Application', 'web', `Workload${state}`, 'its leader says: no quorum');
    expect((await model.billet(['why', 'web'])).stdout).toMatch(/Cause: its leader says: no quorum\n\nWhat would help/);
  }
  const { stderr, exited } = billetInBackground(model, ['wait', 'web']);
  await eventually(() => expect(stderr.join()).toContain('application web: its leader says: no quorum'));
  await say('active');
  expect(await exited).toBe(0);

  await say('blocked');
  await model.unready('Application', 'web', 'WorkloadBlocked');
  for (const replicas of [0, 1]) {
    await model.patch('Application', 'web', { spec: { replicas } });
    await model.ready('Application', 'web');
  }
});

test('why resumes a paused unit wherever the annotation is', async () => {
  const model = await startModel();
  await model.apply(model.charm(), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  for (const [kind, name] of [
    ['Application', 'web'],
    ['Machine', 'box'],
    ['Namespace', model.namespace],
    ['Unit', 'web-0'],
  ] as const) {
    await model.annotate(kind, name, 'paused');
    await model.until('Unit', 'web-0', 'Paused');
    await model.patch('Application', 'web', { spec: { config: { greeting: kind } } });
    await model.unready('Unit', 'web-0', 'Paused');
    const commands = (await model.billet(['why', 'web/0'])).stdout.match(/(?<=kubectl ).*/g);
    expect(commands).toEqual([expect.stringContaining(`/${name} billet.dev/paused-`)]);
    await succeeds(model.kubectl(commands![0].split(' ')));
    await model.ready('Application', 'web');
    await model.ready('Unit', 'web-0');
  }
});
