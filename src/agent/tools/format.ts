import { stringify } from 'yaml';
import { UsageError } from './arguments.js';

export type Output = string | number | bigint | boolean | null | Output[] | { [key: string]: Output | undefined };

/** Prints a tool's result as Juju's `--format` does. */
export function formatOutput(value: Output, format: string): string {
  if (format === 'json') return `${toJson(value)}\n`;
  if (format === 'yaml') return value === null ? '' : toYaml(value);
  if (format !== 'smart') throw new UsageError(`unknown format "${format}": use smart, json or yaml`);
  if (value === null || value === '') return '';
  if (typeof value === 'boolean') return value ? 'True\n' : 'False\n';
  if (typeof value === 'string') return `${value}\n`;
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) {
    return value.map((item) => `${item}\n`).join('');
  }
  return toYaml(value);
}

/** Charms read YAML 1.1, where a bare `on` or `010` is not a string. */
function toYaml(value: Output): string {
  return stringify(value, { version: '1.1', lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false });
}

/** `JSON.stringify`, but with 64-bit integers. */
function toJson(value: Output): string {
  if (typeof value === 'bigint') return value.toString();
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(toJson).join(',')}]`;
  const members = Object.entries(value).flatMap(([key, member]) =>
    member === undefined ? [] : `${JSON.stringify(key)}:${toJson(member)}`,
  );
  return `{${members.join(',')}}`;
}
