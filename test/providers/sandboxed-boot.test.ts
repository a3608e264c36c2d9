import { expect, it, onTestFinished } from 'vitest';
import { machine } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';
import { bootFromUserData } from './support/sandboxed-boot.js';

async function boot(model: Model, options?: { downloadRuntime: boolean }) {
  await model.apply(machine('box'));
  const { launch } = await eventually(() => [...model.memory.instances.values()][0] ?? expect.unreachable());
  const sandbox = await bootFromUserData(launch.userData, options);
  onTestFinished(() => sandbox.stop());
  return sandbox;
}

it('boots an agent from the user data, with a runtime from the gateway', async () => {
  const model = await startModel({
    memory: { agents: false },
    cloud: { local: {}, authorizedKeys: ['ssh-ed25519 AAAA a'] },
  });
  const sandbox = await boot(model, { downloadRuntime: true });
  expect(await sandbox.booted).toEqual({ code: 0, stderr: '' });
  await model.ready('Machine', 'box');
});

it("shows the stderr of the Cloud's script, and exits with it", async () => {
  const model = await startModel({
    memory: { agents: false },
    cloud: { local: {}, bootScript: 'echo no disk >&2; exit 3' },
  });
  const sandbox = await boot(model);
  expect(await sandbox.booted).toEqual({ code: 1, stderr: 'the boot script failed with exit code 3\nno disk\n' });
  await model.unready('Machine', 'box', 'InstanceFailed', 'the boot script failed with exit code 3: no disk');
});
