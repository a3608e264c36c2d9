import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ProviderError } from '../../src/providers/error.js';
import { application, cloud, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

async function deployOnBox(model: Model) {
  await model.apply(model.charm(), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  return (await model.ready('Machine', 'box')).status.instance.id as string;
}

test('a stopped instance is Stopped, its unit is Lost, and a retry restarts it with its disk', async () => {
  const model = await startModel();
  const id = await deployOnBox(model);
  process.kill(-model.pidOf(id), 'SIGKILL');
  const box = await model.unready('Machine', 'box', 'InstanceStopped');
  expect(box.status).toMatchObject({ instance: { state: 'Stopped', id }, agent: { state: 'Down' } });
  await model.unready('Application', 'web', 'InstanceStopped', 'web/0: Machine box: the instance is stopped');
  expect(model.get('Unit', 'web-0').status).toMatchObject({ agent: { state: 'Lost' }, workload: { state: 'Unknown' } });

  await model.annotate('Machine', 'box', 'retry', '1');
  await model.ready('Application', 'web');
  expect([model.instances(), model.hooks('web/0')]).toEqual([[id], ['install', 'config-changed', 'start', 'start']]);
  const pid = model.pidOf(id);
  await model.annotate('Machine', 'box', 'retry', '2');
  await eventually(async () =>
    expect((await model.events()).map(({ message }) => message)).toContain('nothing to retry: the agent is connected'),
  );
  expect(model.pidOf(id)).toBe(pid);
});

test('a silent agent is Down within 45 s, on an instance that is still Running, and comes back', async () => {
  const model = await startModel();
  const pid = model.pidOf(await deployOnBox(model));
  process.kill(-pid, 'SIGSTOP');
  for (let seconds = 0; seconds < 40; seconds += 10) {
    model.clock.skip(10_000);
    await model.quiet(50);
  }
  expect((await model.unready('Machine', 'box', 'AgentDown')).status).toMatchObject({
    instance: { state: 'Running' },
    agent: { state: 'Down' },
  });
  process.kill(-pid, 'SIGCONT');
  await model.ready('Application', 'web');
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start']);
});

test('a dropped link makes billet ask the cloud at once; with no answer the instance is Unknown, never Gone', async () => {
  const model = await startModel({ memory: {} });
  const id = await deployOnBox(model);
  model.memory.faults.refuse = () => new ProviderError('unavailable', '503 Service Unavailable');
  const calls = model.memory.calls.observe;
  await model.memory.terminate(id);
  // The next routine poll is a minute away.
  await eventually(() => expect(model.memory.calls.observe).toBeGreaterThan(calls), 30_000);
  model.clock.skip(15_000);
  expect(
    (await model.unready('Machine', 'box', 'InstanceUnknown', '503 Service Unavailable')).status.instance.state,
  ).toBe('Unknown');

  model.memory.faults = {};
  await model.skipUntil(() => expect(model.get('Machine', 'box').status.instance.state).toBe('Gone'));
});

test('a declared Machine that is Gone is Stalled until a retry gives it a new instance and new units', async () => {
  const model = await startModel();
  const id = await deployOnBox(model);
  process.kill(-model.pidOf(id), 'SIGKILL');
  rmSync(model.path(`instances/${id}`), { recursive: true });
  await model.until('Application', 'web', 'Stalled', {
    reason: 'InstanceGone',
    message: `Machine box: instance ${id} is gone`,
  });
  await model.restartOperator();
  await model.quiet(300);
  expect([model.instances(), model.get('Unit', 'web-0').status.agent.state]).toEqual([[], 'Lost']);

  await model.annotate('Machine', 'box', 'retry', '1');
  await model.ready('Unit', 'web-1');
  expect([model.names('Unit'), model.hooks('web/0')]).toEqual([['web-1'], ['install', 'config-changed', 'start']]);
  expect(model.get('Machine', 'box').status.lastFailure.reason).toBe('InstanceGone');
});

test('a made Machine that is Gone is replaced with its unit', async () => {
  const model = await startModel({ memory: {} });
  await model.apply(model.charm(), application('web', { replicas: 2 }));
  await model.ready('Application', 'web');
  const { metadata, status } = await model.ready('Machine', model.machineOf('web-0').metadata.name);
  await model.memory.terminate(status.instance.id);
  await model.ready('Unit', 'web-2');
  await model.gone('Machine', metadata.name);
  expect([model.names('Unit'), model.memory.instances.size]).toEqual([['web-1', 'web-2'], 2]);
  expect(model.history.versions('Machine', metadata.name).map((each) => each.status.instance?.state)).toContain('Gone');
  await eventually(async () =>
    expect((await model.events()).map(({ message }) => message)).toContainEqual(
      expect.stringContaining('replacing web/0'),
    ),
  );
});

test.each(['before', 'after'])('an instance terminated %s its unit ran needs no force to delete', async (when) => {
  const model = await startModel({ memory: {}, cloud: false });
  await model.apply(
    cloud(when === 'before' ? { bootScript: 'sleep 100000' } : {}),
    model.charm(),
    machine('box'),
    application('web', placedOn('box')),
  );
  await (when === 'before' ? model.unready('Unit', 'web-0', 'WaitingForAgent') : model.ready('Unit', 'web-0'));
  await model.memory.terminate([...model.memory.instances.keys()][0]!);
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  expect(model.hooks()).not.toContain('web/0 stop');
  await model.apply(cloud(), application('web'));
  await model.ready('Application', 'web');
});

test('with the instance merely stopped, a delete waits and says for what; force ends it, and the agent drops the unit', async () => {
  const model = await startModel();
  const id = await deployOnBox(model);
  process.kill(-model.pidOf(id), 'SIGKILL');
  await model.delete('Application', 'web');
  await model.unready(
    'Application',
    'web',
    'InstanceStopped',
    /deletion waits for web\/0: its teardown hooks need the agent: .*stopped.*force-delete/,
  );
  await model.annotate('Application', 'web', 'force-delete');
  await model.gone('Application', 'web');

  await model.apply(application('web', placedOn('box')));
  await model.annotate('Machine', 'box', 'retry', '1');
  await model.ready('Application', 'web');
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'install', 'config-changed', 'start']);
  await eventually(async () => {
    const record = (await model.secrets()).find(({ metadata }) => metadata.name === 'billet-machine-box')!;
    expect(JSON.parse(atob(record.data['record.json']!)).dropped).toEqual([]);
  });
});

test('an agent killed in mid-hook reports the hook as failed, and runs it again', async () => {
  const model = await startModel();
  await model.apply(model.charm({ install: model.gate('go') }), machine('box'), application('web', placedOn('box')));
  await eventually(() => expect(model.hooks()).toEqual(['web/0 install']));
  process.kill(-model.pidOf(model.instances()[0]!), 'SIGKILL');
  await model.unready('Machine', 'box', 'InstanceStopped');
  model.open('go');
  await model.annotate('Machine', 'box', 'retry', '1');
  await model.unready('Unit', 'web-0', 'HookFailed', 'hook "install" was cut short');
  await model.annotate('Unit', 'web-0', 'retry', '1');
  await model.ready('Application', 'web');
});

test('a paused unit whose instance is gone is replaced only once it is resumed', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await model.annotate('Unit', 'web-0', 'paused');
  await model.until('Unit', 'web-0', 'Paused');
  await model.host.remove(model.instances()[0]!);
  await model.skipUntil(() => expect(model.machineOf('web-0').status.instance.state).toBe('Gone'));
  await model.quiet();
  expect([model.names('Unit'), model.get('Unit', 'web-0').metadata.deletionTimestamp]).toEqual([['web-0'], undefined]);
  await model.annotate('Unit', 'web-0', 'paused', null);
  await model.ready('Unit', 'web-1');
});
