import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { untilAgent, upgradeOperator } from '../support/builds.js';
import { application, machine, placedOn, relation, task } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

/** The disk of the Machine `box`. */
function diskOf(model: Model) {
  const { id } = model.get('Machine', 'box').status.instance;
  const agents = `instances/${id}/juju/agents`;
  const stateOf = (unit: string) => model.path(`${agents}/unit-${unit}/state.json`);
  return {
    stateOf,
    read: (unit: string) => model.read(`${agents}/unit-${unit}/state.json`),
    damage: (unit: string) => writeFileSync(stateOf(unit), '{"password": hunter2}'),
    folders: () => readdirSync(model.path(agents)),
    async whileOff(change: () => unknown) {
      await model.host.stop(model.host.label(id)!);
      await change();
      await model.host.restart(model.host.label(id)!);
    },
  };
}

/** `web/0` leads, and `web/1` is beside it. */
async function deployPair() {
  const model = await startModel();
  const charm = model.charm({ install: 'open-port 8${JUJU_UNIT_NAME#*/}' });
  await model.apply(charm, machine('box'), application('web', { ...placedOn('box', 2), replicas: 1 }));
  await model.ready('Application', 'web');
  await model.patch('Application', 'web', { spec: { replicas: 2 } });
  await model.ready('Application', 'web');
  return { model, disk: diskOf(model) };
}

test('a unit with a damaged state says so and runs nothing, while its neighbour runs and leads', async () => {
  const { model, disk } = await deployPair();
  let saved = '';
  await disk.whileOff(() => ((saved = disk.read('web-0')), disk.damage('web-0')));
  const unit = await model.unready('Unit', 'web-0', 'StateUnreadable', /unit-web-0\/state\.json is damaged$/);
  expect(unit.status).toMatchObject({ agent: { state: 'Lost' }, ports: ['80/tcp'] });
  await model.unready('Application', 'web', 'StateUnreadable', 'web/0: ');
  await model.apply(task('ping', { unitRef: { name: 'web-0' }, command: 'true' }));
  await model.unready('Task', 'ping', 'StateUnreadable');
  await model.skipUntil(() => expect(model.allHooks('web/1')).toContain('leader-elected'));
  await model.ready('Unit', 'web-1');

  writeFileSync(disk.stateOf('web-0'), disk.read('web-1'));
  await model.annotate('Unit', 'web-0', 'retry', '1');
  const retried = await model.unready('Unit', 'web-0', 'StateUnreadable', "is another unit's");
  expect(retried.status.handledRetry).toBe('1');
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start']);

  writeFileSync(disk.stateOf('web-0'), saved);
  await model.annotate('Unit', 'web-0', 'retry', '2');
  await model.ready('Application', 'web');
  await model.ready('Task', 'ping');
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'start']);
  expect(JSON.stringify([model.history.seen, await model.events()])).not.toContain('hunter2');
});

test('a unit that has lost both its state and its mark is not new: deleting it needs force', async () => {
  const { model, disk } = await deployPair();
  await disk.whileOff(async () => {
    rmSync(disk.stateOf('web-0'));
    await model.annotate('Unit', 'web-0', 'ran-on', null);
  });
  await model.unready('Unit', 'web-0', 'StateUnreadable', 'ENOENT');
  await eventually(() => expect(model.get('Unit', 'web-0').metadata.annotations).toHaveProperty(['billet.dev/ran-on']));
  await model.delete('Unit', 'web-0');
  await model.unready('Unit', 'web-0', 'StateUnreadable', 'force-delete=true skips them');
  expect([disk.folders(), model.hooks('web/0')]).toEqual([
    ['unit-web-0', 'unit-web-1'],
    ['install', 'config-changed', 'start'],
  ]);
  await model.annotate('Unit', 'web-0', 'force-delete');
  await model.gone('Unit', 'web-0');
  await model.unready('Unit', 'web-2', 'RunningHooks', "the last leader's lease");
  await model.skipUntil(() => expect(model.hooks('web/2')).toContain('start'));
  await eventually(() => expect(disk.folders()).toEqual(['unit-web-1', 'unit-web-2']));
});

test('a damaged unit that was forced while its machine was off leaves no files', async () => {
  const { model, disk } = await deployPair();
  await disk.whileOff(async () => {
    disk.damage('web-1');
    await model.annotate('Unit', 'web-1', 'force-delete');
    await model.delete('Unit', 'web-1');
    await model.gone('Unit', 'web-1');
  });
  await model.ready('Unit', 'web-2');
  await eventually(() => expect(disk.folders()).toEqual(['unit-web-0', 'unit-web-2']));
});

test('a principal that cannot leave for a damaged subordinate names it, and so does billet why', async () => {
  const model = await startModel();
  const metadata = 'name: sub\nsubordinate: true\nrequires:\n  host: {interface: juju-info, scope: container}\n';
  await model.apply(
    model.charm(),
    model.charm({}, { 'metadata.yaml': metadata }, 'sub'),
    machine('box'),
    application('web', placedOn('box')),
    application('sub', { charmRef: { name: 'sub' } }),
    relation('host', 'web', 'sub'),
  );
  await model.ready('Unit', 'sub-0');
  const disk = diskOf(model);
  await disk.whileOff(() => disk.damage('sub-0'));
  await model.unready('Unit', 'sub-0', 'StateUnreadable');
  await model.delete('Unit', 'web-0');
  await model.unready('Unit', 'web-0', 'Deleting', /^it waits for sub\/0: .*is damaged/);
  const advice = (await model.billet(['why', 'web/0'])).stdout;
  expect(advice).toContain('bunit/sub-0 billet.dev/retry');
  expect(advice).toContain('bunit/web-0 billet.dev/force-delete=true');
  await model.annotate('Unit', 'web-0', 'force-delete');
  await model.gone('Unit', 'web-0');
});

test('a damaged unit does not hold up an agent upgrade, but a build that can read less than the last gives way', async () => {
  const { model, disk } = await deployPair();
  await disk.whileOff(() => disk.damage('web-1'));
  await model.unready('Unit', 'web-1', 'StateUnreadable');
  // The running agent has no reason to notice this one.
  disk.damage('web-0');
  const build = await upgradeOperator(model, '// newer');
  await untilAgent(model, 'box', { build, message: '' });
  await model.unready('Unit', 'web-1', 'StateUnreadable');

  const misread =
    '{ const { parse } = JSON; JSON.parse = (text) => parse(/"secretNotices"/.test(text) ? \'0\' : text) }';
  await upgradeOperator(model, misread);
  await untilAgent(model, 'box', { build, message: expect.stringMatching(/^the upgrade failed.*unit-web-0/s) });
  await model.ready('Unit', 'web-0');
});
