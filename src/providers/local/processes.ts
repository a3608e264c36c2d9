import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Set for an instance's first process. Hooks get a fresh environment, in which the charm's folder does the same job. */
export const INSTANCE_VARIABLE = 'BILLET_INSTANCE';

const POLL_MS = 5;
const KILL_WAIT_MS = 5000;

/** The pid in the instance's pid file, if that process still lives and the number has not gone to another. */
export function livePid(folder: string): number | undefined {
  const pid = Number(orEmpty(() => readFileSync(join(folder, 'pid'), 'utf8')));
  return pid > 1 && orEmpty(() => readlinkSync(`/proc/${pid}/cwd`)) === folder ? pid : undefined;
}

/** Ends an instance's process group and the daemons that left it: politely for `graceMs`, then by force. */
export async function endProcesses(folder: string, graceMs: number): Promise<void> {
  const leader = livePid(folder);
  const began = performance.now();
  if (graceMs > 0) {
    // The agent first, so that it knows why its hook ends. A SIGTERM to all would look like the hook's own `kill 0`.
    if (leader !== undefined) signal(leader, 'SIGUSR2');
    for (const pid of members(folder, leader)) signal(pid, 'SIGTERM');
    while (performance.now() - began < graceMs && members(folder, leader).length > 0) await sleep(POLL_MS);
  }
  for (let left = members(folder, leader); left.length > 0; left = members(folder, leader)) {
    if (performance.now() - began > graceMs + KILL_WAIT_MS) throw new Error(`process ${left[0]} cannot be killed`);
    for (const pid of left) signal(pid, 'SIGKILL');
    await sleep(POLL_MS);
  }
}

/** Its first process lives, even if its folder has gone. */
export function hasFirstProcess(folder: string): boolean {
  return members(folder, undefined).some((pid) => environmentOf(pid).includes(`\0${INSTANCE_VARIABLE}=${folder}\0`));
}

function environmentOf(pid: number): string {
  return `\0${orEmpty(() => readFileSync(`/proc/${pid}/environ`, 'utf8'))}`;
}

function members(folder: string, leader: number | undefined): number[] {
  const marks = [`\0${INSTANCE_VARIABLE}=${folder}\0`, `\0JUJU_CHARM_DIR=${folder}/`];
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  return pids.filter((pid) => {
    const stat = orEmpty(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
    const [state, , group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (stat === '' || state === 'Z' || pid === process.pid) return false;
    if (Number(group) === leader) return true;
    const environment = environmentOf(pid);
    return marks.some((mark) => environment.includes(mark));
  });
}

function signal(pid: number, name: NodeJS.Signals): void {
  orEmpty(() => String(process.kill(pid, name)));
}

/** A process can end at any moment, and another user's cannot be read. */
function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}
