import { CharmError } from './error.js';

/** A Juju id, such as `3` or `3/lxd/0`, or the name of a Machine. */
const MACHINE = /^(?:\d+\/lxd\/\d+|[a-z0-9](?:[-a-z0-9.]{0,61}[a-z0-9])?)$/;

export type Directive =
  | { type: 'machine'; machine: string }
  /** A new container, on a new machine if none is named. */
  | { type: 'container'; machine?: string }
  /** For the cloud to read, such as `zone=a`. */
  | { type: 'provider'; key: string; value: string };

export function parseDirective(text: string): Directive {
  if (text === 'lxd') return { type: 'container' };
  if (MACHINE.test(text)) return { type: 'machine', machine: text };
  const host = /^lxd:([^/]+)$/.exec(text)?.[1];
  if (host !== undefined && MACHINE.test(host)) return { type: 'container', machine: host };
  const [, key, value] = /^(zone|subnet|system-id)=(\S+)$/.exec(text) ?? [];
  if (key !== undefined && value !== undefined) return { type: 'provider', key, value };
  throw new CharmError(`"${text}" is not a placement; give a machine's id or name, such as 0 or box`);
}

/** Reads the list that `--to` takes: one directive a unit. */
export function parsePlacement(text: string): Directive[] {
  return text.split(',').map((each) => parseDirective(each.trim()));
}
