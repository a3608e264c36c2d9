import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { AGENT_FILE } from '../../../src/operator/package-files.js';
import type { Model } from '../../support/model.js';
import { eventually } from '../../support/wait.js';

/** A boot script that never ends, so that a test can be the instance's agent, or start one of its own. */
export const NO_AGENT = { bootScript: 'sleep 100000' };

/** The folder in which the local instance of a Machine has its `boot.json`. */
export function bootFolderOf(model: Model, machine: string) {
  return eventually(() => {
    const { id } = model.get('Machine', machine).status.instance;
    expect(id).toBeTruthy();
    return model.path(`instances/${id}/juju`);
  });
}

const SUPERVISOR = `set -e
disk=$1; mount -t tmpfs -o size=4m tmpfs "$disk"; cp "$2/boot.json" "$disk"; shift 2
while :; do "$@" --data-dir "$disk" & echo $! >agent.pid; wait $! 2>/dev/null || sleep 0.1; done`;

/** The built agent, on a disk of 4 MiB in a mount namespace of its own. It is started again when it ends, as by systemd. */
export async function superviseAgent(model: Model, machine: string) {
  const [disk, installation] = [model.path('disk'), model.path('installation')];
  for (const folder of [disk, installation]) mkdirSync(folder);
  const agent = [process.execPath, AGENT_FILE, '--installed-in', installation, '--address', '127.0.0.1'];
  const script = ['sh', '-c', SUPERVISOR, 'supervisor', disk, await bootFolderOf(model, machine), ...agent];
  const child = spawn('unshare', ['--map-root-user', '--mount', ...script], {
    cwd: model.folder,
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(child, 'exit');
  onTestFinished(async () => void (process.kill(-child.pid!, 'SIGKILL'), await exited));
  const path = (name: string) => join(`/proc/${child.pid}/root`, disk, name);
  const pid = () => Number(readFileSync(model.path('agent.pid'), 'utf8'));
  return {
    /** The disk as hooks see it. */
    disk,
    /** A file on the disk, as the test sees it. */
    path,
    pid,
    async kill() {
      const killed = pid();
      process.kill(killed, 'SIGKILL');
      await eventually(() => expect([killed, 0]).not.toContain(pid()));
    },
  };
}
