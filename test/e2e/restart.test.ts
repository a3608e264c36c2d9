import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { application, machine, placedOn } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import type { operatorProcess } from '../support/operators.js';
import { eventually } from '../support/wait.js';

test('a restart writes nothing, whatever state things are in', async () => {
  const model = await startModel({ cloud: { local: { maxInstances: 1 } } });
  const failing = model.charm({ install: 'date +%T >&2; exit 3' }, {}, 'failing');
  await model.apply(model.charm(), failing, machine('box'), application('web', placedOn('box')));
  await model.ready('Application', 'web');
  await model.apply(
    application('broken', { ...placedOn('box'), charmRef: { name: 'failing' } }),
    application('refused'),
  );
  await model.apply(machine('impossible', { constraints: { spaces: ['nope'] } }));
  await model.unready('Application', 'broken', 'HookFailed');
  await model.unready('Application', 'refused', 'QuotaExceeded');
  await model.until('Machine', 'impossible', 'Stalled');
  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(1));
  await model.quiet();

  const before = model.history.seen.length;
  await model.restartOperator();
  // Time for the agent to dial again. If it takes longer, this only checks less.
  await sleep(1500);
  await model.quiet();
  expect(
    model.history.seen.slice(before).map(({ kind, object }) => [kind, object.metadata.name, object.status]),
  ).toEqual([]);
  await model.patch('Application', 'web', { spec: { config: { port: 80 } } });
  await model.ready('Application', 'web');
});

test('the operator makes its own Node small, and stays the process that was started', async () => {
  const model = await startModel({ ownProcess: true });
  const { pid } = (model.operator as ReturnType<typeof operatorProcess>).child;
  expect(readFileSync(`/proc/${pid}/cmdline`, 'utf8').match(/--max-semi-space-size/g)).toHaveLength(1);
  await model.ready('Cloud', 'default');
});
