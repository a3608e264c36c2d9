import {
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { packagePath } from '../../src/operator/package-files.js';
import { startDev } from '../support/dev.js';
import { CLI } from '../support/operators.js';
import { run } from '../support/run.js';
import { eventually } from '../support/wait.js';

function processesIn(folder: string) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  });
}

test('billet dev deploys a file, leaves no process at Ctrl-C, and resumes with the same machines and units', async () => {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "billet dev's ")));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const kubectl = async (...args: string[]) =>
    (
      await run(inject('cluster').kubectl, ['--kubeconfig', '.billet/kubeconfig', '--cache-dir', 'cache', ...args], {
        cwd,
      })
    ).stdout;
  const startHook = `hooks/start: |\n      #!/bin/sh\n      sleep 1; echo started >>"${cwd}/starts"\n    `;
  const example = readFileSync(packagePath('examples/hello.yaml'), 'utf8');
  writeFileSync(join(cwd, 'hello.yaml'), example.replace('hooks/stop:', `${startHook}hooks/stop:`));
  const start = () => startDev(process.execPath, [CLI, 'dev', '-f', 'hello.yaml'], cwd);
  const fleet = () =>
    kubectl('get', 'bmachine,bunit', '-o', 'jsonpath={range .items[*]}{.metadata.uid} {.status.instance.id};{end}');

  const stop = await start();
  await kubectl('scale', 'bapp/hello', '--replicas=2');
  await kubectl('wait', 'bapp/hello', '--for=condition=Ready', '--timeout=60s');
  await kubectl('create', 'rolebinding', 'ada', '--clusterrole=billet-viewer', '--user=ada');
  await eventually(async () => expect(await kubectl('get', 'bunit', '--as=ada')).toContain('hello-1'));
  const before = await fleet();
  expect(before.split(';')).toHaveLength(5);
  for (const path of ['.billet', '.billet/kubeconfig', '.billet/control-plane'])
    expect(statSync(join(cwd, path)).mode & 0o077).toBe(0);
  expect(await run(process.execPath, [CLI, 'dev'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another billet already uses'),
  });
  expect(await stop()).toEqual([0, null]);
  await eventually(() => expect(processesIn(cwd)).toEqual([]), 5000);

  // Something else has taken the gateway's port meanwhile.
  const { gatewayPort } = JSON.parse(readFileSync(join(cwd, '.billet/control-plane/identity.json'), 'utf8'));
  const squatter = createServer().listen(gatewayPort, '127.0.0.1');
  onTestFinished(() => void squatter.close());
  await start();
  expect(readFileSync(join(cwd, 'starts'), 'utf8')).toBe('started\n'.repeat(4));
  await kubectl('patch', 'bapp/hello', '--type=merge', '-p', '{"spec":{"config":{"greeting":"Back"}}}');
  await kubectl('wait', 'bapp/hello', '--for=condition=Ready', '--timeout=60s');
  expect(await kubectl('get', 'bunit')).toContain('Back from hello/1');
  expect(await fleet()).toBe(before);
}, 240_000);
