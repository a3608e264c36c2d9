import { randomUUID } from 'node:crypto';
import { keyOf } from '../../kube/objects.js';
import type { Resources } from '../resources.js';
import type { Records } from './records.js';
import type { MachineRecord, ModelRecord } from './schemas.js';

export type MachineIdentity = Pick<MachineRecord, 'machineId' | 'modelUuid'>;

interface Batch {
  size: number;
  first: Promise<{ id: number; modelUuid: string }>;
}

function recordKey(namespace: string): string {
  return keyOf({ namespace, name: 'state' });
}

/** Hands out each model's Juju machine ids and relation ids. Machines that arrive during a write share the next one. */
export class ModelIds {
  readonly #open = new Map<string, Batch>();

  readonly #models: Records<ModelRecord>;

  constructor(private readonly resources: Resources) {
    this.#models = resources.modelRecords;
  }

  async nextMachine(namespace: string): Promise<MachineIdentity> {
    const batch = this.#open.get(namespace) ?? this.#openBatch(namespace);
    const offset = batch.size++;
    const { id, modelUuid } = await batch.first;
    return { machineId: String(id + offset), modelUuid };
  }

  async nextRelationId(namespace: string, applications: string[]): Promise<number> {
    const { applicationRecords } = this.resources;
    const floors = applications.map((name) => applicationRecords.get(keyOf({ namespace, name }))?.leastNumber ?? 0);
    let id = 0;
    await this.#models.write(recordKey(namespace), (stored) => {
      const record = stored ?? this.#rebuild(namespace);
      id = Math.max(record.nextRelationId, ...floors);
      return { ...record, nextRelationId: id + 1 };
    });
    return id;
  }

  modelUuid(namespace: string): string | undefined {
    return this.#models.get(recordKey(namespace))?.uuid;
  }

  /** For a client that asks before the model's first machine. */
  async ensureModelUuid(namespace: string): Promise<string> {
    let uuid = '';
    await this.#models.write(recordKey(namespace), (stored) => {
      const record = stored ?? this.#rebuild(namespace);
      uuid = record.uuid;
      return record;
    });
    return uuid;
  }

  #openBatch(namespace: string): Batch {
    const reserve = async (): Promise<{ id: number; modelUuid: string }> => {
      let first = { id: 0, modelUuid: '' };
      await this.#models.write(recordKey(namespace), (stored) => {
        this.#open.delete(namespace);
        const record = stored ?? this.#rebuild(namespace);
        first = { id: record.nextMachineId, modelUuid: record.uuid };
        return { ...record, nextMachineId: record.nextMachineId + batch.size };
      });
      return first;
    };
    const batch: Batch = { size: 0, first: Promise.resolve().then(reserve) };
    this.#open.set(namespace, batch);
    return batch;
  }

  /** For a new model, or one whose record someone has deleted. */
  #rebuild(namespace: string): ModelRecord {
    const { recordsIn, machineRecords, relationRecords, applicationRecords } = this.resources;
    const secrets = recordsIn.get(namespace);
    const machines = secrets.flatMap((each) => machineRecords.read(each) ?? []);
    const relations = secrets.flatMap(
      (each) => relationRecords.read(each) ?? Object.values(applicationRecords.read(each)?.peers ?? {}),
    );
    const after = (ids: number[]): number => ids.reduce((next, id) => Math.max(next, id + 1), 0);
    return {
      format: 1,
      namespace,
      uuid: machines[0]?.modelUuid ?? randomUUID(),
      nextMachineId: after(machines.map(({ machineId }) => parseInt(machineId))),
      nextRelationId: after(relations.map(({ id }) => id)),
    };
  }
}
