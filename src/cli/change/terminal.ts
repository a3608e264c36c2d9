import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { oneLine } from '../failure.js';
import type { ModelFlags } from '../open-model.js';

export interface RemovalFlags extends ModelFlags {
  prompt: boolean;
  dryRun?: boolean;
  force?: boolean;
  wait: boolean;
}

/** Progress goes to stderr, as in Juju, so that stdout holds only data. */
export function say(line: string): void {
  process.stderr.write(`${oneLine(line)}\n`);
}

export async function print(text: string): Promise<void> {
  if (process.stdout.write(text)) return;
  await once(process.stdout, 'drain').catch((error: NodeJS.ErrnoException) => {
    // A reader that has seen enough, such as head, is no failure.
    if (error.code === 'EPIPE') process.exit(0);
    throw error;
  });
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Says what will go, and asks. False after a dry run; a refusal throws. With `password`, only that word will do. */
export async function confirmRemoval(losses: string[], flags: RemovalFlags, password?: string): Promise<boolean> {
  const lines = [
    ...losses.map((loss) => `will ${loss}`),
    ...(flags.force ? ['will skip teardown hooks (--force)'] : []),
  ];
  if (flags.dryRun) {
    await print(lines.map((line) => `${oneLine(line)}\n`).join(''));
    return false;
  }
  lines.forEach(say);
  if (!flags.prompt) return true;
  const answer = await ask(password === undefined ? 'Continue? [y/N] ' : `To continue, type "${password}": `);
  if (password === undefined ? /^y(es)?$/i.test(answer ?? '') : answer === password) return true;
  throw new Error(`nothing was removed${answer === undefined ? '; answer the question, or give --no-prompt' : ''}`);
}

async function ask(question: string): Promise<string | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stderr, prompt: question });
  lines.prompt();
  const first = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (first.done || !process.stdin.isTTY) process.stderr.write('\n');
  return first.done ? undefined : first.value.trim();
}
