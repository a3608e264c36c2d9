import { describe, expect, test } from 'vitest';
import { backUp, erase } from '../support/backups.js';
import { application, machine, placedOn, relation } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { exec, instanceOf, onMachine } from '../support/on-machine.js';
import { eventually } from '../support/wait.js';

test("a copy in another namespace can neither claim nor destroy the original's instance (S18)", async () => {
  const model = await startModel({ others: 1 });
  const [copy] = model.others as [string];
  await model.apply(model.charm(), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  const [hooks, instances] = [model.hooks(), model.instances()];
  await model.kubectl(['create', 'namespace', copy]);
  await model.apply(...(await backUp(model, 'secret,bcloud,bcharm,bmachine,bunit,bapp', copy)));
  await eventually(async () =>
    expect((await model.kubectl(['-n', copy, 'get', 'bapp/web'])).stdout).toContain('is a copy from another namespace'),
  );
  expect(await model.kubectl(['-n', copy, 'delete', 'billet,secret', '--all', '--timeout=60s'])).toMatchObject({
    code: 0,
  });
  expect([model.hooks(), model.instances()]).toEqual([hooks, instances]);
  await model.ready('Application', 'web');
});

test('a Machine whose record is lost makes no second instance until it is asked to', async () => {
  const model = await startModel();
  await model.apply(model.charm(), machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  const instances = model.instances();
  await model.stopOperator();
  await erase(model, await backUp(model, 'secret'));
  await model.startOperator();
  await model.until('Application', 'web', 'Stalled', { reason: 'RecordMissing' });
  expect(model.instances()).toEqual(instances);

  await model.annotate('Machine', 'box', 'retry', '1');
  await model.ready('Unit', 'web-1');
  await eventually(() =>
    expect(model.get('Cloud', 'default').status).toMatchObject({ instances: 2, unclaimedInstances: instances }),
  );
});

describe("a restore that has yet to bring back one unit's record, while that unit's machine is off", () => {
  /** `pg/0` owns a secret, and `web/0` has stayed at the first of its two revisions. */
  async function restoreWithout(late: string) {
    const model = await startModel();
    const charm = model.charm({}, { 'metadata.yaml': 'name: test\nprovides: {server: sql}\nrequires: {db: sql}\n' });
    await model.apply(charm, application('pg'), application('web'), relation('pg-web', 'pg:server', 'web:db'));
    await model.ready('Relation', 'pg-web');
    const uri = await exec(model, 'pg/0', 'secret-add --owner unit password=first');
    await exec(model, 'pg/0', `secret-grant ${uri} -r $(relation-ids server)`);
    await eventually(() => exec(model, 'web/0', `secret-get ${uri} password`));
    await model.quiet();
    await exec(model, 'pg/0', `secret-set ${uri} password=second`);
    await eventually(() => expect(model.allHooks('web/0')).toContain('secret-changed'));
    await model.quiet();

    await model.stopOperator();
    const instance = model.host.label(instanceOf(model, `${late}/0`))!;
    await model.host.stop(instance);
    const saved = await backUp(model, 'secret,bapp');
    const record = saved.find(({ metadata }: { metadata: { name: string } }) =>
      metadata.name.endsWith(`unit-${late}-0`),
    );
    await erase(model, saved);
    await model.apply(...saved.filter((each: unknown) => each !== record));
    await model.startOperator();
    const awake = late === 'pg' ? 'web' : 'pg';
    await exec(model, `${awake}/0`, 'true');
    await model.unready('Application', late, 'RestoreIncomplete', `the Secret billet-unit-${late}-0`);
    await eventually(() => exec(model, `${awake}/0`, 'goal-state'));
    await model.quiet();
    return { model, uri, finish: () => model.apply(record).then(() => model.host.restart(instance)) };
  }

  test('does not tell a reader that the secret is gone', async () => {
    const { model, uri, finish } = await restoreWithout('pg');
    expect(await exec(model, 'web/0', `secret-get ${uri} password`)).toBe('first');
    const peek = `secret-get ${uri} password --peek`;
    const { stderr } = await onMachine(model, 'web/0', ['billet/juju-exec', 'web/0', peek]);
    expect(stderr).toContain('cannot be read until the restore of this model is complete');
    await finish();
    expect(await eventually(() => exec(model, 'web/0', peek))).toBe('second');
  });

  test('does not tell the owner that a revision is unused', async () => {
    const { model, uri, finish } = await restoreWithout('web');
    await finish();
    await model.ready('Application', 'web');
    expect(model.allHooks('pg/0')).not.toContain('secret-remove');
    await exec(model, 'web/0', `secret-get ${uri} --refresh`);
    await eventually(() => expect(model.allHooks('pg/0')).toContain('secret-remove'));
  });
});

test('an Application whose record cannot be read says so, and loses nothing until it is asked to', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await model.stopOperator();
  const data = { 'record.json': btoa('{"format":2}') };
  await model.patch('Secret', 'billet-application-web', { data });
  await model.startOperator();
  await model.until('Application', 'web', 'Stalled', { reason: 'RecordUnusable', message: 'billet-application-web' });
  expect((await model.fetch('Secret', 'billet-application-web')).data).toEqual(data);
  await model.annotate('Application', 'web', 'retry', '1');
  await model.ready('Application', 'web');
  expect(model.names('Unit')).toEqual(['web-0']);
  // Its unit may know of ids that only the lost record had.
  await model.apply(model.charm({}, { 'metadata.yaml': 'name: test\npeers: {ring: ring}' }));
  await eventually(() => expect(model.get('Application', 'web').status.peers[0].id).toBeGreaterThan(1e8));
});

test('keep-instance holds for a Machine that vanishes while no operator runs', async () => {
  const model = await startModel();
  await model.apply(machine('box'));
  await model.annotate('Machine', 'box', 'keep-instance');
  await model.ready('Machine', 'box');
  await model.quiet();
  const instances = model.instances();
  await model.stopOperator();
  await erase(model, await backUp(model, 'bmachine'));
  await model.startOperator();
  await model.delete('Namespace', model.namespace);
  await model.gone('Cloud', 'default');
  expect(model.instances()).toEqual(instances);
});
