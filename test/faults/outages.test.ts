import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { SYSTEM_NAMESPACE } from '../../src/api/names.js';
import { systemClock } from '../../src/kube/clock.js';
import { startCluster } from '../support/cluster.js';
import { application } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { deployment } from './support/charms.js';
import { withRig } from './support/rig.js';
import { expectReady, foundations } from './support/story.js';

const HOUR_MS = 3_600_000;

/** These tests stop its API server, and take its keys away. */
let spare: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => void (spare = await startCluster()));
afterAll(() => spare.stop());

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
