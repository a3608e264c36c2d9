import { stringify } from 'yaml';
import { print, readerGone } from '../terminal.js';

/** JSON.stringify lets the C1 controls through, and some terminals obey them. */
export function toJson(value: unknown): string {
  const escape = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  return `${JSON.stringify(value).replace(/[\x7f-\x9f]/g, escape)}\n`;
}

export function printData(value: unknown, format: 'json' | 'yaml'): Promise<void> {
  return print(format === 'json' ? toJson(value) : stringify(value, { lineWidth: 0 }), readerGone());
}

/** Such as `2027-01-02 10:15:00.123`. */
export function wallTime(time: string, utc = false): string {
  const date = new Date(time);
  return new Date(+date - (utc ? 0 : date.getTimezoneOffset() * 60_000)).toISOString().slice(0, 23).replace('T', ' ');
}

export function byTime(a: { time: string }, b: { time: string }): number {
  return Date.parse(a.time) - Date.parse(b.time);
}
