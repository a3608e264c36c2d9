import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AgentPrograms } from '../../src/artifacts/agent-programs.js';
import { AGENT_FILE } from '../../src/operator/package-files.js';
import { jujuArch } from '../../src/platform/architecture.js';
import { upgradeOperator } from '../support/builds.js';
import { cloud, machine, secret } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';
import { bootFromUserData } from './support/sandboxed-boot.js';

const startBareModel = (spec: object | false = {}) => startModel({ memory: { agents: false }, cloud: spec });
const posingAs = (arch: string) => `rm /usr/bin/uname; echo 'echo ${arch}' >/usr/bin/uname; chmod +x /usr/bin/uname`;

async function userDataOf(model: Model) {
  await model.apply(machine('box'));
  await model.unready('Machine', 'box', 'WaitingForAgent');
  return [...model.memory.instances.values()][0]!.launch.userData;
}

async function boot(userData: string) {
  const sandbox = await bootFromUserData(userData);
  onTestFinished(() => sandbox.stop());
  return sandbox;
}

async function failsWith(model: Model, message: string | RegExp) {
  const { booted } = await boot(await userDataOf(model));
  const { code, stderr } = await booted;
  expect(code).toBe(1);
  await model.unready('Machine', 'box', 'InstanceFailed', message);
  return stderr;
}

/** Restarts the operator with `script` as its Node for arm64. */
async function serveArmRuntime(model: Model, script: string) {
  mkdirSync(model.path('runtimes/arm64'), { recursive: true });
  writeFileSync(model.path('runtimes/arm64/node'), `#!/bin/sh\n${script}\n`);
  model.programs = new AgentPrograms({ agentFile: AGENT_FILE, runtimesFolder: model.path('runtimes') });
  await model.restartOperator();
}

test('a boot waits for an operator that is away, and takes no notice of proxy variables', async () => {
  const model = await startBareModel({ bootScript: 'echo once >>"$OUT"' });
  const userData = await userDataOf(model);
  await model.stopOperator();
  const proxy = `http://127.0.0.1:${model.port}`;
  const { booted } = await boot(`export https_proxy=${proxy} ALL_PROXY=${proxy} OUT=${model.path('ran')}\n${userData}`);
  await eventually(() => expect(model.read('ran')).toBe('once\n'));
  await model.startOperator();
  expect(await booted).toEqual({ code: 0, stderr: '' });
  await model.ready('Machine', 'box');
});

test("a boot script's stderr reaches status, less the credentials and the join token", async () => {
  const model = await startBareModel(false);
  const bootScript = 'echo no disk for hush-hush >&2; grep -o "billet-join-[0-9a-f]\\+" /run/user-data >&2; exit 3';
  await model.apply(secret('login', { token: 'hush-hush' }), cloud({ bootScript, credentialsRef: { name: 'login' } }));
  const stderr = await failsWith(model, /^the boot script failed with exit code 3: no disk for \[redacted\] \| \[red/);
  expect(stderr).toMatch(/^the boot script failed with exit code 3\nno disk for hush-hush\n/);
  expect(JSON.stringify([model.history.seen.map(({ object }) => object.status), await model.events()])).not.toMatch(
    /hush-hush|billet-join-/,
  );
});

test('an arm64 machine gets the runtime from --runtimes-dir, and says why that does not run', async () => {
  const model = await startBareModel({ bootScript: posingAs('aarch64') });
  await serveArmRuntime(model, 'echo "libatomic.so.1: cannot open" >&2; exit 127');
  await failsWith(model, /installing the agent failed .*the agent did not start \| libatomic.so.1: cannot open/);
});

test('a runtime with the wrong digest is never run', async () => {
  const model = await startBareModel({ bootScript: posingAs('aarch64') });
  await serveArmRuntime(model, 'true');
  const digest = (await model.programs!.runtime('arm64'))!.node;
  writeFileSync(model.path('runtimes/arm64/node'), `#!/bin/sh\necho ran >${model.path('ran')}\n`);
  await failsWith(model, new RegExp(`the runtime has the SHA-256 [0-9a-f]{64}, not ${digest}`));
  expect(model.read('ran')).toBe('');
});

test('a download that is cut short is made again', async () => {
  const model = await startBareModel();
  model.programs = new AgentPrograms({ agentFile: AGENT_FILE });
  const whole = Buffer.concat((await model.programs.packed(model.programs.agent))!);
  const packed = vi.spyOn(model.programs, 'packed').mockResolvedValueOnce([whole.subarray(0, 9000)]);
  await model.restartOperator();
  const { booted } = await boot(await userDataOf(model));
  expect(await booted).toEqual({ code: 0, stderr: '' });
  const { libatomic } = (await model.programs.runtime(jujuArch(process.arch)))!;
  expect(packed.mock.calls.flat()).toEqual([libatomic, libatomic, model.programs.agent]);
});

test('an architecture that the operator has no runtime for is named', async () => {
  const model = await startBareModel({ bootScript: posingAs('riscv64') });
  await failsWith(model, 'the operator has no Node for riscv64; put one at riscv64/node in its --runtimes-dir');
});

test('an agent that crashes shows its error, without the source or the stack', async () => {
  const model = await startBareModel();
  await upgradeOperator(model, `throw new Error('no good'); /* ${'x'.repeat(9000)} */`);
  await failsWith(model, /: the agent did not start \| \S+cjs:1 \| Error: no good$/);
});

test("a machine whose clock is outside the gateway's certificate says so", async () => {
  const model = await startBareModel();
  model.clock.skip(40 * 86_400_000);
  await model.restartOperator();
  await failsWith(model, /this machine's clock is wrong: it says .* UTC, when the gateway's certificate is not valid/);
});
