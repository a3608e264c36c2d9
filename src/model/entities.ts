import type { Application, ApplicationStatus } from '../api/application.js';
import type { Charm, CharmStatus } from '../api/charm.js';
import type { Cloud, CloudStatus } from '../api/cloud.js';
import type { Constraints } from '../api/constraints.js';
import type { Machine, MachineStatus } from '../api/machine.js';
import type { Relation, RelationSpec, RelationStatus } from '../api/relation.js';
import type { Resource } from '../api/resource.js';
import type { Task, TaskStatus } from '../api/task.js';
import { applicationOf, jujuName, type Unit, unitNameOf, type UnitStatus } from '../api/unit.js';

/** The object that each kind of entity describes. */
export interface Objects {
  cloud: Cloud;
  charm: Charm;
  machine: Machine;
  application: Application;
  unit: Unit;
  relation: Relation;
  task: Task;
}

export type EntityKind = keyof Objects;

export interface Identity {
  /** The name of the Kubernetes object, such as `web-0`. */
  name: string;
  uid: string;
  /** The status describes the latest spec only if `observedGeneration` equals this. */
  generation: number;
  createdAt: string;
  deleting: boolean;
  labels: Record<string, string>;
}

interface Provisioning {
  cloud?: string;
  base?: string;
  constraints?: Constraints;
}

type Having<Status, Field extends keyof Status> = Status & Required<Pick<Status, Field>>;

export type CloudEntity = Identity & CloudStatus;

export interface CharmEntity extends Identity, Omit<CharmStatus, 'name'> {
  /** The name in metadata.yaml. */
  charmName?: string;
  origin: 'local' | 'charmhub';
}

export interface MachineEntity extends Identity, Provisioning, Having<MachineStatus, 'instance' | 'agent'> {
  /** For a container: the name of its host's Machine object. */
  host?: string;
}

export interface ApplicationEntity extends Identity, Provisioning, Having<ApplicationStatus, 'workload'> {
  /** The name of its Charm object. */
  charm?: string;
  charmName?: string;
  charmOrigin?: CharmEntity['origin'];
  /** For a charm from Charmhub. */
  charmChannel?: string;
  charmRevision?: number;
  wantedReplicas?: number;
  exposed: boolean;
}

export interface UnitEntity extends Identity, Having<UnitStatus, 'agent' | 'workload'> {
  /** Such as `web/0`. */
  jujuName: string;
  application: string;
  /** The name of its Machine object. */
  machine?: string;
  machineId?: string;
  address?: string;
  leader: boolean;
  /** For a subordinate: the unit that it serves, such as `web/0`. */
  principal?: string;
}

export interface RelationEntity extends Identity, RelationStatus {
  /** The ends as the spec gives them. `endpoints` has them once they are resolved. */
  wantedEndpoints: RelationSpec['endpoints'];
}

export interface TaskEntity extends Identity, Having<TaskStatus, 'state'> {
  /** Such as `web/0`. */
  unit?: string;
  /** The name of the Machine object, for a command that runs on no unit. */
  machine?: string;
  /** Absent for a command. */
  action?: string;
}

export interface Entities {
  cloud: CloudEntity;
  charm: CharmEntity;
  machine: MachineEntity;
  application: ApplicationEntity;
  unit: UnitEntity;
  relation: RelationEntity;
  task: TaskEntity;
}

/**
 * What an object lends to the entities that refer to it. They are described again only when this changes, so a busy
 * machine's lock costs nothing for each of its units.
 */
export interface Lent {
  charm: Pick<ApplicationEntity, 'charmName' | 'charmOrigin' | 'charmChannel' | 'charmRevision'>;
  machine: Pick<UnitEntity, 'machineId' | 'address'>;
  application: Pick<ApplicationEntity, 'leader'>;
}

export type Borrow = <Kind extends keyof Lent>(kind: Kind, name: string | undefined) => Lent[Kind] | undefined;

export const lenders: { [Kind in EntityKind]?: (object: Objects[Kind]) => Lent[Kind & keyof Lent] } = {
  charm: (charm) => ({
    charmName: charm.status.name,
    charmOrigin: originOf(charm),
    charmChannel: charm.spec?.charmhub?.channel,
    charmRevision: charm.status.charmhub?.revision,
  }),
  machine: ({ status }) => ({ machineId: status.id, address: status.instance?.addresses?.[0] }),
  application: ({ status }) => ({ leader: status.leader }),
};

/**
 * Each status is spread whole, so a field that is added to one reaches every watcher. Config, boot scripts, charm
 * files and a task's parameters and command are left out: they can be large, and people put passwords in them.
 */
export const describers: { [Kind in EntityKind]: (object: Objects[Kind], borrow: Borrow) => Entities[Kind] } = {
  cloud: (cloud) => ({ ...identityOf(cloud), ...cloud.status }),
  charm: (charm) => {
    const { name: charmName, ...status } = charm.status;
    return { ...identityOf(charm), charmName, origin: originOf(charm), ...status };
  },
  machine: (machine) =>
    entityOf(machine, provisioningOf(machine), {
      host: machine.spec?.hostRef?.name,
      instance: initially('Pending', machine),
      agent: initially('Pending', machine),
    }),
  application: (application, borrow) =>
    entityOf(application, borrow('charm', application.spec?.charmRef.name), {
      ...provisioningOf(application),
      charm: application.spec?.charmRef.name,
      wantedReplicas: application.spec?.replicas,
      exposed: application.spec?.expose !== undefined,
      workload: initially('Unknown', application),
    }),
  unit: (unit, borrow) =>
    entityOf(unit, borrow('machine', unit.spec?.machineRef.name), {
      jujuName: jujuName(unit),
      application: applicationOf(unit),
      machine: unit.spec?.machineRef.name,
      leader: borrow('application', applicationOf(unit))?.leader === jujuName(unit),
      principal: unit.spec?.principalRef && unitNameOf(unit.spec.principalRef.name),
      agent: initially('Allocating', unit),
      workload: initially('Waiting', unit),
    }),
  relation: (relation) => ({
    ...identityOf(relation),
    wantedEndpoints: relation.spec?.endpoints ?? [],
    ...relation.status,
  }),
  task: (task) => ({
    ...identityOf(task),
    unit: task.spec?.unitRef && unitNameOf(task.spec.unitRef.name),
    machine: task.spec?.machineRef?.name,
    action: task.spec?.action,
    state: 'Pending',
    ...task.status,
  }),
};

/** Every kind, each after those that it refers to. */
export const ENTITY_KINDS = Object.keys(describers) as EntityKind[];

/** For the kinds that come in thousands: V8 takes several times as long over a literal that begins with a spread. */
function entityOf<Status, Shared, Own>(
  object: Resource<unknown, Status>,
  shared: Shared | undefined,
  own: Own,
): Identity & Partial<Shared> & Own & Status {
  return Object.assign(identityOf(object), shared as Partial<Shared>, own, object.status);
}

function identityOf({ metadata }: Resource<unknown, unknown>): Identity {
  const { name, uid, generation, creationTimestamp: createdAt = '', deletionTimestamp, labels } = metadata;
  return { name, uid, generation, createdAt, deleting: deletionTimestamp !== undefined, labels };
}

function provisioningOf({ spec }: Machine | Application): Provisioning {
  return { cloud: spec?.cloudRef.name, base: spec?.base, constraints: spec?.constraints };
}

function originOf({ spec }: Charm): CharmEntity['origin'] {
  return spec?.charmhub ? 'charmhub' : 'local';
}

/** How a status field reads before the operator has written it. */
function initially<const State>(
  state: State,
  { metadata }: Resource<unknown, unknown>,
): { state: State; message: string; lastTransitionTime: string } {
  return { state, message: '', lastTransitionTime: metadata.creationTimestamp ?? '' };
}
