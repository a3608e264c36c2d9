import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { SYSTEM_NAMESPACE } from '../../src/api/names.js';
import { CLAIMS } from '../../src/api/shards.js';
import { systemClock } from '../../src/kube/clock.js';
import { configMapKind } from '../../src/kube/objects.js';
import { startCluster } from '../support/cluster.js';
import { application, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { operatorProcess } from '../support/operators.js';
import { freePort } from '../support/ports.js';
import { eventually } from '../support/wait.js';
import { deployment } from './support/charms.js';
import { withRig } from './support/rig.js';
import { expectReady, foundations } from './support/story.js';

const HOUR_MS = 3_600_000;

/** These tests stop its API server, and take its keys away. */
let spare: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => void (spare = await startCluster()));
afterAll(() => spare.stop());

// First, since its operators serve every namespace.
test('one operator leads at a time, and it waits out an API server that is away (S16)', async () => {
  const { cluster, plane } = spare;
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
  await second.stop();
  // Left behind, its claim would lead the watchers of later tests to a Lease that runs out.
  await model.client.delete(configMapKind, await model.client.get(configMapKind, CLAIMS));
});

test('ten Machines are untouched by an operator that restarts while the API server is away for two minutes (S16)', () =>
  withRig(async (rig) => {
    await rig.apply(...foundations(rig), deployment('db', { replicas: 10 }));
    await rig.settle(() => expectReady(rig, 'Application db'));
    const [instances, hooks] = [[...rig.memory.instances.keys()], rig.fleet.hooks.length];
    await spare.plane.stopApiServer();
    // The first minute is the old operator's, and the second that of one that cannot fill its caches.
    const minute = async () => {
      for (let second = 0; second < 60; second += 5) await sleep(50).then(() => rig.clock.skip(5000));
    };
    await minute();
    rig.crash();
    await minute();
    await spare.plane.startApiServer();
    await rig.settle(() => expectReady(rig, 'Application db'));
    expect([[...rig.memory.instances.keys()], rig.fleet.hooks.length]).toEqual([instances, hooks]);
    expect(rig.history.versions('Machine').map(({ status }) => status.instance?.state)).not.toContain('Gone');
  }, spare.cluster));

// The agents are real processes on the true time, as is their TLS. So it is the operator's clock that is set wrong.
test.each([
  ['slow', HOUR_MS],
  ['fast', -HOUR_MS],
])('agents whose clocks are an hour %s join a fresh operator, and one of them leads (S17)', async (_, skewMs) => {
  const model = await startModel({ cluster: spare.cluster });
  await model.stopOperator();
  expect(await model.kubectl(['-n', SYSTEM_NAMESPACE, 'delete', 'secret/billet-gateway-ca'])).toMatchObject({
    code: 0,
  });
  const now = () => new Date(Date.now() + skewMs);
  const skewed = vi.spyOn(systemClock, 'now').mockImplementation(now);
  onTestFinished(() => skewed.mockRestore());
  model.clock.now = now;
  const [from, startedAt] = [model.history.seen.length, +now() - 1000];
  await model.startOperator();

  const hooks = { 'config-changed': `is-leader >>'${model.path('leads')}'` };
  await model.apply(model.charm(hooks), application('web', { replicas: 2 }));
  await model.ready('Application', 'web');
  expect(model.read('leads').trim().split('\n').sort()).toEqual(['False', 'True']);

  const latest = new Map<string, number>();
  for (const { kind, object } of model.history.seen.slice(from).filter(({ kind }) => /Machine|Unit/.test(kind))) {
    const { instance, agent, workload, lock } = object.status;
    const times = { instance, agent, workload, lock: lock && { lastTransitionTime: lock.since } };
    for (const [field, value] of Object.entries(times).filter(([, value]) => value)) {
      const [key, time] = [`${kind} ${object.metadata.name} ${field}`, Date.parse(value.lastTransitionTime)];
      expect(time, key).toBeGreaterThanOrEqual(latest.get(key) ?? startedAt);
      expect(time, key).toBeLessThanOrEqual(+now());
      if (field !== 'lock') latest.set(key, time);
    }
  }
  expect(latest.size).toBe(8);
});

test('killed again and again during a deploy, an operator process keeps its local instances and installs each unit once', async () => {
  const model = await startModel({ ownProcess: true });
  await model.apply(model.charm({ install: 'sleep 0.2' }), machine('box'));
  const everSeen = new Set<string>();
  // Each life of the operator lasts for a number of changes, so the kills fall all over a deploy at any speed.
  for (const [round, changes] of (
    await fc.sample(fc.integer({ min: 1, max: 9 }), { seed: 7, numRuns: 12 })
  ).entries()) {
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
