import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, unlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Hook, MAX_TEXT_LENGTH } from '../protocol/report.js';
import { makeFifos, readFifo } from './fifo.js';
import { killHook } from './kill-hook.js';

const TAIL_LINES = 10;
const TAIL_LENGTH = MAX_TEXT_LENGTH / 2;
/** How long to wait for the last output when a daemon that the hook left behind keeps the pipes open. */
const DRAIN_MS = 25;

export type Outcome = { result: 'succeeded' } | { result: 'failed' | 'killed'; message: string };

export interface HookProcess {
  hook: Hook;
  charmFolder: string;
  runFolder: string;
  contextId: string;
  environment: Record<string, string>;
  signal: AbortSignal;
  onOutput: (stream: 'stdout' | 'stderr', line: string) => void;
}

/** Runs the charm's code for a hook. A hook that the charm does not have succeeds. */
export async function runHookProcess(spec: HookProcess): Promise<Outcome> {
  const { hook, charmFolder, runFolder, contextId, signal } = spec;
  const program = ['dispatch', `hooks/${hook}`].map((path) => join(charmFolder, path)).find(existsSync);
  if (program === undefined) return { result: 'succeeded' };

  // Node's own "pipes" are sockets, on which a script's `>/dev/stderr` fails.
  const streams = (['stdout', 'stderr'] as const).map((name) => ({
    name,
    path: join(runFolder, `${contextId}.${name}`),
  }));
  await makeFifos(streams.map(({ path }) => path));
  const tail: string[] = [];
  const pipes = streams.map(({ name, path }) => {
    const reader = readFifo(path, 'O_RDONLY', (line) => {
      spec.onOutput(name, line);
      if (name === 'stderr' && line.trim() !== '' && tail.push(line) > TAIL_LINES) tail.shift();
    });
    const writer = openSync(path, 'w');
    unlinkSync(path);
    return { writer, closed: new Promise((resolve) => reader.on('close', resolve)) };
  });

  let stop = (): void => {};
  try {
    signal.throwIfAborted();
    const stdio = ['ignore' as const, ...pipes.map(({ writer }) => writer)];
    const child = spawn(program, [], { cwd: charmFolder, env: spec.environment, stdio });
    stop = () => killHook(contextId, child.pid);
    signal.addEventListener('abort', stop);
    const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals | null]>;
    closeWriters(pipes);
    const [code, killedBy] = await exited;
    if (code === 0) return { result: 'succeeded' };
    await Promise.race([Promise.all(pipes.map(({ closed }) => closed)), sleep(DRAIN_MS)]);
    const how = killedBy ? `was killed by ${killedBy}` : `failed with exit code ${code}`;
    const said = tail.length > 0 ? `: ${tail.join('\n').slice(-TAIL_LENGTH)}` : '';
    const result = killedBy === 'SIGTERM' || killedBy === 'SIGKILL' ? 'killed' : 'failed';
    return { result, message: `hook "${hook}" ${how}${said}` };
  } catch (error) {
    return { result: 'failed', message: `hook "${hook}" could not start: ${whyNot(error, program, charmFolder)}` };
  } finally {
    signal.removeEventListener('abort', stop);
    closeWriters(pipes);
  }
}

function closeWriters(pipes: { writer: number }[]): void {
  for (const pipe of pipes.filter(({ writer }) => writer >= 0)) {
    closeSync(pipe.writer);
    pipe.writer = -1;
  }
}

function whyNot(error: unknown, program: string, charmFolder: string): string {
  const { code, message } = error as NodeJS.ErrnoException;
  const name = relative(charmFolder, program);
  if (code === 'EACCES') return `${name} is not executable`;
  if (code !== 'ENOENT' || !existsSync(program)) return message;
  // The file is there, so what is missing is its interpreter.
  const [first = ''] = readFileSync(program, 'utf8').split('\n', 1);
  if (first.endsWith('\r')) return `${name} has Windows line endings`;
  return `the interpreter of ${name} is missing (${first.slice(0, 200)})`;
}
