import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../src/dev/identity.js';
import { startCluster } from '../support/cluster.js';
import { application, machine, placedOn } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { operatorProcess } from '../support/operators.js';
import { eventually } from '../support/wait.js';

test('killed again and again during a deploy, the operator keeps its instances and installs each unit once', async () => {
  const model = await startModel({ ownProcess: true });
  await model.apply(model.charm({ install: 'sleep 0.2' }), machine('box'));
  const everSeen = new Set<string>();
  // Each life of the operator lasts for a number of changes, so the kills fall all over a deploy at any speed.
  for (const [round, changes] of fc.sample(fc.integer({ min: 1, max: 9 }), { seed: 7, numRuns: 12 }).entries()) {
    if (round % 4 === 0)
      await model.apply(application(`web${round / 4}`, { replicas: 3, placement: [{ machine: 'box' }] }));
    const [goal, giveUpAt] = [model.history.seen.length + changes, Date.now() + 500];
    while (model.history.seen.length < goal && Date.now() < giveUpAt) await sleep(1);
    await model.stopOperator();
    for (const id of model.instances()) everSeen.add(id);
    await model.startOperator();
  }
  for (const name of ['web0', 'web1', 'web2']) await model.ready('Application', name);

  const ids = await eventually(() =>
    model.history
      .all('Machine')
      .map(({ status }) => status.instance.id.toString())
      .sort(),
  );
  expect(ids).toHaveLength(7);
  expect(model.instances()).toEqual(ids);
  expect(ids).toEqual(expect.arrayContaining([...everSeen]));
  expect(model.names('Unit')).toHaveLength(9);
  expect(
    model
      .hooks()
      .filter((line) => line.endsWith(' install'))
      .sort(),
  ).toEqual(model.names('Unit').map((name) => `${name.replace('-', '/')} install`));
});

test('a restart writes nothing, whatever state things are in', async () => {
  const model = await startModel({ cloud: { local: { maxInstances: 1 } } });
  const failing = model.charm({ install: 'date +%T >&2; exit 3' }, {}, 'failing');
  await model.apply(model.charm(), failing, machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  await model.apply(
    application('broken', { ...placedOn('box'), charmRef: { name: 'failing' } }),
    application('refused'),
  );
  await model.apply(machine('impossible', { constraints: { spaces: ['nope'] } }));
  await model.unready('Application', 'broken', 'HookFailed');
  await model.unready('Application', 'refused', 'QuotaExceeded');
  await model.until('Machine', 'impossible', 'Stalled');
  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(1));
  await model.quiet();

  const before = model.history.seen.length;
  await model.restartOperator();
  // Time for the agent to dial again. If it takes longer, this only checks less.
  await sleep(1500);
  await model.quiet();
  expect(
    model.history.seen.slice(before).map(({ kind, object }) => [kind, object.metadata.name, object.status]),
  ).toEqual([]);
  await model.patch('Application', 'web', { spec: { config: { port: 80 } } });
  await model.ready('Application', 'web');
});

test('one operator leads at a time, and it waits out an API server that is away (S16)', async () => {
  const { cluster, plane, stop } = await startCluster();
  onTestFinished(stop);
  const model = await startModel({ cluster, ownProcess: true });
  await model.stopOperator();
  const start = (log: string[], port: number) => {
    const setting = { kubeconfig: cluster.operatorKubeconfig, namespaces: [], port, folder: model.folder, log };
    const operator = operatorProcess(setting, ['--local-dir', model.folder]);
    onTestFinished(() => operator.stop());
    return operator;
  };
  const first = start(model.operatorLog, model.port);
  await first.serving;
  const standbyLog: string[] = [];
  const standby = start(standbyLog, await freePort());
  await model.apply(model.charm(), application('web', { replicas: 2 }));
  await model.ready('Application', 'web');
  await eventually(() => expect(standbyLog.join()).toContain('waiting to be the leader'));
  expect(standbyLog.join()).not.toContain('serving');
  await standby.stop();
  const pids = model.instances().map((id) => model.pidOf(id));

  await first.stop('SIGTERM');
  expect(await first.exited).toEqual([0, null]);
  await plane.stopApiServer();
  const log: string[] = [];
  const second = start(log, model.port);
  await eventually(() => expect(log.join()).toContain('cannot reach the API server'));
  await plane.startApiServer();
  await second.serving;
  await model.patch('Application', 'web', { spec: { config: { port: 80 } } });
  await model.ready('Application', 'web');
  expect(model.instances().map((id) => model.pidOf(id))).toEqual(pids);
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'config-changed']);
});
