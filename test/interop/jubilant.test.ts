import { expect, test } from 'vitest';
import { startModel } from '../support/model.js';
import { CLI } from '../support/operators.js';
import { pythonWith } from '../support/python.js';
import { run } from '../support/run.js';
import { charmFolder, environmentOf, succeeds } from '../support/verbs.js';

test('jubilant takes a model from add_model to destroy_model', async () => {
  const python = await pythonWith('jubilant==1.14.0');
  const model = await startModel({ others: 1 });
  const name = model.others[0]!;
  const charm = charmFolder(model, {
    'config-changed': 'status-set active "$(echo $(config-get greeting) $(config-get port))"',
    start: ':',
  });
  const { stdout } = await succeeds(
    run(python, ['test/interop/jubilant_session.py', CLI, name, charm], { env: environmentOf(model) }),
  );

  expect(JSON.parse(stdout)).toEqual({
    version: [3, 6, 0],
    'right after deploy': ['web/0', 'web/1'],
    deployed: ['web/0', 'web/1'],
    config: { greeting: 'hi there' },
    configured: ['web/0', 'web/1'],
    added: ['web/0', 'web/1', 'web/2'],
    'machine of the new unit': '1',
    removed: ['web/1', 'web/2'],
    refusal: expect.stringContaining('--force is not supported'),
  });
  expect(
    model
      .hooks()
      .filter((line) => line.endsWith(' remove'))
      .sort(),
  ).toEqual(['web/0 remove', 'web/1 remove', 'web/2 remove']);
  expect(model.instances()).toEqual([]);
  expect((await model.kubectl(['get', 'namespace', name])).stderr).toContain('not found');
});
