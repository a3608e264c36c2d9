import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { saveFile } from '../../platform/save-file.js';
import { Bag } from '../../protocol/data.js';
import { readJson } from '../disk/read-json.js';

/** In each relation. One among peers never ends, and units come and go. */
export const MAX_DEPARTED_BAGS = 100;

/**
 * The last bag that a unit knows of each remote unit and application, a file each. They are read when the board
 * lacks one: after that unit has departed, or while the operator is away.
 */
export class ToldBags {
  readonly #written = new WeakSet<Bag>();

  constructor(private readonly folder: string) {}

  write(relation: number, owner: string, bag: Bag): void {
    if (this.#written.has(bag)) return;
    try {
      mkdirSync(join(this.folder, String(relation)), { recursive: true, mode: 0o700 });
      // Only a copy, and not worth a wait for the disk in every hook.
      saveFile(this.#file(relation, owner), JSON.stringify(bag), { mode: 0o600, flush: false });
      this.#written.add(bag);
    } catch {
      // Nor worth failing a read for. A full disk shows when the unit's state is saved.
    }
  }

  /** Writes it only for an owner that the unit has heard of. */
  update(relation: number, owner: string, bag: Bag): void {
    if (existsSync(this.#file(relation, owner))) this.write(relation, owner, bag);
  }

  /** Notes that `unit` departs, and removes the bags of those that departed longest ago. */
  retire(relation: number, unit: string, present: string[], now: number): void {
    const [folder, file] = [join(this.folder, String(relation)), this.#file(relation, unit)];
    if (!existsSync(file)) return;
    utimesSync(file, new Date(now), new Date(now));
    const needed = new Set([unit, ...present].map((owner) => this.#file(relation, owner)));
    const earlier = readdirSync(folder)
      .map((name) => join(folder, name))
      .flatMap((path) => (needed.has(path) ? [] : { path, time: statSync(path).mtimeMs }));
    for (const { path } of earlier.sort((a, b) => b.time - a.time).slice(MAX_DEPARTED_BAGS - 1)) rmSync(path);
  }

  read(relation: number, owner: string): Bag | undefined {
    try {
      return readJson(this.#file(relation, owner), Bag);
    } catch {
      return undefined; // Never told, or lost in a power cut.
    }
  }

  forget(relation: string): void {
    rmSync(join(this.folder, relation), { recursive: true, force: true });
  }

  #file(relation: number, owner: string): string {
    return join(this.folder, String(relation), `${encodeURIComponent(owner)}.json`);
  }
}
