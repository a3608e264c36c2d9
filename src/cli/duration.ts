import parseDuration from 'parse-duration';

/** The most that a timer can hold. */
const MAX_MS = 2 ** 31 - 1;

/** Milliseconds. `title` names the flag or setting that `text` was given for. */
export function parseTimeout(text: string, title = '--timeout'): number {
  const ms = /^(\d+(\.\d+)?(ms|s|m|h))+$/.test(text) ? parseDuration(text) : null;
  if (!ms) throw new Error(`${title} "${text}" is no length of time; give one with a unit, such as 90s or 1h30m`);
  return Math.min(ms, MAX_MS);
}
