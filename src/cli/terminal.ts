import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';

/** Whoever may write a status can put anything in it, and none of that may reach a terminal as commands. */
export function printable(text: string): string {
  return /\p{Cc}/u.test(text) ? stripVTControlCharacters(text).replace(/\p{Cc}+/gu, ' ') : text;
}

/** Writes to stdout, and waits while its reader is behind. */
export async function print(text: string, signal: AbortSignal): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain', { signal }).catch(() => {});
}

/** Aborts when nothing reads stdout any more, as after `| head`. Ctrl-C keeps its usual effect. */
export function readerGone(): AbortSignal {
  const gone = new AbortController();
  process.stdout.on('error', () => gone.abort());
  return gone.signal;
}
