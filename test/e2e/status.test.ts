import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { application, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { billetInBackground } from '../support/streams.js';
import { eventually } from '../support/wait.js';

function billet(model: Model, ...args: string[]) {
  return model.billet([...args, '--system-namespace', model.namespace]);
}

it('shows a model as tables, JSON and YAML, whole or filtered, once or live', async () => {
  const model = await startModel();
  expect(await billet(model, 'status')).toMatchObject({ code: 0, stderr: expect.stringContaining('is empty') });
  const live = billetInBackground(model, ['status', '--watch']);
  await model.apply(
    model.charm({ install: model.gate('install') }),
    machine('box'),
    application('web', placedOn('box', 2)),
  );
  await eventually(() => {
    const screen = live.stdout.join('\n');
    expect(screen).toMatch(/^web\/\d\*? +\w+ +executing +0 +127\.\S+ +\(install/m);
    expect(screen).toMatch(/^web\/\d\*? +\w+ +waiting +0 +127\.\S+ +\(waiting to run install: .*web\/\d/m);
  });
  model.open('install');
  await model.apply(application('db'));
  expect(await billet(model, 'wait')).toMatchObject({ code: 0, stderr: expect.stringMatching(/(\d)\/\1 Ready\n$/) });

  const [tables, json, yaml, filtered] = await Promise.all([
    billet(model, 'status'),
    billet(model, 'status', '--format', 'json'),
    billet(model, 'status', '--format', 'yaml'),
    billet(model, 'status', 'web/1', '--color'),
  ]);
  expect(tables.stdout).toMatch(/^web +active +2 +test +0 +no +serving$/m);
  expect(tables.stdout).toMatch(/^db\/0\* +active +idle +1 +127\.\S+ +serving$/m);
  const document = JSON.parse(json.stdout);
  expect(document.applications.web.units['web/1']).toMatchObject({
    machine: '0',
    'public-address': model.get('Machine', 'box').status.instance.addresses[0],
    'workload-status': { current: 'active', message: 'serving' },
  });
  expect(document.machines[0]).toMatchObject({ 'display-name': 'box', 'juju-status': { current: 'started' } });
  expect({ ...parse(yaml.stdout), controller: null }).toEqual({ ...document, controller: null });
  expect(filtered.stdout.match(/^(web|db|\d)\S*/gm)).toEqual(['web', 'web/1', '0']);
  expect(filtered.stdout).toContain('\x1b[32mactive');
});

it('shows in the table, and not in JSON, what holds back a unit that looks idle', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await model.annotate('Unit', 'web-0', 'paused');
  await model.until('Unit', 'web-0', 'Paused');
  await model.patch('Application', 'web', { spec: { config: { greeting: 'new' } } });
  await model.unready('Unit', 'web-0', 'Paused');
  expect((await billet(model, 'status')).stdout).toMatch(/^web\/0\* +active +idle .* \(paused by .+\) serving$/m);
  expect((await billet(model, 'status', '--format', 'json')).stdout).not.toContain('paused');
});

it('waits for the latest spec and charm, never passing on the Ready of an earlier one', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  const edits = [
    { name: 'web/0', edit: application('web', { config: { port: 1 } }) },
    { name: 'web', edit: model.charm({ 'upgrade-charm': 'true' }) },
  ];
  for (const { name, edit } of edits) {
    await model.stopOperator();
    await model.apply(edit);
    const waiting = billetInBackground(model, ['wait', name]);
    await eventually(() => expect(waiting.stderr.at(-1)).toContain('waiting for the operator to read its spec'));
    const before = model.hooks().length;
    await model.startOperator();
    expect(await waiting.exited).toBe(0);
    expect(model.hooks().slice(before)).toContain('web/0 config-changed');
  }
});

it('stops waiting with the cause when something is Stalled or the time is up', async () => {
  const model = await startModel({ memory: { agents: false } });
  const nowhere = { constraints: { zones: ['mars'] } };
  await model.apply(model.charm(), application('web', nowhere), application('db', { charmRef: { name: 'absent' } }));
  const [stalled, late] = await Promise.all([
    billet(model, 'wait', 'web', '-q'),
    billet(model, 'wait', 'db', '--timeout=1s'),
  ]);
  expect(stalled.code).toBe(1);
  expect(stalled.stderr).toMatch(/^error: application web is Stalled: .*zone "mars" not found.*billet why .*web\n$/);
  expect(late).toMatchObject({ code: 1, stderr: expect.stringContaining('error: timed out after 1s') });
  expect((await billet(model, 'status')).stdout).toMatch(/^web\/0 +waiting +allocating .*zone "mars" not found/m);

  const refusals: [string[], RegExp][] = [
    [['wait', 'nope'], /no application, unit, machine, relation or task is called "nope"/],
    [['wait', '--timeout', '5'], /give one with a unit/],
    [['status', '--watch', '2s'], /takes no interval/],
    [['status', '-m', 'no-such-model'], /model "no-such-model" not found/],
    [['watch', '-m', 'no-such-model'], /model "no-such-model" not found/],
  ];
  for (const [args, message] of refusals) {
    expect(await billet(model, ...args)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  }
});
