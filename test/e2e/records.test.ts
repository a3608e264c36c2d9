import { expect, test } from 'vitest';
import { application, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

/** The model's objects as a backup tool keeps them: no UIDs and no status. */
async function backUp(model: Model, kinds: string, namespace = model.namespace) {
  const { items } = JSON.parse((await model.kubectl(['get', kinds, '-o', 'json'])).stdout);
  return items.map(
    ({ metadata: { name, labels, annotations, finalizers }, ...object }: { metadata: Record<string, unknown> }) => ({
      ...object,
      status: undefined,
      metadata: { name, namespace, labels, annotations, finalizers },
    }),
  );
}

/** As if the cluster had been lost: no operator sees it. */
async function erase(model: Model, objects: { kind: string; metadata: { name: string } }[]) {
  for (const { kind, metadata } of objects) {
    await model.patch(kind, metadata.name, { metadata: { finalizers: null } });
    await model.delete(kind, metadata.name);
  }
}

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
