import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { BoardUpdate } from '../../src/protocol/board.js';
import type { TaskGoal } from '../../src/protocol/goal.js';
import { relationGoal } from '../support/goals.js';
import { charmFiles } from '../support/manifests.js';
import { isAlive } from '../support/processes.js';
import { ScriptedOperator } from '../support/scripted-operator.js';
import { eventually } from '../support/wait.js';

async function started(hooks: Record<string, string> = {}) {
  const operator = new ScriptedOperator();
  operator.unit.relations = [relationGoal(7, 'db')];
  operator.topics.set('7/members', [['pg/0', { bag: { host: 'one' } }]]).set('7/application', [['pg', {}]]);
  await operator.start(charmFiles(join(operator.folder, 'hooks'), hooks), { storage: [{ name: 'data', count: 1 }] });
  const reaches = (unit: object) => eventually(() => expect(operator.report?.units[0]).toMatchObject(unit));
  await reaches({ phase: 'settled', settledRelations: [7] });
  return { operator, reaches, hooks: () => operator.read('hooks').replaceAll('web/0 ', '').trim().split('\n') };
}

test('a unit is neither settled nor dead until its last commit is stored', async () => {
  const { operator, reaches, hooks } = await started({
    'db-relation-changed': 'echo "seen: $(relation-get host)" | relation-set --file -; relation-set --app by=me',
  });
  expect(operator.commit).toMatchObject({
    own: { bags: { 7: { seen: 'one' } } },
    shared: { term: 1, data: { bags: { 7: { by: 'me' } } } },
  });
  operator.stores = false;
  expect(await operator.exec('relation-set -r 7 a=b; f=$(resource-get payload); head -c2 $f')).toMatchObject({
    stdout: 'PK',
  });
  await reaches({ phase: 'busy', settledRelations: [] });
  operator.unit.dying = true;
  operator.publish();
  await reaches({ phase: 'busy', resigned: true, workload: { state: 'Terminated' } });
  operator.stores = true;
  await reaches({ phase: 'dead' });
  expect(operator.commit?.own.bags).toEqual({});
  expect(hooks().join(' ')).toBe(
    'data-storage-attached install db-relation-created leader-elected config-changed start db-relation-joined ' +
      'db-relation-changed data-storage-detaching db-relation-departed db-relation-broken stop remove',
  );
});

test('a task runs at most once, whether it ends, times out, is cancelled or is cut short by a crash', async () => {
  const { operator, hooks } = await started({
    backup: 'action-set to=$(action-get to); echo done',
    hang: 'sleep 1000',
  });
  const add = (id: string, run: TaskGoal['run'], fields: Partial<TaskGoal> = {}) => {
    operator.goal.tasks.push({ id, name: id, unitId: 'me', run, cancel: false, ...fields });
    operator.publish();
  };
  const ends = (id: string, result: object) => eventually(() => expect(operator.results.get(id)).toMatchObject(result));
  add('a', { action: 'backup', params: { to: 'x' } });
  await ends('a', { state: 'Completed', exitCode: 0, stdout: 'done\n', results: { to: 'x' } });
  add('b', { command: 'seq 100000; exit 4' }, { unitId: undefined });
  await ends('b', { state: 'Completed', exitCode: 4, stdout: expect.stringMatching(/\n100000\n$/) });
  add('c', { command: 'sleep 1000' }, { timeoutSeconds: 0.2 });
  await ends('c', { state: 'TimedOut' });
  add('d', { command: 'sleep 1000' });
  await eventually(() =>
    expect(operator.report).toMatchObject({ runningTask: 'd', lock: { holder: { hook: 'a command' } } }),
  );
  operator.goal.tasks.at(-1)!.cancel = true;
  add('e', { action: 'hang', params: {} });
  await ends('d', { state: 'Cancelled' });
  await eventually(() => expect(hooks()).toContain('hang'));
  process.kill(Number(operator.read('instances/local-a/pid')), 'SIGKILL');
  await operator.host.restart(operator.host.label('local-a')!);
  await ends('e', { state: 'Failed', summary: expect.stringContaining('cut short') });
  await eventually(() => expect(operator.report?.units[0]?.phase).toBe('settled'));
  expect(hooks().slice(-3)).toEqual(['backup', 'hang', 'start']);
});

test('with no operator, a unit reboots, reads what it was last told, and does not lead', async () => {
  const { operator, hooks } = await started({ start: 'setsid sleep 1000 & echo $! >daemon' });
  const daemon = Number((await operator.exec('cat daemon; juju-reboot')).stdout);
  await eventually(() => expect([isAlive(daemon), hooks().at(-1)]).toEqual([false, 'start']));
  operator.goAway();
  await operator.host.restart(operator.host.label('local-a')!);
  await eventually(() => expect(hooks().filter((hook) => hook === 'start')).toHaveLength(3));
  expect((await operator.exec('relation-get -r 7 host pg/0; is-leader')).stdout).toBe('one\nFalse\n');
});

test('skipping a failed hook does not skip what has changed since it ran', async () => {
  const { operator, reaches } = await started({ 'db-relation-changed': 'status-set active $(relation-get host)' });
  const tell = (host: string) => (operator.topics.set('7/members', [['pg/0', { bag: { host } }]]), operator.publish());
  // No status can have a flag for its message.
  tell('--bad');
  await reaches({ failure: { hook: 'db-relation-changed' } });
  operator.unit.paused = true;
  tell('good');
  await reaches({});
  Object.assign(operator.unit, { paused: false, skipHook: '1' });
  operator.publish();
  await reaches({ phase: 'settled', workload: { message: 'good' } });
});

test('resource-get waits for an operator that does not serve yet', async () => {
  const { operator } = await started();
  const release = operator.goal.releases.web!;
  await operator.setCharm({ 'metadata.yaml': 'name: payload' });
  operator.goal.releases.web = { ...release, resources: operator.goal.releases.web!.resources };
  operator.refusals = 2;
  operator.publish();
  await eventually(() => expect(operator.report).toBeDefined());
  expect(await operator.exec('head -c2 "$(resource-get payload)"')).toEqual({ code: 0, stdout: 'PK', stderr: '' });
});

test('a unit goes on with the charm that it has while the next cannot be downloaded', async () => {
  const { operator, reaches, hooks } = await started();
  const upgrade = async (version: number) => {
    const files = { ...charmFiles(join(operator.folder, 'hooks'), {}), version: `${version}` };
    await operator.setCharm(files, { charmDigest: `charm-${version}`, config: { version }, configHash: `${version}` });
    operator.refusals = Infinity;
    operator.publish();
    await reaches({ phase: 'fetching', fetchError: expect.stringContaining('503') });
  };
  const count = hooks().length;
  await upgrade(1);
  expect(await operator.exec('test ! -e version && config-get version')).toMatchObject({ code: 0, stdout: '' });
  operator.refusals = 0;
  await reaches({ phase: 'settled', charmDigest: 'charm-1' });
  expect(hooks().slice(count)).toEqual(['upgrade-charm', 'config-changed']);

  await upgrade(2);
  operator.goAway();
  expect((await operator.exec('cat version; config-get version')).stdout).toBe('11\n');
  await operator.host.restart(operator.host.label('local-a')!);
  await eventually(() => expect(hooks().slice(count + 2)).toEqual(['start']));
});

test('a departed unit is read as it last was, by a unit that was too busy to be told', async () => {
  const { operator, reaches } = await started({ 'db-relation-departed': 'relation-get host >>departed' });
  const publish = async (entries: BoardUpdate['entries']) => {
    operator.topics.set('7/members', entries);
    operator.publish();
    await eventually(() => expect(operator.report).toBeDefined());
  };
  operator.unit.paused = true;
  await publish([['pg/0', { bag: { host: 'one' } }]]);
  await publish([['pg/0', { bag: { host: 'two' } }]]);
  await publish([]);
  operator.unit.paused = false;
  await publish([]);
  await reaches({ phase: 'settled' });
  expect((await operator.exec('cat departed; relation-get -r 7 host pg/0')).stdout).toBe('two\ntwo\n');
});
