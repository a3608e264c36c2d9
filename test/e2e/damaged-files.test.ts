import { readdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { application, machine, placedOn, task } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

/** `web/0` leads, and its state is damaged while its machine is off. `web/1` is beside it. */
async function withDamagedLeader() {
  const model = await startModel();
  const charm = model.charm({ install: 'open-port 8${JUJU_UNIT_NAME#*/}' });
  await model.apply(charm, machine('box'), application('web', { ...placedOn('box', 2), replicas: 1 }));
  await model.ready('Application', 'web');
  await model.patch('Application', 'web', { spec: { replicas: 2 } });
  await model.ready('Application', 'web');
  const { id } = model.get('Machine', 'box').status.instance;
  const agents = `instances/${id}/juju/agents`;
  const file = `${agents}/unit-web-0/state.json`;
  await model.host.stop(model.host.label(id)!);
  const saved = model.read(file);
  writeFileSync(model.path(file), '{"password": hunter2}');
  await model.host.restart(model.host.label(id)!);
  const unit = await model.unready('Unit', 'web-0', 'StateUnreadable', /unit-web-0\/state\.json is damaged$/);
  const folders = () => readdirSync(model.path(agents));
  return { model, unit, folders, mend: () => writeFileSync(model.path(file), saved) };
}

test('a unit with a damaged state says so and runs nothing, while its neighbour runs and leads', async () => {
  const { model, unit, mend } = await withDamagedLeader();
  expect(unit.status).toMatchObject({ agent: { state: 'Lost' }, ports: ['80/tcp'] });
  await model.unready('Application', 'web', 'StateUnreadable', 'web/0: ');
  await model.apply(task('ping', { unitRef: { name: 'web-0' }, command: 'true' }));
  await model.unready('Task', 'ping', 'StateUnreadable');
  await model.skipUntil(() => expect(model.allHooks('web/1')).toContain('leader-elected'));
  await model.ready('Unit', 'web-1');
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start']);

  mend();
  await model.annotate('Unit', 'web-0', 'retry', '1');
  await model.ready('Application', 'web');
  await model.ready('Task', 'ping');
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'start']);
  expect(JSON.stringify([model.history.seen, await model.events()])).not.toContain('hunter2');
});

test('deleting such a unit says what it waits for, and force takes its files', async () => {
  const { model, folders } = await withDamagedLeader();
  await model.delete('Unit', 'web-0');
  await model.unready('Unit', 'web-0', 'StateUnreadable', 'force-delete=true skips them');
  expect(folders()).toContain('unit-web-0');
  await model.annotate('Unit', 'web-0', 'force-delete');
  await model.gone('Unit', 'web-0');
  await model.unready('Unit', 'web-2', 'RunningHooks', "the last leader's lease");
  await model.skipUntil(() => expect(model.hooks('web/2')).toContain('start'));
  await eventually(() => expect(folders()).toEqual(['unit-web-1', 'unit-web-2']));
});
