import { expect, test } from 'vitest';
import { withDefaults } from '../../src/api/constraints.js';
import { toConstraints } from '../../src/cli/change/provisioning.js';
import { application, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

test.each([
  ['cores=2', 'cores=8 mem=4G', 'cores=2 mem=4G'],
  ['tags=b', 'tags=a zones=z', 'tags=b zones=z'],
  ['cores= mem= root-disk= tags= instance-type=', 'cores=8 mem=4G root-disk=9G tags=a instance-type=big', ''],
  ['instance-type=big', 'cores=8 mem=4G arch=arm64 root-disk=9G', 'instance-type=big root-disk=9G'],
  ['mem=4G', 'instance-type=big', 'mem=4G'],
  ['cores=', 'instance-type=big', 'instance-type=big'],
])('"%s" over the defaults "%s" asks for "%s"', (own, defaults, expected) => {
  expect(withDefaults(toConstraints(own), toConstraints(defaults))).toEqual(toConstraints(expected) ?? {});
});

test("a Cloud's defaults lie under a Machine's own, and correcting either heals what has not started", async () => {
  const model = await startModel();
  const printed = async (...args: string[]) => (await succeeds(model.billet(args))).stdout;
  await printed('set-model-constraints', 'cores=4096', 'mem=1G');
  expect(await printed('model-constraints')).toBe('cores=4096 mem=1024M\n');
  await model.apply(machine('own', { constraints: { cores: 1 } }), machine('plain'));
  await model.apply(model.charm(), application('web', { constraints: { cores: 1, tags: ['gpu'] } }));
  const { id } = (await model.ready('Machine', 'own')).status.instance;
  await model.unready('Machine', 'plain', 'CannotProvision', 'cores 4096 cannot be met');
  await model.unready('Application', 'web', 'CannotProvision', 'tag "gpu" not found');

  await printed('set-constraints', 'web', 'cores= zones=local');
  await model.ready('Application', 'web');
  expect(JSON.parse(await printed('constraints', 'web', '--format', 'json'))).toEqual({ cores: 0, zones: ['local'] });
  await printed('set-model-constraints', '');
  await model.ready('Machine', 'plain');
  await eventually(() => expect(model.get('Cloud', 'default').spec.constraints).toBeUndefined());
  expect(model.get('Machine', 'own').status.instance.id).toBe(id);

  await Promise.all([
    refuses(model.billet(['set-model-constraints', 'ram=4G']), 'unknown constraint "ram"'),
    refuses(model.billet(['model-constraints', '--cloud', 'nope']), 'has no Cloud "nope"'),
    refuses(model.billet(['set-constraints', 'nope', 'cores=1']), 'application "nope" not found'),
  ]);
});
