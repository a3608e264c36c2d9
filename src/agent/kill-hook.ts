import { readdirSync, readFileSync } from 'node:fs';

/**
 * Kills a hook and all that it started. Hooks share the agent's process group, so that stopping the machine stops
 * them, and they are found by ancestry and by the context id that they inherit.
 */
export function killHook(contextId: string, rootPid?: number): void {
  const doomed = new Set<number>();
  for (let found = true; found;) {
    found = false;
    for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
      if (doomed.has(pid) || !(pid === rootPid || descends(pid, doomed) || inherits(pid, contextId))) continue;
      // Frozen first, so that it cannot start a child that this pass would miss.
      signal(pid, 'SIGSTOP');
      doomed.add(pid);
      found = true;
    }
  }
  for (const pid of doomed) signal(pid, 'SIGKILL');
}

function descends(pid: number, parents: Set<number>): boolean {
  return parents.has(Number(/^PPid:\s*(\d+)/m.exec(readProcess(pid, 'status'))?.[1]));
}

function inherits(pid: number, contextId: string): boolean {
  return pid !== process.pid && readProcess(pid, 'environ').split('\0').includes(`JUJU_CONTEXT_ID=${contextId}`);
}

function readProcess(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return ''; // It has ended, or belongs to someone else.
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended.
  }
}
