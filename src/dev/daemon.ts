import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

/**
 * Runs "$@" in the shell's place, beside a guard that kills the group when its input ends. That input is a pipe from
 * this process, so no daemon outlives it, even if it is killed outright.
 */
const GUARDED = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" 3<&- </dev/null';
const LOG_LINES = 8;

/** A server in a process group of its own, so that Ctrl-C reaches billet alone and things stop in order. */
export class Daemon {
  /** Resolves, with the reason, when it has ended. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;

  constructor(program: string, args: string[], folder: string) {
    const log = join(folder, `${basename(program)}.log`);
    const output = openSync(log, 'w', 0o600);
    this.#child = spawn('/bin/sh', ['-c', GUARDED, 'sh', program, ...args], {
      cwd: folder,
      detached: true,
      stdio: ['pipe', output, output],
    });
    closeSync(output);
    this.ended = new Promise((resolve) => {
      this.#child.on('exit', (code, signal) => {
        this.#child.stdin?.destroy();
        const tail = readFileSync(log, 'utf8').trimEnd().split('\n').slice(-LOG_LINES).join('\n');
        resolve(`${basename(program)} ended (${signal ?? `exit code ${code}`}). The end of ${log}:\n${tail}`);
      });
    });
  }

  /** Only etcd has anything to flush; the others take many seconds to leave politely. */
  async stop(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    this.#child.kill(signal);
    const force = setTimeout(() => this.#child.kill('SIGKILL'), 5000);
    await this.ended;
    clearTimeout(force);
  }
}
