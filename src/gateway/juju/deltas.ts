import { isIPv6 } from 'node:net';
import type { ApplicationEntity, MachineEntity, TaskEntity, UnitEntity } from '../../model/entities.js';
import {
  applicationStatus,
  faultOf,
  instanceStatus,
  type JujuStatus,
  jujuTaskState,
  lifeOf,
  machineAgentStatus,
  toMebibytes,
  charmUrl,
  unitAgentStatus,
  unitWorkloadStatus,
} from '../../model/juju-status.js';
import { type Formed, formedFrom, peersOf } from '../../model/topology.js';
import type { Delta } from '../../model/view.js';

/** An entity as the AllWatcher spells it, less its `model-uuid`. `id` is what clients know it by. */
export interface JujuEntity {
  kind: string;
  id: string;
  fields: object;
}

/** Nothing for a kind that Juju lacks, or for what has no id yet. An application brings its peer relations. */
export function jujuEntities(delta: Delta): JujuEntity[] {
  const { kind } = delta;
  switch (kind) {
    case 'machine':
      return delta.entity.id === undefined ? [] : [{ kind, id: delta.entity.id, fields: machine(delta.entity) }];
    case 'application':
      return [{ kind, id: delta.name, fields: application(delta.entity) }, ...peersOf(delta.entity).map(relation)];
    case 'unit':
      return [{ kind, id: delta.entity.jujuName, fields: unit(delta.entity) }];
    case 'relation':
      return formedFrom(delta.entity).map(relation);
    case 'task':
      return [{ kind: 'action', id: delta.name, fields: action(delta.entity) }];
    default:
      return [];
  }
}

/** Such as `web:db postgres:db`, with the requirer first. */
export function relationKey({ ends }: Formed): string {
  return ends
    .map(({ application, endpoint }) => `${application}:${endpoint}`)
    .reverse()
    .join(' ');
}

function status(spelled: JujuStatus, version = ''): object {
  return { ...spelled, version, data: {} };
}

function machine(entity: MachineEntity): object {
  const { id = '', zone, hardware, addresses = [] } = entity.instance;
  return {
    id: entity.id,
    'instance-id': id,
    'instance-status': status(instanceStatus(entity)),
    'agent-status': status(machineAgentStatus(entity), entity.agent.version),
    life: lifeOf(entity),
    base: entity.base ?? '',
    'container-type': entity.host === undefined ? '' : 'lxd',
    'supported-containers': [],
    'supported-containers-known': false,
    jobs: ['JobHostUnits'],
    addresses: addresses.map((value) => ({ value, type: isIPv6(value) ? 'ipv6' : 'ipv4', scope: 'local-cloud' })),
    'has-vote': false,
    'wants-vote': false,
    'hardware-characteristics': hardware && {
      ...sizes(hardware),
      'cpu-cores': hardware.cores,
      'availability-zone': zone,
    },
  };
}

function application(entity: ApplicationEntity): object {
  const { constraints = {} } = entity;
  const { cores, instanceType, tags, spaces, zones } = constraints;
  return {
    name: entity.name,
    status: status(applicationStatus(entity)),
    exposed: entity.exposed,
    'charm-url': charmUrl(entity),
    'owner-tag': '',
    life: lifeOf(entity),
    'min-units': 0,
    constraints: { ...sizes(constraints), cores, 'instance-type': instanceType, tags, spaces, zones },
    subordinate: entity.subordinate ?? false,
    'workload-version': entity.version ?? '',
  };
}

function unit(entity: UnitEntity): object {
  const ranges = (entity.ports ?? []).map(portRange);
  return {
    name: entity.jujuName,
    application: entity.application,
    'machine-id': entity.machineId ?? '',
    'workload-status': status(unitWorkloadStatus(entity)),
    'agent-status': status(unitAgentStatus(entity)),
    base: '',
    'charm-url': '',
    life: lifeOf(entity),
    'public-address': entity.address ?? '',
    'private-address': entity.address ?? '',
    ports: ranges.flatMap(({ from, to, protocol }) => (from === to ? { number: from, protocol } : [])),
    'port-ranges': ranges.map(({ from, to, protocol }) => ({ 'from-port': from, 'to-port': to, protocol })),
    principal: entity.principal ?? '',
    subordinate: entity.principal !== undefined,
  };
}

/** From `80/tcp`, `8000-8010/udp` or `icmp`. */
function portRange(text: string): { from: number; to: number; protocol: string } {
  const [, from = '-1', to = from, protocol = text] = /^(\d+)(?:-(\d+))?\/(\w+)/.exec(text) ?? [];
  return { from: Number(from), to: Number(to), protocol };
}

function relation(formed: Formed): JujuEntity {
  const { id, scope, ends } = formed;
  const endpoints = ends.map(({ application, endpoint: name, role }) => ({
    'application-name': application,
    relation: { name, role, interface: formed.interface, scope, optional: false, limit: 0 },
  }));
  return { kind: 'relation', id: String(id), fields: { id, key: relationKey(formed), endpoints } };
}

function action(entity: TaskEntity): object {
  const never = '0001-01-01T00:00:00Z';
  return {
    id: entity.name,
    receiver: entity.unit ?? entity.machine ?? '',
    name: entity.action ?? 'juju-exec',
    status: jujuTaskState(entity.state),
    message: faultOf(entity)?.message ?? '',
    enqueued: entity.createdAt,
    started: entity.startedAt ?? never,
    completed: entity.finishedAt ?? never,
  };
}

function sizes({ arch, memory, rootDisk }: { arch?: string; memory?: string; rootDisk?: string }): object {
  return { arch, mem: memory && toMebibytes(memory), 'root-disk': rootDisk && toMebibytes(rootDisk) };
}
