import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { saveFile } from '../../platform/save-file.js';
import { Bag } from '../../protocol/data.js';
import { readJson } from '../disk/read-json.js';

/**
 * The last bag that a unit was told of each remote unit and application, a file each. They are read when the board
 * lacks one: after that unit has departed, or while the operator is away.
 */
export class ToldBags {
  constructor(private readonly folder: string) {}

  write(relation: number, owner: string, bag: Bag): void {
    mkdirSync(join(this.folder, String(relation)), { recursive: true, mode: 0o700 });
    // Only a copy, and not worth a wait for the disk in every hook.
    saveFile(this.#file(relation, owner), JSON.stringify(bag), { mode: 0o600, flush: false });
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
