import { expect, test } from 'vitest';
import { ProviderError } from '../../src/providers/error.js';
import { application, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

test('credentials that may log in but not list are not tried in a loop', async () => {
  const model = await startModel({ memory: {} });
  await model.ready('Cloud', 'default');
  await model.quiet(200);
  const before = model.memory.calls.list;
  model.memory.faults.refuse = (operation) =>
    operation === 'list' ? new ProviderError('auth', 'UnauthorizedOperation') : undefined;
  model.clock.skip(60_000);
  await model.unready('Cloud', 'default', 'CredentialsRefused', 'UnauthorizedOperation');
  await model.quiet(200);
  expect(model.memory.calls.list - before).toBeLessThan(5);
});

test('an instance that joined and vanished before its id was known shows that, and only a later retry replaces it', async () => {
  const model = await startModel({ memory: {} });
  model.memory.faults = {
    beforeReply: (operation) => (operation === 'ensure' ? Promise.reject(new Error('socket hang up')) : undefined),
    refuse: (operation) => (operation === 'list' ? new ProviderError('unavailable', 'try later') : undefined),
  };
  await model.apply(machine('box'));
  await model.ready('Machine', 'box');
  await model.annotate('Machine', 'box', 'retry', 'too-early');
  await model.skipUntil(() => expect(model.get('Machine', 'box').status.handledRetry).toBe('too-early'));
  await model.memory.terminate('mem-1');
  model.memory.faults = {};
  await model.skipUntil(() =>
    expect(model.get('Machine', 'box').status.instance).toMatchObject({
      state: 'Unknown',
      message: expect.stringContaining('the cloud lists no instance with its key'),
    }),
  );
  model.clock.skip(10_000);
  await model.quiet(200);
  expect(model.memory.made).toBe(1);
  await model.annotate('Machine', 'box', 'retry', '1');
  await eventually(() => expect(model.get('Machine', 'box').status.instance.id).toBe('mem-2'));
  await model.ready('Machine', 'box');
});

test("the twin of a paused Application's instance stays until the pause ends", async () => {
  const model = await startModel({ memory: {} });
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await model.annotate('Application', 'web', 'paused');
  await model.until('Application', 'web', 'Paused');
  model.memory.instances.set('twin', { ...model.memory.instances.get('mem-1')!, id: 'twin', addresses: ['127.9.9.9'] });
  await model.skipUntil(() => expect(model.get('Cloud', 'default').status.instances).toBe(2), 2000);
  expect(model.memory.instances.has('twin')).toBe(true);
  await model.annotate('Application', 'web', 'paused', null);
  await model.skipUntil(() => expect([...model.memory.instances.keys()]).toEqual(['mem-1']), 2000);
});
