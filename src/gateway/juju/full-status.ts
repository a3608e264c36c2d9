import { JUJU_VERSION } from '../../charm/juju-version.js';
import type { ApplicationEntity, MachineEntity, UnitEntity } from '../../model/entities.js';
import {
  applicationStatus,
  instanceStatus,
  jujuPairs,
  type JujuStatus,
  charmUrl,
  machineAgentStatus,
  unitAgentStatus,
  unitWorkloadStatus,
} from '../../model/juju-status.js';
import { nest } from '../../model/nesting.js';
import { type Formed, Topology } from '../../model/topology.js';
import { type Delta, entitiesOf } from '../../model/view.js';
import { relationKey } from './deltas.js';

/** The reply to `Client.FullStatus`, which spells things unlike both the deltas and the CLI's `status`. */
export function fullStatus(snapshot: Delta[], name: string, now: Date): object {
  const topology = new Topology(snapshot);
  const machines = entitiesOf(snapshot, 'machine').filter(({ id }) => id !== undefined);
  const applications = entitiesOf(snapshot, 'application');
  const subordinates = new Set(applications.flatMap(({ name, subordinate }) => (subordinate ? name : [])));
  const available = status({ current: 'available', message: '', since: now.toISOString() });
  return {
    model: { name, type: 'iaas', version: JUJU_VERSION, 'model-status': available },
    machines: Object.fromEntries(
      nest(machines).map((each) => [each.machine.id ?? '', machine(each.machine, each.containers)]),
    ),
    applications: Object.fromEntries(applications.map((each) => [each.name, application(each, topology)])),
    relations: topology.relations.map((each) => relation(each, subordinates, now)),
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

function machine(entity: MachineEntity, containers: MachineEntity[] = []): object {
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
    containers: Object.fromEntries(containers.map((each) => [each.id ?? '', machine(each)])),
    jobs: ['JobHostUnits'],
    'has-vote': false,
    'wants-vote': false,
  };
}

function application(entity: ApplicationEntity, topology: Topology): object {
  const related = topology
    .sidesOf(entity.name)
    .map(([endpoint, sides]) => [endpoint, sides.map((side) => side.related)] as const);
  return {
    charm: charmUrl(entity),
    'charm-rev': entity.charmRevision ?? 0,
    'charm-channel': entity.charmChannel ?? '',
    base: baseOf(entity),
    exposed: entity.exposed,
    life: entity.deleting ? 'dying' : '',
    status: status(applicationStatus(entity)),
    'workload-version': entity.version ?? '',
    relations: Object.fromEntries(related),
    'subordinate-to': topology.principalsOf(entity),
    units: units(topology.unitsOf(entity.name), topology),
  };
}

function relation(formed: Formed, subordinates: Set<string>, now: Date): object {
  const { id, scope, ends, dying, message } = formed;
  return {
    id,
    key: relationKey(formed),
    interface: formed.interface,
    scope,
    endpoints: ends.map(({ application, endpoint: name, role }) => ({
      application,
      name,
      role,
      subordinate: subordinates.has(application),
    })),
    status: status({ current: dying ? 'broken' : 'joined', message, since: now.toISOString() }),
  };
}

function units(entities: UnitEntity[], topology: Topology): object {
  return Object.fromEntries(entities.map((each) => [each.jujuName, unit(each, topology)]));
}

function unit(entity: UnitEntity, topology: Topology): object {
  return {
    'agent-status': status(unitAgentStatus(entity), { deleting: entity.deleting }),
    'workload-status': status(unitWorkloadStatus(entity)),
    'workload-version': entity.version ?? '',
    machine: entity.machineId ?? '',
    'public-address': entity.address ?? '',
    'opened-ports': entity.ports ?? [],
    leader: entity.leader,
    subordinates: units(topology.subordinatesOf(entity), topology),
  };
}
