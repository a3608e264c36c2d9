import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { eventually } from './wait.js';

/** Runs a `billet dev` that deploys `hello`, and waits until that is Ready. Gives its Ctrl-C. */
export async function startDev(program: string, args: string[], cwd: string) {
  const child = spawn(program, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const stop = () => (child.kill('SIGINT'), exited);
  onTestFinished(async () => void (await stop()));
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  await eventually(
    () => expect(output).toMatch(/Application hello is Ready.*export KUBECONFIG=.*kubectl get billet/s),
    100_000,
  );
  return stop;
}
