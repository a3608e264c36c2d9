import { stringify } from 'yaml';
import { escapeControls, print, readerGone } from '../terminal.js';

export function toJson(value: unknown): string {
  return `${escapeControls(JSON.stringify(value))}\n`;
}

export function printData(value: unknown, format: 'json' | 'yaml'): Promise<void> {
  return print(format === 'json' ? toJson(value) : escapeControls(stringify(value, { lineWidth: 0 })), readerGone());
}

/** Such as `2027-01-02 10:15:00.123`. */
export function wallTime(time: string, utc = false): string {
  const date = new Date(time);
  return new Date(+date - (utc ? 0 : date.getTimezoneOffset() * 60_000)).toISOString().slice(0, 23).replace('T', ' ');
}

export function byTime(a: { time: string }, b: { time: string }): number {
  return Date.parse(a.time) - Date.parse(b.time);
}
