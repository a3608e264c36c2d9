import { isIPv6 } from 'node:net';
import type { ApplicationEntity, MachineEntity, UnitEntity } from '../../model/entities.js';
import {
  applicationStatus,
  instanceStatus,
  type JujuStatus,
  lifeOf,
  machineAgentStatus,
  toMebibytes,
  unitAgentStatus,
  unitWorkloadStatus,
} from '../../model/juju-status.js';
import type { Delta } from '../../model/view.js';

/** An entity as the AllWatcher spells it, less its `model-uuid`. `id` is what clients know it by. */
export interface JujuEntity {
  id: string;
  fields: object;
}

/** Nothing for a kind that Juju lacks, or for a machine that has no id yet. */
export function jujuEntity(delta: Delta): JujuEntity | undefined {
  switch (delta.kind) {
    case 'machine':
      return delta.entity.id === undefined ? undefined : { id: delta.entity.id, fields: machine(delta.entity) };
    case 'application':
      return { id: delta.name, fields: application(delta.entity) };
    case 'unit':
      return { id: delta.entity.jujuName, fields: unit(delta.entity) };
    default:
      return undefined;
  }
}

export function charmUrl({ charmOrigin, charmName, charm = '' }: ApplicationEntity): string {
  return `${charmOrigin === 'charmhub' ? 'ch' : 'local'}:${charmName ?? charm}-0`;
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
    'container-type': '',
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
    subordinate: false,
    'workload-version': entity.version ?? '',
  };
}

function unit(entity: UnitEntity): object {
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
    ports: [],
    'port-ranges': [],
    principal: '',
    subordinate: false,
  };
}

function sizes({ arch, memory, rootDisk }: { arch?: string; memory?: string; rootDisk?: string }): object {
  return { arch, mem: memory && toMebibytes(memory), 'root-disk': rootDisk && toMebibytes(rootDisk) };
}
