import type { HookEvent } from '../../../src/agent/choice/event.js';
import { application, charmFrom, CONFIG_YAML } from '../../support/manifests.js';

const METADATA = {
  web: 'requires: {database: sql}\npeers: {cluster: web-peers}\nstorage: {data: {type: filesystem, multiple: {range: 0-2}}}',
  db: 'provides: {db: sql}',
  log: 'subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}',
};
export type CharmName = keyof typeof METADATA;

/** The greeting that `config-changed` fails on. */
export const BAD_GREETING = 'bad';

/** Only an action, which leaves a line in `actionLog`, and a hook that is to hang start a process. See `runHook`. */
export function charm(name: CharmName, actionLog: string, version = 1) {
  const dispatch = `#!/bin/sh
case $JUJU_DISPATCH_PATH in
actions/*) echo "$JUJU_ACTION_UUID" >>'${actionLog}' ;;
*) exec sleep 100000 ;;
esac
`;
  const files = {
    'metadata.yaml': `name: ${name}\n${METADATA[name]}\n`,
    'config.yaml': CONFIG_YAML,
    'actions.yaml': 'backup: {}\n',
    version: String(version),
    dispatch,
  };
  return charmFrom({ files }, name);
}

export const deployment = (name: CharmName, spec: object = {}) => application(name, { charmRef: { name }, ...spec });

/** Calls a hook tool, and gives what it printed. It throws if the tool fails. */
export type Tool = (name: string, ...args: string[]) => Promise<string>;

/** What every charm here does in a hook. Returns what the hook learned, if anything. */
export async function runHook(event: HookEvent, unit: string, version: string, tool: Tool) {
  switch (event.kind) {
    case 'install':
    case 'upgrade-charm':
      await tool('application-version-set', version);
      return version;
    case 'config-changed': {
      const greeting = await tool('config-get', 'greeting');
      if (greeting === BAD_GREETING) throw new Error('it will not say that');
      return greeting;
    }
    case 'start':
      return tool('status-set', 'active', 'serving');
    case 'leader-elected':
      if ((await tool('is-leader')) === 'True' && !(await tool('leader-get', 'founder')))
        await tool('leader-set', `founder=${unit}`);
      return tool('leader-get', 'founder');
    case 'leader-settings-changed':
      return tool('leader-get', 'founder');
    case 'relation-created':
      return tool('relation-set', `from=${unit}`);
    case 'relation-changed':
      return event.unit && tool('relation-get', 'from');
    default:
      return undefined;
  }
}
