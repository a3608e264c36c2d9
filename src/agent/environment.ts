import type { Hook } from '../protocol/report.js';
import type { Layout } from './layout.js';
import type { UnitState } from './unit-state.js';

/** The Juju that billet behaves as. Charms pick features by it. */
const JUJU_VERSION = '3.6.0';
const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export interface HookSetting {
  layout: Layout;
  gateway: string;
  contextId: string;
}

/** Built from nothing, as Juju does: only PATH comes from the agent. */
export function hookEnvironment(
  { name, machine }: UnitState,
  hook: Hook,
  { layout, gateway, contextId }: HookSetting,
): Record<string, string> {
  const { charm } = layout.unit(name);
  return {
    PATH: `${layout.tools}:${process.env.PATH ?? DEFAULT_PATH}`,
    LANG: 'C.UTF-8',
    TERM: 'tmux-256color',
    DEBIAN_FRONTEND: 'noninteractive',
    APT_LISTCHANGES_FRONTEND: 'none',
    CHARM_DIR: charm,
    CLOUD_API_VERSION: '',
    JUJU_CHARM_DIR: charm,
    JUJU_UNIT_NAME: name,
    JUJU_PRINCIPAL_UNIT: '',
    JUJU_HOOK_NAME: hook,
    JUJU_DISPATCH_PATH: `hooks/${hook}`,
    JUJU_CONTEXT_ID: contextId,
    JUJU_AGENT_SOCKET_ADDRESS: layout.run,
    JUJU_AGENT_SOCKET_NETWORK: 'unix',
    JUJU_API_ADDRESSES: gateway,
    JUJU_MODEL_NAME: machine.modelName,
    JUJU_MODEL_UUID: machine.modelUuid,
    JUJU_MACHINE_ID: machine.id,
    JUJU_AVAILABILITY_ZONE: machine.zone,
    JUJU_VERSION,
    JUJU_CHARM_HTTP_PROXY: '',
    JUJU_CHARM_HTTPS_PROXY: '',
    JUJU_CHARM_FTP_PROXY: '',
    JUJU_CHARM_NO_PROXY: '127.0.0.1,localhost,::1',
  };
}
