import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { annotations } from '../../src/api/names.js';
import { application, cloud, machine, placedOn } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { isAlive } from '../support/processes.js';
import { eventually } from '../support/wait.js';

test.each(['background', 'foreground'])(
  'deploy, then destroy with --cascade=%s: no hook runs, and the name is free',
  async (cascade) => {
    const model = await startModel({ cloud: { bootScript: 'sleep 100000' } });
    await model.apply(model.charm(), application('web', { replicas: 3 }));
    for (const unit of ['web-0', 'web-1', 'web-2']) await model.unready('Unit', unit, 'WaitingForAgent');
    const pids = model.instances().map((id) => model.pidOf(id));
    const machines = model.names('Machine');
    expect(pids.filter(isAlive)).toHaveLength(3);

    expect(await model.kubectl(['delete', 'bapp/web', `--cascade=${cascade}`, '--timeout=60s'])).toMatchObject({
      code: 0,
    });
    expect(model.hooks()).toEqual([]);
    await model.apply(cloud(), application('web'));
    await model.ready('Application', 'web');
    await eventually(() => expect(model.instances()).toHaveLength(1));
    expect(pids.filter(isAlive)).toEqual([]);
    expect(model.names('Unit')).toEqual(['web-0']);
    expect(machines).not.toContain(model.machineOf('web-0').metadata.name);
  },
);

test('deletion needs no cloud and no agent: the units go while their declared Machine stays', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(model.charm(), machine('box'), application('web', placedOn('box', 50)));
  await model.unready('Unit', 'web-49', 'CloudNotFound');
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  await eventually(() => expect(model.names('Unit')).toEqual([]));
  expect((await model.fetch('Machine', 'box')).metadata.deletionTimestamp).toBeUndefined();
});

test('however a delete races the first hook, a unit either runs nothing or gets its teardown', async () => {
  const model = await startModel();
  await model.apply(model.charm(), machine('box'));
  await model.ready('Machine', 'box');
  let round = 0;
  const race = fc.property(fc.constantFrom('created', 'Waiting', 'admitted'), fc.nat(12), async (moment, delayMs) => {
    const name = `race${round++}`;
    const hasCome = () =>
      model.history
        .versions('Unit')
        .some(
          ({ metadata, status }) =>
            metadata.name.startsWith(`${name}-`) &&
            (moment === 'created' || annotations.ranOn in metadata.annotations || status.agent?.state === moment),
        );
    await model.apply(application(name, placedOn('box', 3)));
    while (!hasCome()) await sleep(1);
    await sleep(delayMs);
    await model.delete('Application', name);
    await model.gone('Application', name);
  });
  await fc.assert(race, { seed: 20270102, numRuns: 40, endOnFailure: true });

  // A hook that should not have started would have done so before this unit gets the lock.
  await model.apply(application('last', placedOn('box')));
  await model.ready('Application', 'last');
  const units = model.history.seen
    .filter(({ kind, deleted }) => kind === 'Unit' && deleted)
    .map(({ object }) => object.metadata);
  const dropped = units.filter((unit) => !(annotations.ranOn in unit.annotations));
  const hooksOf = ({ name }: { name: string }) => model.hooks(name.replace('-', '/')).join(' ');
  for (const unit of dropped) expect(hooksOf(unit), unit.name).toBe('');
  for (const unit of units)
    expect(hooksOf(unit), unit.name).toMatch(/^(install (config-changed (start stop )?)?remove)?$/);
  expect(dropped.length, 'the delete won some races').toBeGreaterThan(0);
  expect(units.filter(hooksOf).length, 'the hook won some races').toBeGreaterThan(0);
});
