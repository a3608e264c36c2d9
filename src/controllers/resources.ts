import { type Application, applicationKind } from '../api/application.js';
import { type Charm, charmKind, holderName } from '../api/charm.js';
import { type Cloud, cloudKind } from '../api/cloud.js';
import { type Machine, machineKind } from '../api/machine.js';
import { isSet, labels } from '../api/names.js';
import { type Relation, relationKind } from '../api/relation.js';
import { type Task, taskKind } from '../api/task.js';
import { applicationOf, type Unit, unitKind, withoutNumber } from '../api/unit.js';
import type { Index } from '../kube/cache.js';
import type { Client } from '../kube/client.js';
import {
  isDeleting,
  keyOf,
  type KubeObject,
  namespaceKind,
  type Secret,
  secretKind,
  splitKey,
} from '../kube/objects.js';
import type { Selection } from '../kube/paths.js';
import { Store } from '../kube/store.js';
import { cloudNameOf } from './container/host.js';
import { Records } from './records/records.js';
import {
  ApplicationRecord,
  MachineRecord,
  ModelRecord,
  RelationRecord,
  TaskRecord,
  UnitRecord,
} from './records/schemas.js';

/** The key of the object called `name` in the namespace of `object`. */
export function sibling({ metadata: { namespace } }: KubeObject, name: string): string {
  return keyOf({ namespace, name });
}

export function machineKeyOf(unit: Unit): string {
  return sibling(unit, unit.spec?.machineRef.name ?? unit.metadata.labels[labels.machine] ?? '');
}

export function applicationKeyOf(unit: Unit): string {
  return sibling(unit, applicationOf(unit));
}

/** The names of the Charms that hold its uploaded resources. */
export function holdersOf({ spec }: Application): string[] {
  return Object.values(spec?.resources ?? {}).flatMap(({ upload }) => (upload ? holderName(upload) : []));
}

/** The operator's cached view of the cluster, with the indexes that reconcilers look things up by. */
export class Resources {
  readonly namespaces: Store<KubeObject>;
  readonly clouds: Store<Cloud>;
  readonly charms: Store<Charm>;
  readonly machines: Store<Machine>;
  readonly applications: Store<Application>;
  readonly units: Store<Unit>;
  readonly relations: Store<Relation>;
  readonly tasks: Store<Task>;
  /** Only the Secrets that are billet's own records. */
  readonly recordSecrets: Store<Secret>;

  readonly machineRecords: Records<MachineRecord>;
  readonly applicationRecords: Records<ApplicationRecord>;
  readonly unitRecords: Records<UnitRecord>;
  readonly relationRecords: Records<RelationRecord>;
  readonly taskRecords: Records<TaskRecord>;
  readonly modelRecords: Records<ModelRecord>;

  readonly cloudsIn: Index<Cloud>;
  readonly charmsIn: Index<Charm>;
  readonly applicationsIn: Index<Application>;
  readonly machinesIn: Index<Machine>;
  readonly recordsIn: Index<Secret>;
  readonly unitsIn: Index<Unit>;
  readonly unitsOnMachine: Index<Unit>;
  readonly unitsOfApplication: Index<Unit>;
  readonly applicationsOfCharm: Index<Application>;
  readonly applicationsOfHolder: Index<Application>;
  readonly applicationsPlacedOn: Index<Application>;
  readonly machinesOfCloud: Index<Machine>;
  /** By Cloud: those in `ProvisioningError`. */
  readonly machinesFailingIn: Index<Machine>;
  /** By the Application that they were made for, whether or not they still hold a unit. */
  readonly machinesMadeFor: Index<Machine>;
  /** The records of Machines that have, or may have, an instance in a Cloud. */
  readonly attemptsInCloud: Index<Secret>;
  readonly relationsIn: Index<Relation>;
  readonly tasksIn: Index<Task>;
  /** These three are by Application. */
  readonly relationsNaming: Index<Relation>;
  readonly relationRecordsOf: Index<Secret>;
  readonly unitRecordsOf: Index<Secret>;
  /** By `namespace/id` of a charm's secret. */
  readonly recordsWithSecret: Index<Secret>;
  readonly recordsTrackingSecret: Index<Secret>;
  /** Tasks that have not ended, by `unit <key>` or `machine <key>`. */
  readonly openTasksFor: Index<Task>;
  /** The records of the Tasks that a Machine has been handed, and has not finished. */
  readonly openTasksOn: Index<Secret>;

  constructor(client: Client) {
    this.namespaces = new Store(client, namespaceKind);
    this.clouds = new Store(client, cloudKind);
    this.charms = new Store(client, charmKind);
    this.machines = new Store(client, machineKind);
    this.applications = new Store(client, applicationKind);
    this.units = new Store(client, unitKind);
    this.relations = new Store(client, relationKind);
    this.tasks = new Store(client, taskKind);
    this.recordSecrets = new Store(client, secretKind);

    this.machineRecords = new Records(client, this.recordSecrets, 'machine', MachineRecord);
    this.applicationRecords = new Records(client, this.recordSecrets, 'application', ApplicationRecord);
    this.unitRecords = new Records(client, this.recordSecrets, 'unit', UnitRecord);
    this.relationRecords = new Records(client, this.recordSecrets, 'relation', RelationRecord);
    this.taskRecords = new Records(client, this.recordSecrets, 'task', TaskRecord);
    this.modelRecords = new Records(client, this.recordSecrets, 'model', ModelRecord);

    const byNamespace = ({ metadata }: KubeObject): string => metadata.namespace;
    this.cloudsIn = this.clouds.index(byNamespace);
    this.charmsIn = this.charms.index(byNamespace);
    this.applicationsIn = this.applications.index(byNamespace);
    this.machinesIn = this.machines.index(byNamespace);
    this.recordsIn = this.recordSecrets.index(byNamespace);
    this.unitsIn = this.units.index(byNamespace);
    this.unitsOnMachine = this.units.index(machineKeyOf);
    this.unitsOfApplication = this.units.index(applicationKeyOf);
    this.applicationsOfCharm = this.applications.index((app) => app.spec && sibling(app, app.spec.charmRef.name));
    const byCloud = (machine: Machine): string | undefined =>
      machine.spec && sibling(machine, cloudNameOf(machine) ?? '');
    this.machinesOfCloud = this.machines.index(byCloud);
    this.machinesFailingIn = this.machines.index((each) =>
      each.status.instance?.state === 'ProvisioningError' ? byCloud(each) : undefined,
    );
    this.attemptsInCloud = this.recordSecrets.index((secret) => {
      const attempt = this.machineRecords.read(secret)?.attempt;
      return attempt && sibling(secret, attempt.cloud);
    });

    const byNames = <T extends KubeObject>(
      store: Store<T>,
      namesOf: (object: T) => (string | undefined)[] | undefined,
    ): Index<T> =>
      store.index((object) => namesOf(object)?.flatMap((name) => (name === undefined ? [] : [sibling(object, name)])));
    const { recordSecrets, unitRecords } = this;
    this.machinesMadeFor = byNames(this.machines, ({ metadata }) => [metadata.labels[labels.application]]);
    this.applicationsOfHolder = byNames(this.applications, holdersOf);
    this.applicationsPlacedOn = byNames(this.applications, ({ spec }) =>
      spec?.placement?.map(({ machine }) => machine),
    );
    this.relationsIn = this.relations.index(byNamespace);
    this.tasksIn = this.tasks.index(byNamespace);
    this.relationsNaming = byNames(this.relations, ({ spec }) => spec?.endpoints.map((end) => end.application));
    this.relationRecordsOf = byNames(recordSecrets, (each) =>
      this.relationRecords.read(each)?.ends.map((end) => end.application),
    );
    this.unitRecordsOf = recordSecrets.index((each) => {
      const key = unitRecords.ownerKey(each);
      return key && withoutNumber(key);
    });
    this.recordsWithSecret = byNames(recordSecrets, (each) => {
      const { own, shared } = unitRecords.read(each)?.commit ?? {};
      return Object.keys({ ...own?.secrets, ...(shared?.data ?? this.applicationRecords.read(each)?.shared)?.secrets });
    });
    this.recordsTrackingSecret = byNames(recordSecrets, (each) =>
      Object.keys(unitRecords.read(each)?.commit.own.tracked ?? {}),
    );
    this.openTasksOn = byNames(recordSecrets, (each) => [this.taskRecords.read(each)?.order?.machine]);
    this.openTasksFor = this.tasks.index((task) => {
      const { unitRef, machineRef } = task.status.finishedAt === undefined ? (task.spec ?? {}) : {};
      return unitRef
        ? `unit ${sibling(task, unitRef.name)}`
        : machineRef && `machine ${sibling(task, machineRef.name)}`;
    });
  }

  /** Follows the given namespaces, or all of them. Resolves when every cache is full, or `signal` has aborted. */
  async follow(
    namespaces: string[] | undefined,
    signal: AbortSignal,
    onError: (kind: string, error: unknown) => void,
  ): Promise<void> {
    const follow = (store: Pick<Store<KubeObject>, 'follow' | 'kind'>, selection: Selection): Promise<void> =>
      store.follow(selection, signal, (error) => onError(store.kind.kind, error));
    const stores = [this.clouds, this.charms, this.machines, this.applications, this.units, this.relations, this.tasks];
    const everything = (namespaces ?? [undefined]).flatMap((namespace) => [
      follow(this.namespaces, { name: namespace }),
      follow(this.recordSecrets, { namespace, labels: labels.record }),
      ...stores.map((store) => follow(store, { namespace })),
    ]);
    await Promise.all(everything);
  }

  /** What a Namespace says for its whole model. While it is `closing`, the API server lets nothing be created. */
  model(namespace: string): { paused: boolean; closing: boolean; forced: boolean } {
    const object = this.namespaces.get(keyOf({ namespace: '', name: namespace }));
    const closing = isDeleting(object);
    return { paused: isSet(object, 'paused'), closing, forced: closing && isSet(object, 'forceDelete') };
  }

  /** The object is paused, or its whole model is. */
  isPaused(kind: 'clouds' | 'charms' | 'applications' | 'relations' | 'tasks', key: string): boolean {
    return isSet(this[kind].get(key), 'paused') || this.model(splitKey(key).namespace).paused;
  }

  isApplicationLeaving(key: string): boolean {
    const application = this.applications.get(key);
    return isDeleting(application) || this.applicationRecords.standing(key, application) === 'condemned';
  }

  /** Its record is back, but not yet all that the record names. */
  isApplicationRestoring(key: string): boolean {
    return ['restored', 'orphaned'].includes(this.applicationRecords.standing(key, this.applications.get(key)));
  }

  isMachineLeaving(key: string): boolean {
    const machine = this.machines.get(key);
    return isDeleting(machine) || this.machineRecords.standing(key, machine) === 'condemned';
  }
}
