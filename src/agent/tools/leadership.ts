import { merged, parsePairs, pick } from './settings.js';
import type { Tools } from './tool.js';

export const leadershipTools: Tools = {
  'is-leader': {
    usage: '',
    arity: [0, 0],
    run: (_, context) => context.leads(),
  },
  'leader-get': {
    usage: '[key]',
    arity: [0, 1],
    run({ positionals: [key] }, { shared, redactor }) {
      redactor.addRelationData(shared.leaderSettings);
      return pick(shared.leaderSettings, key);
    },
  },
  'leader-set': {
    usage: '<key=value> ...',
    arity: [0, Infinity],
    async run({ positionals }, context) {
      const settings = Object.fromEntries(parsePairs(positionals));
      context.redactor.addRelationData(settings);
      await context.mustLead('cannot write leadership settings');
      context.writeSharedNow({ leaderSettings: merged(context.shared.leaderSettings, settings) });
    },
  },
};
