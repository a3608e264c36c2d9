import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { unescape } from 'node:querystring';
import * as z from 'zod';
import { saveFile } from '../../platform/save-file.js';
import { TaskResult } from '../../protocol/requests.js';
import { readJson } from '../disk/read-json.js';

/** A task that has left the goal is remembered this long, in case an old copy of it comes back. */
const MEMORY_MS = 30 * 24 * 3_600_000;

/** With `contextId` it is running, and with `result` it has ended. With neither, its result has been handed over. */
const TaskRecord = z.object({
  id: z.string(),
  time: z.number(),
  contextId: z.string().optional(),
  result: TaskResult.optional(),
});
export type TaskRecord = z.infer<typeof TaskRecord>;

/** The tasks that have begun on this machine, a file each. */
export class TaskRecords {
  readonly #open = new Map<string, TaskRecord>();
  /** The oldest first. */
  readonly #handedOver = new Map<string, TaskRecord>();

  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const records = readdirSync(folder)
      .filter((file) => file.endsWith('.json'))
      .map((file) => this.#read(file));
    for (const record of records.sort((a, b) => a.time - b.time)) this.#keep(record);
    this.#forgetOld();
  }

  get(id: string): TaskRecord | undefined {
    return this.#open.get(id) ?? this.#handedOver.get(id);
  }

  /** Those that are running, or have a result to hand over. */
  open(): TaskRecord[] {
    return [...this.#open.values()];
  }

  /** It throws if the disk refuses, and then the record is in memory only. */
  put(fields: Omit<TaskRecord, 'time'>): void {
    const record = { ...fields, time: Date.now() };
    this.#keep(record);
    saveFile(this.#fileOf(record), JSON.stringify(record), { mode: 0o600 });
    this.#forgetOld();
  }

  /** A damaged file still shows that its task has begun, which is all that keeps it from running twice. */
  #read(file: string): TaskRecord {
    try {
      return readJson(join(this.folder, file), TaskRecord);
    } catch {
      return { id: unescape(basename(file, '.json')), time: Date.now() };
    }
  }

  #keep(record: TaskRecord): void {
    for (const records of [this.#open, this.#handedOver]) records.delete(record.id);
    (record.contextId || record.result ? this.#open : this.#handedOver).set(record.id, record);
  }

  #forgetOld(): void {
    for (const record of this.#handedOver.values()) {
      if (Date.now() - record.time < MEMORY_MS) return;
      this.#handedOver.delete(record.id);
      rmSync(this.#fileOf(record), { force: true });
    }
  }

  #fileOf({ id }: TaskRecord): string {
    return join(this.folder, `${encodeURIComponent(id)}.json`);
  }
}
