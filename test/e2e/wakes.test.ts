import { expect, test } from 'vitest';
import { application, relation } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { exec } from '../support/on-machine.js';
import { eventually } from '../support/wait.js';

// What is quick for a few units takes seconds for thousands, so these count passes.

async function passesDuring(model: Model, queue: string, change: () => Promise<unknown>) {
  const count = async () => {
    await model.quiet();
    const { values } = await model.metrics.reconcileSeconds.get();
    const counts = values.filter(({ metricName, labels }) => metricName?.endsWith('_count') && labels.queue === queue);
    return counts.reduce((sum, { value }) => sum + value, 0);
  };
  const before = await count();
  await change();
  return (await count()) - before;
}

test('scaling by one leaves the other machines alone', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(model.charm(), application('web', { replicas: 60 }));
  await eventually(() => expect(model.history.all('Unit').filter(({ status }) => status.agent)).toHaveLength(60));
  const passes = await passesDuring(model, 'machine', async () => {
    await model.patch('Application', 'web', { spec: { replicas: 61 } });
    await model.unready('Unit', 'web-60', 'CloudNotFound');
  });
  expect(passes).toBeLessThan(30);
});

test("a new status of an application or a unit is no news to followers' machines or to a Ready relation", async () => {
  const model = await startModel();
  const charm = model.charm({}, { 'metadata.yaml': 'name: test\nprovides: {server: sql}\nrequires: {db: sql}\n' });
  await model.apply(charm, application('pg'), application('web', { replicas: 2 }));
  await model.apply(relation('pg-web', 'pg:server', 'web:db'));
  await model.ready('Relation', 'pg-web');
  const { leader } = (await model.ready('Application', 'web')).status;
  const say = (message: string) => async () => {
    await exec(model, leader, `status-set active ${message}; status-set --application active ${message}`);
    await model.until('Application', 'web', 'Ready', { message });
  };
  await say('first')();
  expect(await passesDuring(model, 'instance', say('second'))).toBe(0);
  expect(await passesDuring(model, 'relation', say('third'))).toBe(0);
});
