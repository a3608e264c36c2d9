import { expect, onTestFinished, test } from 'vitest';
import { ProviderError } from '../../src/providers/error.js';
import { memoryProvider } from '../../src/providers/memory/provider.js';
import { cloud, machine } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { operatorInProcess } from '../support/operators.js';
import { freePort } from '../support/ports.js';
import { eventually } from '../support/wait.js';

/** An operator on a port of its own, which serves any Cloud from memory. */
async function anotherOperator(model: Model) {
  const { cluster, namespace, folder, operatorLog: log, memory, clock } = model;
  const setting = {
    kubeconfig: cluster.operatorKubeconfig,
    namespaces: [namespace],
    port: await freePort(),
    folder,
    log,
  };
  const operator = await operatorInProcess(setting, ({ owner }) => memoryProvider(memory, owner, {}), clock);
  onTestFinished(() => operator.stop());
  return operator;
}

test('a create that a different operator repeats has the same user data', async () => {
  const model = await startModel({ memory: { agents: false }, cloud: false });
  await model.stopOperator();
  const sent: string[] = [];
  model.memory.faults.refuse = (_, launch) =>
    launch && (sent.push(launch.userData), new ProviderError('unavailable', 'later'));
  const ssh = { hosts: [{ address: '127.0.0.1', user: 'nobody', hostKey: 'ssh-ed25519 AAAA' }] };
  await model.apply(cloud({ local: undefined, ssh }), machine('box'));
  const first = await anotherOperator(model);
  await model.unready('Machine', 'box', 'CloudUnavailable');
  await first.stop();

  model.memory.faults = {};
  await anotherOperator(model);
  const made = await eventually(() => [...model.memory.instances.values()][0] ?? expect.unreachable());
  expect(sent[0]).toMatch(/^#!\/bin\/sh\n/);
  expect(made.launch.userData).toBe(sent[0]);
});

test('a Machine stalls if the keys and the boot script cannot fit in user data', async () => {
  const authorizedKeys = ['a', 'b', 'c', 'd'].map((name) => `ssh-rsa ${'A'.repeat(4000)} ${name}`);
  const model = await startModel({ memory: { agents: false }, cloud: { authorizedKeys } });
  await model.apply(machine('box'));
  await model.until('Machine', 'box', 'Stalled', { message: /authorizedKeys are \d+ bytes too long/ });
});
