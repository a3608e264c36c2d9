import { MAX_TEXT_LENGTH, type WorkloadReport } from '../../protocol/report.js';
import { UsageError } from './arguments.js';
import type { Output } from './format.js';
import { SWITCH, type Tools } from './tool.js';

const SETTABLE_STATES = ['Maintenance', 'Blocked', 'Waiting', 'Active'] as const;
const MAX_VERSION_LENGTH = 255;

export const statusTools: Tools = {
  'status-set': {
    usage: '[--application] <maintenance | blocked | waiting | active> [message]',
    flags: { application: SWITCH },
    arity: [1, 2],
    async run(args, context) {
      const [given, text = ''] = args.positionals;
      const state = SETTABLE_STATES.find((each) => each.toLowerCase() === given);
      if (!state) throw new UsageError(`invalid status "${given}": use maintenance, blocked, waiting or active`);
      const status = { state, message: text.slice(0, MAX_TEXT_LENGTH) };
      if (!args.isOn('application'))
        return context.services.change({ ...context.state, workload: status, workloadSetByCharm: true });
      await context.mustLead("cannot set the application's status");
      context.writeSharedNow({ status });
    },
  },
  'status-get': {
    usage: '[--application] [--include-data]',
    flags: { application: SWITCH, 'include-data': SWITCH },
    arity: [0, 0],
    async run(args, context): Promise<Output> {
      const application = args.isOn('application');
      if (application) await context.mustLead("cannot read the application's status");
      const { name, workload } = context.state;
      const shown = application ? (context.shared.status ?? { state: 'Unknown', message: '' }) : workload;
      if (!args.isOn('include-data') && (args.text('format') ?? 'smart') === 'smart') return shown.state.toLowerCase();
      const details = ({ state, message }: WorkloadReport): Record<string, Output> => ({
        status: state.toLowerCase(),
        ...(args.isOn('include-data') && { message, 'status-data': {} }),
      });
      if (!application) return details(shown);
      return { 'application-status': { ...details(shown), units: { [name]: details(workload) } } };
    },
  },
  'application-version-set': {
    usage: '<version>',
    arity: [1, 1],
    run: ({ positionals: [version = ''] }, { services, state }) =>
      services.change({ ...state, version: version.slice(0, MAX_VERSION_LENGTH) }),
  },
};
