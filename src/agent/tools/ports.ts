import { lookUp, without } from '../dictionaries.js';
import { type Arguments, UsageError } from './arguments.js';
import type { ToolContext } from './context.js';
import { SWITCH, TEXT, type Tool, type Tools } from './tool.js';

const EVERY_ENDPOINT = '*';
const MAX_RANGES = 1024;
const TAKES_RANGE: Omit<Tool, 'run'> = {
  usage: '[--endpoints a,b] <port[/protocol] | from-to[/protocol] | icmp>',
  flags: { endpoints: TEXT },
  arity: [1, 1],
};

interface Range {
  /** As it is kept and shown. */
  name: string;
  protocol: string;
  from: number;
  to: number;
}

export const portTools: Tools = {
  'open-port': {
    ...TAKES_RANGE,
    run(args, context) {
      const { name } = unopposedRange('open', args, context);
      const ports = context.kept.ports;
      const endpoints = [...new Set([...(ports[name] ?? []), ...endpointsOf(args, context)])].sort();
      if (!ports[name] && Object.keys(ports).length >= MAX_RANGES)
        throw new Error(`the limit is ${MAX_RANGES} port ranges for a unit; open wider ones`);
      context.keep({ ports: { ...ports, [name]: endpoints.includes(EVERY_ENDPOINT) ? [EVERY_ENDPOINT] : endpoints } });
    },
  },
  'close-port': {
    ...TAKES_RANGE,
    run(args, context) {
      const { name } = unopposedRange('close', args, context);
      const { ports } = context.kept;
      const closed = endpointsOf(args, context);
      const open = ports[name]?.includes(EVERY_ENDPOINT) ? Object.keys(context.release?.bindings ?? {}) : ports[name];
      const left = closed.includes(EVERY_ENDPOINT) ? [] : (open ?? []).filter((each) => !closed.includes(each));
      context.keep({ ports: left.length > 0 ? { ...ports, [name]: left.sort() } : without(ports, name) });
    },
  },
  'opened-ports': {
    usage: '[--endpoints]',
    flags: { endpoints: SWITCH },
    arity: [0, 0],
    run: (args, { kept: { ports } }) =>
      sortedRanges(ports).map((name) => (args.isOn('endpoints') ? `${name} (${ports[name]?.join(', ')})` : name)),
  },
};

export function sortedRanges(ports: Record<string, string[]>): string[] {
  const ranges = Object.keys(ports).map(parseRange);
  // localeCompare would load 3 MB of tables.
  const byProtocol = (a: string, b: string): number => Number(a > b) - Number(a < b);
  return ranges.sort((a, b) => byProtocol(a.protocol, b.protocol) || a.from - b.from).map(({ name }) => name);
}

/** The ranges that are open only for some endpoints, if any. */
export function narrowRanges(ports: Record<string, string[]>): Record<string, string[]> | undefined {
  const narrow = Object.entries(ports).filter(([, endpoints]) => !endpoints.includes(EVERY_ENDPOINT));
  return narrow.length > 0 ? Object.fromEntries(narrow) : undefined;
}

function parseRange(text: string): Range {
  if (text.toLowerCase() === 'icmp') return { name: 'icmp', protocol: 'icmp', from: 0, to: 0 };
  const [, first, last = first, protocol = 'tcp'] = /^(\d+)(?:-(\d+))?(?:\/(tcp|udp))?$/.exec(text.toLowerCase()) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (!(from >= 1 && from <= to && to <= 65535))
    throw new UsageError(`invalid port range "${text}": use 80, 80/tcp, 8000-8010/udp or icmp, from 1 to 65535`);
  return { name: `${from === to ? from : `${from}-${to}`}/${protocol}`, protocol, from, to };
}

/** The range that was given, unless it overlaps another of this unit's, or any of another unit's on the machine. */
function unopposedRange(verb: string, args: Arguments, { state, kept, services }: ToolContext): Range {
  const range = parseRange(args.positionals[0] ?? '');
  const own = { name: state.name, kept: { ports: without(kept.ports, range.name) } };
  for (const unit of [own, ...services.neighbours()]) {
    const clash = Object.keys(unit.kept.ports)
      .map(parseRange)
      .find(({ protocol, from, to }) => protocol === range.protocol && from <= range.to && range.from <= to);
    // ICMP has no ports to compete for.
    if (clash && clash.protocol !== 'icmp')
      throw new Error(`cannot ${verb} ${range.name}: it conflicts with ${clash.name}, which ${unit.name} has open`);
  }
  return range;
}

function endpointsOf(args: Arguments, { release }: ToolContext): string[] {
  const given = (args.text('endpoints') ?? '').split(',').flatMap((each) => each.trim() || []);
  const unknown = given.find((each) => each !== EVERY_ENDPOINT && !lookUp(release?.bindings, each));
  if (unknown !== undefined) throw new Error(`the charm has no endpoint "${unknown}"`);
  return given.length > 0 ? given : [EVERY_ENDPOINT];
}
