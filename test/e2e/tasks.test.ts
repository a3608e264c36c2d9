import { expect, test } from 'vitest';
import { RECORD_KEY } from '../../src/api/names.js';
import { application, machine, placedOn, relation, task } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

const on = (name: string) => ({ unitRef: { name } });

async function resultOf(model: Model, name: string) {
  const secret = (await model.secrets()).find(
    ({ metadata }) => metadata.name === model.get('Task', name).status.resultRef.name,
  )!;
  return JSON.parse(atob(secret.data[RECORD_KEY]!)).result;
}

test('an action is checked against its schema, runs once, and keeps its results out of status', async () => {
  const model = await startModel();
  const actions =
    'backup: {$async: true, params: {to: {type: string}, level: {type: integer, default: 3}}, required: [to], additionalProperties: false}';
  const charm = model.charm(
    { backup: 'action-set key="hush-$(action-get level)"; echo done' },
    { 'actions.yaml': actions },
  );
  await model.apply(task('good', { ...on('web-0'), action: 'backup', params: { to: 'disk' } }));
  await model.unready('Task', 'good', 'UnitNotFound');
  await model.apply(charm, application('web'));
  expect((await model.ready('Task', 'good')).status).toMatchObject({ state: 'Completed', exitCode: 0 });
  expect(await resultOf(model, 'good')).toMatchObject({ results: { key: 'hush-3' }, stdout: 'done\n' });

  const bad: [object, string][] = [
    [{ action: 'nope' }, 'not defined'],
    [{ action: 'backup' }, "required property 'to'"],
    [{ action: 'backup', params: { to: 1 } }, 'params.to must be string'],
  ];
  for (const [index, [spec, message]] of bad.entries()) {
    await model.apply(task(`bad${index}`, { ...on('web-0'), ...spec }));
    await model.until('Task', `bad${index}`, 'Stalled', { reason: 'InvalidTask', message });
  }
  await model.restartOperator();
  await model.apply(
    task('exit', { machineRef: { name: model.names('Machine')[0] }, command: 'exit 3' }),
    task('slow', { ...on('web-0'), command: 'sleep 1000', timeoutSeconds: 0.2 }),
  );
  expect((await model.until('Task', 'exit', 'Stalled', { reason: 'TaskFailed' })).status.exitCode).toBe(3);
  await model.until('Task', 'slow', 'Stalled', { reason: 'TaskTimedOut' });
  expect(model.hooks('web/0').filter((hook) => hook === 'backup')).toHaveLength(1);
  expect(JSON.stringify([model.history.versions('Task'), await model.events(), model.operatorLog])).not.toContain(
    'hush-3',
  );
  await model.delete('Task', 'good');
  await model.gone('Task', 'good');
  expect((await model.secrets()).map(({ metadata }) => metadata.name)).not.toContain('billet-task-good');
});

test('among two principals and two subordinates one task executes, the other waits and names it, and a cancel lets it run', async () => {
  const model = await startModel();
  const agent = model.charm(
    {},
    { 'metadata.yaml': 'name: agent\nsubordinate: true\nrequires: {host: {interface: juju-info, scope: container}}' },
    'agent',
  );
  await model.apply(model.charm(), agent, machine('box'), application('web', placedOn('box', 2)));
  await model.apply(application('agent', { charmRef: { name: 'agent' } }), relation('watch', 'agent', 'web'));
  await model.ready('Relation', 'watch');
  await model.apply(task('first', { ...on('web-0'), command: 'sleep 1000' }));
  await model.unready('Task', 'first', 'TaskRunning');
  await model.apply(task('second', { ...on('agent-1'), command: 'sleep 1000' }));
  await model.unready('Task', 'second', 'WaitingForLock', 'web/0 holds the machine lock');
  await eventually(async () =>
    expect((await model.kubectl(['get', 'bunit'])).stdout).toMatch(
      /agent-1 .* Waiting .*web\/0 holds the machine lock[^]*web-0 .* Executing/,
    ),
  );
  expect((await model.billet(['status'])).stdout).toMatch(/agent\/1\*? .* waiting .*web\/0 holds the machine lock/);

  await model.patch('Task', 'first', { spec: { cancel: true } });
  await model.until('Task', 'first', 'Stalled', { reason: 'TaskCancelled' });
  await model.unready('Task', 'second', 'TaskRunning');
  await model.delete('Task', 'second');
  await eventually(() => expect(model.get('Machine', 'box').status.lock).toBeUndefined());
});

test.each([
  ['Task', 'held'],
  ['Machine', 'box'],
])('a queued task does not start while its %s is paused', async (kind, name) => {
  const model = await startModel();
  await model.apply(machine('box'), task('first', { machineRef: { name: 'box' }, command: model.gate('go') }));
  await model.unready('Task', 'first', 'TaskRunning');
  await model.apply(task('held', { machineRef: { name: 'box' }, command: `echo ran >'${model.path('held')}'` }));
  await model.unready('Task', 'held', 'WaitingForLock');
  await model.annotate(kind, name, 'paused');
  await model.unready('Task', 'held', 'Paused');
  await eventually(() => expect(model.get('Machine', 'box').status.lock.waiters ?? []).toEqual([]));
  model.open('go');
  await model.ready('Task', 'first');
  await model.quiet();
  expect(model.read('held')).toBe('');
  await model.annotate(kind, name, 'paused', null);
  await model.ready('Task', 'held');
});
