import { type Constraints, toBytes } from '../api/constraints.js';
import { isFault } from '../api/reasons.js';
import { holds } from '../api/resource.js';
import type { ApplicationEntity, Entities, EntityKind, MachineEntity, TaskEntity, UnitEntity } from './entities.js';

/** A state in Juju's lower-case spelling. `since` is in RFC 3339. */
export interface JujuStatus {
  current: string;
  message: string;
  since: string;
}

interface StateField {
  state: string;
  message: string;
  lastTransitionTime: string;
}

/** `provisioning error`, from `ProvisioningError`. */
export function jujuSpelling(state: string): string {
  return state.replace(/\B[A-Z]/g, ' $&').toLowerCase();
}

function spelled({ state, message: own, lastTransitionTime }: StateField, message = own): JujuStatus {
  return { current: jujuSpelling(state), message, since: lastTransitionTime };
}

/** The cause that keeps an entity from being Ready, if that is a fault which its charm did not report itself. */
export function faultOf({ conditions }: Entities[EntityKind]): { reason: string; message: string } | undefined {
  const ready = conditions.find(({ type }) => type === 'Ready');
  return ready?.status === 'False' && isFault(ready.reason) && ready.reason !== 'WorkloadBlocked' ? ready : undefined;
}

export function isStalled(entity: Entities[EntityKind]): boolean {
  return holds({ status: entity }, 'Stalled');
}

export function instanceStatus(machine: MachineEntity): JujuStatus {
  return spelled(machine.instance, machine.instance.message || faultOf(machine)?.message);
}

export function machineAgentStatus(machine: MachineEntity): JujuStatus {
  return spelled(machine.agent);
}

/** Juju shows a failed hook on the workload, beside an idle agent. */
export function unitAgentStatus({ agent }: UnitEntity): JujuStatus {
  return spelled(agent.state === 'Error' ? { ...agent, state: 'Idle', message: '' } : agent);
}

export function unitWorkloadStatus(unit: UnitEntity): JujuStatus {
  const { agent, workload } = unit;
  if (agent.state === 'Error') return spelled(agent);
  const awaited = agent.state === 'Allocating' ? agent.message : '';
  return spelled(workload, faultOf(unit)?.message ?? (awaited || workload.message));
}

export function applicationStatus(application: ApplicationEntity): JujuStatus {
  const fault = faultOf(application);
  const status = spelled(application.workload);
  if (fault && (isStalled(application) || fault.reason === 'HookFailed')) {
    return { ...status, current: 'error', message: fault.message };
  }
  const awaitsUnits = !application.replicas && application.wantedReplicas !== 0 && !application.subordinate;
  return { ...status, current: awaitsUnits ? 'waiting' : status.current, message: fault?.message ?? status.message };
}

const TASK_STATES: Record<TaskEntity['state'], string> = {
  Pending: 'pending',
  Waiting: 'pending',
  Running: 'running',
  Completed: 'completed',
  Failed: 'failed',
  Cancelled: 'cancelled',
  TimedOut: 'aborted',
};

export function jujuTaskState(state: TaskEntity['state'] = 'Pending'): string {
  return TASK_STATES[state];
}

export function lifeOf({ deleting }: Entities[EntityKind]): 'alive' | 'dying' {
  return deleting ? 'dying' : 'alive';
}

export function toMebibytes(quantity: string): number {
  return Math.ceil(toBytes(quantity) / 2 ** 20);
}

/** Constraints or hardware as Juju writes them, such as `arch=amd64 cores=2 mem=4096M`. */
export function jujuPairs(values: Omit<Constraints, 'arch'> & { arch?: string; zone?: string } = {}): string {
  const pairs = {
    arch: values.arch,
    cores: values.cores,
    'instance-type': values.instanceType,
    mem: values.memory && `${toMebibytes(values.memory)}M`,
    'root-disk': values.rootDisk && `${toMebibytes(values.rootDisk)}M`,
    'availability-zone': values.zone,
    tags: values.tags?.join(','),
    spaces: values.spaces?.join(','),
    zones: values.zones?.join(','),
  };
  return Object.entries(pairs)
    .filter(([, value]) => value !== undefined && value !== '')
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');
}

export function charmUrl({ charmOrigin, charmName, charmRevision = 0, charm = '' }: ApplicationEntity): string {
  return `${charmOrigin === 'charmhub' ? 'ch' : 'local'}:${charmName ?? charm}-${charmRevision}`;
}
