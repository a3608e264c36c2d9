import type { ApplicationEntity, MachineEntity, UnitEntity } from '../../model/entities.js';
import {
  applicationStatus,
  instanceStatus,
  jujuPairs,
  type JujuStatus,
  machineAgentStatus,
  unitAgentStatus,
  unitWorkloadStatus,
} from '../../model/juju-status.js';
import { type Delta, entitiesOf } from '../../model/view.js';
import { charmUrl } from './deltas.js';
import { JUJU_VERSION } from './rpc.js';

/** The reply to `Client.FullStatus`, which spells things unlike both the deltas and the CLI's `status`. */
export function fullStatus(snapshot: Delta[], name: string, now: Date): object {
  const units = new Map<string, UnitEntity[]>();
  for (const each of entitiesOf(snapshot, 'unit'))
    if (!units.get(each.application)?.push(each)) units.set(each.application, [each]);
  const machines = entitiesOf(snapshot, 'machine').filter(({ id }) => id !== undefined);
  const applications = entitiesOf(snapshot, 'application');
  const available = status({ current: 'available', message: '', since: now.toISOString() });
  return {
    model: { name, type: 'iaas', version: JUJU_VERSION, 'model-status': available },
    machines: Object.fromEntries(machines.map((each) => [each.id ?? '', machine(each)])),
    applications: Object.fromEntries(applications.map((each) => [each.name, application(each, units.get(each.name))])),
    relations: [],
    offers: {},
    'remote-applications': {},
    'controller-timestamp': now.toISOString(),
  };
}

function status({ current, message, since }: JujuStatus, { version = '', deleting = false } = {}): object {
  return { status: current, info: message, since, kind: '', version, life: deleting ? 'dying' : '', data: {} };
}

function baseOf({ base = '' }: { base?: string }): object {
  const [name, channel = ''] = base.split('@');
  return { name, channel };
}

function machine(entity: MachineEntity): object {
  const { instance, agent, deleting } = entity;
  return {
    id: entity.id,
    'agent-status': status(machineAgentStatus(entity), { version: agent.version, deleting }),
    'instance-status': status(instanceStatus(entity)),
    'instance-id': instance.id ?? 'pending',
    'display-name': entity.name,
    'dns-name': instance.addresses?.[0] ?? '',
    'ip-addresses': instance.addresses ?? [],
    base: baseOf(entity),
    constraints: jujuPairs(entity.constraints),
    hardware: jujuPairs({ ...instance.hardware, zone: instance.zone }),
    containers: {},
    jobs: ['JobHostUnits'],
    'has-vote': false,
    'wants-vote': false,
  };
}

function application(entity: ApplicationEntity, units: UnitEntity[] = []): object {
  return {
    charm: charmUrl(entity),
    'charm-rev': 0,
    base: baseOf(entity),
    exposed: entity.exposed,
    life: entity.deleting ? 'dying' : '',
    status: status(applicationStatus(entity)),
    'workload-version': entity.version ?? '',
    relations: {},
    'subordinate-to': [],
    units: Object.fromEntries(units.map((each) => [each.jujuName, unit(each)])),
  };
}

function unit(entity: UnitEntity): object {
  return {
    'agent-status': status(unitAgentStatus(entity), { deleting: entity.deleting }),
    'workload-status': status(unitWorkloadStatus(entity)),
    'workload-version': entity.version ?? '',
    machine: entity.machineId ?? '',
    'public-address': entity.address ?? '',
    'opened-ports': [],
    subordinates: {},
  };
}
