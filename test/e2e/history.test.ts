import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { ProviderError } from '../../src/providers/error.js';
import { adminToken, collect, endpointOf, request } from '../support/gateway.js';
import { application, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { CLI } from '../support/operators.js';
import { eventually } from '../support/wait.js';

async function output(model: Model, ...args: string[]) {
  const result = await model.billet(args);
  expect(result).toMatchObject({ code: 0, stderr: '' });
  return result.stdout;
}

async function statusLog(model: Model, ...args: string[]) {
  const items: Record<string, string>[] = JSON.parse(
    await output(model, 'show-status-log', '--format', 'json', ...args),
  );
  return items.map(({ type, status, message }) => `${type} ${status} ${message}`.trim());
}

function followLog(model: Model) {
  const child = spawn(process.execPath, [
    CLI,
    'debug-log',
    '-m',
    model.namespace,
    '--kubeconfig',
    model.cluster.kubeconfig,
  ]);
  onTestFinished(() => void child.kill());
  const seen = { stdout: '', stderr: '', exited: once(child, 'close') };
  for (const name of ['stdout', 'stderr'] as const) child[name].on('data', (data) => (seen[name] += data));
  return seen;
}

test('debug-log merges machines by time, filters as Juju does, and passes no escapes to the terminal', async () => {
  const model = await startModel();
  const hooks = {
    install: `echo "out of $JUJU_UNIT_NAME"; printf '\\033[2Jred\\n' >&2`,
    start: 'juju-log -l ERROR "sad $JUJU_UNIT_NAME"; status-set active',
  };
  for (const name of ['web', 'db']) {
    await model.apply(model.charm(hooks), application(name));
    await model.ready('Application', name);
  }
  const lines = async (...args: string[]) =>
    (await output(model, 'debug-log', ...args))
      .replace(/ \d\d:\d\d:\d\d /g, ' ')
      .trimEnd()
      .split('\n');

  expect(await lines('--no-tail', '--replay', '-i', 'unit-web-0', '--exclude-module', 'billet')).toEqual(
    expect.arrayContaining([
      'unit-web-0: DEBUG unit.web/0.install out of web/0',
      'unit-web-0: WARNING unit.web/0.install red',
    ]),
  );
  const errors = ['unit-web-0: ERROR unit.web/0.juju-log sad web/0', 'unit-db-0: ERROR unit.db/0.juju-log sad db/0'];
  expect(await lines('--no-tail', '-l', 'error')).toEqual(errors);
  expect(await lines('--limit', '1', '--level', 'ERROR')).toEqual(errors.slice(1));
  expect(await lines('--limit', '1', '--level', 'ERROR', '-x', 'db')).toEqual(errors.slice(0, 1));
  expect(JSON.parse(await output(model, 'debug-log', '--limit', '1', '--format', 'json'))).toMatchObject({
    tag: 'unit-db-0',
    severity: 'INFO',
    message: 'ran start hook',
  });
});

test('debug-log follows new machines and restarted agents, each line once, and fails when the operator goes', async () => {
  const model = await startModel({ memory: {} });
  const log = followLog(model);
  await model.apply(model.charm({ 'config-changed': 'echo "greeting $(config-get greeting)"' }), application('web'));
  await eventually(() => expect(log.stdout).toContain('greeting hello'));
  await model.ready('Application', 'web');

  await model.memory.setPower('mem-1', false);
  await eventually(() => expect(log.stderr).toBe('warning: machine-0 cannot be read: its agent is not connected\n'));
  await model.memory.setPower('mem-1', true);
  await model.patch('Application', 'web', { spec: { config: { greeting: 'again' } } });
  await eventually(() => expect(log.stdout).toContain('greeting again'));
  expect(log.stdout.match(/ran install hook/g)).toHaveLength(1);

  await model.stopOperator();
  expect(await log.exited).toEqual([1, null]);
  expect(log.stderr).toMatch(/error: the stream broke off: .*\n$/);
});

test("a chatty hook's output waits on the machine for a reader that has stopped, while others and status go on", async () => {
  const model = await startModel();
  const [endpoint, path] = [
    await endpointOf(model),
    `/v1/models/${model.namespace}/log?follow=true&includeModules=unit`,
  ];
  const open = () => request(endpoint, path, { token: adminToken(model) });
  const [stuck, healthy] = [await open(), collect(await open())];
  const ends = [1000, 2000, 3000, 4000, 5000, 6000];
  const chatter = ends.map((end) => `seq -f '%08000g' ${end - 999} ${end}; ${model.gate(`heard-${end}`)}`).join('\n');
  await model.apply(model.charm({ install: chatter, start: 'echo the end; status-set active' }), application('web'));
  for (const end of ends) {
    await eventually(() => expect(healthy.lines.filter(({ entry }) => entry).length).toBe(end));
    model.open(`heard-${end}`);
  }
  await model.ready('Application', 'web');

  // The machine keeps less than was said. Had the operator taken it all in, nothing would be missing.
  const { lines } = collect(stuck);
  await eventually(() => expect(lines.findLast(({ entry }) => entry)?.entry.message).toBe('the end'));
  const numbers = lines.flatMap(({ entry }) => Number(entry?.message) || []);
  expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
  expect(numbers.at(-1)).toBe(6000);
  expect(numbers.length).toBeLessThan(6000);
  expect(lines).toContainEqual({
    type: 'warning',
    message: expect.stringContaining('overwritten before they were read'),
  });
});

test("show-status-log has each of a unit's states, however brief, and none of an earlier unit of its name", async () => {
  const model = await startModel();
  const install = 'status-set maintenance one; status-set maintenance two';
  await model.apply(model.charm({ install }), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  // A unit is also idle between hooks while it waits for its lease as leader, if that is slow to come.
  const states = (await statusLog(model, 'web/0')).filter(
    (line, index, all) => line !== 'juju-unit idle' || index === all.length - 1,
  );
  expect(states.slice(-9)).toEqual([
    'juju-unit executing running install hook',
    'workload maintenance installing the charm',
    'workload maintenance one',
    'workload maintenance two',
    'juju-unit executing running leader-elected hook',
    'juju-unit executing running config-changed hook',
    'juju-unit executing running start hook',
    'workload active serving',
    'juju-unit idle',
  ]);
  expect(await statusLog(model, 'web/0', '--type', 'workload', '-n', '2')).toEqual([
    'workload maintenance two',
    'workload active serving',
  ]);
  expect(await output(model, 'show-status-log', 'web/0', '--utc', '--days', '1')).toMatch(
    /^Time +Type +Status +Message\n\S+ \S+Z /,
  );

  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  await model.apply(model.charm({ install: 'echo broken >&2; exit 3' }), application('web', placedOn('box')));
  await model.unready('Unit', 'web-0', 'HookFailed');
  const again = await statusLog(model, 'web-0');
  expect(again).toContain('juju-unit error hook "install" failed with exit code 3: broken');
  expect(again).not.toContain('workload active serving');

  await model.stopOperator();
  expect(await model.billet(['show-status-log', 'web/0'])).toMatchObject({
    stdout: expect.stringMatching(/juju-unit +error/),
    stderr: expect.stringMatching(/^warning: the history is missing: cannot reach the gateway/),
  });
  expect(await model.billet(['show-status-log', 'web/0', '--from-date', '2027-02-30'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is no date'),
  });
});

test("show-status-log keeps a machine's provisioning error after it has recovered, and after its Events have expired", async () => {
  const model = await startModel({ memory: {} });
  model.memory.faults.refuse = (operation) =>
    operation === 'ensure' ? new ProviderError('capacity', 'no room in zone a') : undefined;
  await model.apply(machine('box'));
  await model.unready('Machine', 'box', 'NoCapacity');
  model.memory.faults = {};
  await model.annotate('Machine', 'box', 'retry');
  await model.ready('Machine', 'box');

  const failure = expect.stringMatching(/^machine provisioning error .*no room in zone a/);
  const log = await eventually(async () => {
    const lines = await statusLog(model, '0');
    expect(lines).toContainEqual(expect.stringMatching(/^machine allocating .*mem-1/));
    return lines;
  });
  expect([log[0], ...log.slice(-2)]).toEqual([
    failure,
    expect.stringMatching(/^machine running/),
    expect.stringMatching(/^juju-machine started/),
  ]);
  await model.kubectl(['delete', 'events', '--all']);
  expect(await statusLog(model, 'box', '--type', 'machine')).toContainEqual(failure);
});

test('show-lock names the holder and the waiters, then the holds with their waits', async () => {
  const model = await startModel();
  await model.apply(model.charm({ install: model.gate('go') }), machine('box'), application('web', placedOn('box', 2)));
  const { holder: first, waiters } = await eventually(() => {
    const { lock } = model.get('Machine', 'box').status;
    expect([lock?.waiters.length, model.hooks()]).toEqual([1, [`${lock?.holder} install`]]);
    return lock;
  });
  expect(parse(await output(model, 'show-lock', 'web/1'))).toEqual({
    'machine-0': { holder: expect.stringMatching(`^${first} \\(install\\), holding \\S+s$`), waiting: waiters },
  });

  model.open('go');
  await model.ready('Application', 'web');
  const { holder, history } = JSON.parse(await output(model, 'show-lock', '0', '--format', 'json'))['machine-0'];
  expect(holder).toBeNull();
  expect(history.map(({ unit, hook }: Record<string, string>) => `${unit} ${hook}`)).toEqual(
    model.allHooks().reverse(),
  );
  const installOf = (name: string) =>
    history.find(({ unit, hook }: Record<string, string>) => unit === name && hook === 'install');
  expect(installOf(first).heldMs).toBeGreaterThan(0);
  expect(installOf(waiters[0]).waitedMs).toBeGreaterThan(0);
  expect(parse(await output(model, 'show-lock', 'box', '-n', '1'))['machine-0']).toEqual({
    holder: 'none',
    history: [expect.stringMatching(/ web\/\d \(start\), waited \S+s, held \S+s$/)],
  });
});
