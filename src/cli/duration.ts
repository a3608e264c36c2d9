import parseDuration from 'parse-duration';

/** The most that a timer can hold. */
const MAX_MS = 2 ** 31 - 1;

/** Milliseconds. `title` names the flag or setting that `text` was given for. */
export function parseLength(text: string, title: string): number {
  const ms = /^(\d+(\.\d+)?(ms|s|m|h))+$/.test(text) ? parseDuration(text) : null;
  if (!ms) throw new Error(`${title} "${text}" is no length of time; give one with a unit, such as 90s or 1h30m`);
  return ms;
}

/** The same, for a timer. */
export function parseTimeout(text: string, title = '--timeout'): number {
  return Math.min(parseLength(text, title), MAX_MS);
}
