import type { ConfigValue } from '../../charm/config.js';
import { MAX_TEXT_LENGTH } from '../../protocol/report.js';
import type { Level } from '../journal.js';
import { type Arguments, type Flags, UsageError } from './arguments.js';
import type { ToolContext } from './context.js';
import type { Output } from './format.js';

export interface Tool {
  usage: string;
  flags?: Flags;
  /** The least and the most positional arguments. */
  arity: [number, number];
  /** Returns what to print, or nothing. */
  run(args: Arguments, context: ToolContext): Output | void;
}

const SETTABLE_STATES = ['Maintenance', 'Blocked', 'Waiting', 'Active'] as const;
const LEVELS: Level[] = ['TRACE', 'DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'];
const MAX_VERSION_LENGTH = 255;

export const tools: Record<string, Tool> = {
  'status-set': {
    usage: '<maintenance | blocked | waiting | active> [message]',
    flags: { application: { type: 'boolean' } },
    arity: [1, 2],
    run(args, context) {
      const [given, message = ''] = args.positionals;
      const state = SETTABLE_STATES.find((each) => each.toLowerCase() === given);
      if (!state) throw new UsageError(`invalid status "${given}": use maintenance, blocked, waiting or active`);
      if (args.isOn('application')) throw new Error('this unit is not the leader');
      context.setWorkload({ state, message: message.slice(0, MAX_TEXT_LENGTH) });
    },
  },
  'status-get': {
    usage: '[--include-data]',
    flags: { application: { type: 'boolean' }, 'include-data': { type: 'boolean' } },
    arity: [0, 0],
    run(args, context): Output {
      if (args.isOn('application')) throw new Error('this unit is not the leader');
      const { state, message } = context.workload();
      const status = state.toLowerCase();
      if (args.isOn('include-data')) return { message, status, 'status-data': {} };
      return (args.text('format') ?? 'smart') === 'smart' ? status : { status };
    },
  },
  'config-get': {
    usage: '[--all] [key]',
    flags: { all: { type: 'boolean', short: 'a' } },
    arity: [0, 1],
    run(args, { config }) {
      const [key] = args.positionals;
      if (key !== undefined && args.isOn('all')) throw new UsageError('give a key or --all, not both');
      if (key !== undefined) return Object.hasOwn(config, key) ? toOutput(config[key] ?? null) : null;
      const shown = Object.entries(config).filter(([, value]) => value !== null || args.isOn('all'));
      return Object.fromEntries(shown.map(([name, value]) => [name, toOutput(value)]));
    },
  },
  'juju-log': {
    usage: '[--log-level LEVEL] <message>',
    flags: { 'log-level': { type: 'string', short: 'l' }, debug: { type: 'boolean' } },
    arity: [1, Infinity],
    run(args, context) {
      const given = args.isOn('debug')
        ? 'DEBUG'
        : args
            .text('log-level')
            ?.toUpperCase()
            .replace(/^WARN$/, 'WARNING');
      context.log(LEVELS.find((level) => level === given) ?? 'INFO', args.positionals.join(' '));
    },
  },
  'application-version-set': {
    usage: '<version>',
    arity: [1, 1],
    run: ({ positionals: [version = ''] }, context) => context.setVersion(version.slice(0, MAX_VERSION_LENGTH)),
  },
};

function toOutput(value: ConfigValue): Output {
  return value !== null && typeof value === 'object' ? BigInt(value.digits) : value;
}
