import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { unpackCharm } from '../../charm/unpack.js';
import { saveFile } from '../../platform/save-file.js';
import type { Layout } from '../disk/layout.js';
import { readJson } from '../disk/read-json.js';
import { UnitState } from './state.js';

const DISCARDED = 'discarded-';

export type UnitIdentity = Pick<UnitState, 'name' | 'id'>;

/** The folders of the units on this machine. */
export class UnitFiles {
  constructor(private readonly layout: Layout) {
    mkdirSync(layout.units, { recursive: true });
  }

  /** Of the units whose state has ever been saved. */
  names(): string[] {
    return this.layout.unitNames().filter((name) => {
      const { state, id } = this.layout.unit(name);
      return existsSync(state) || existsSync(id);
    });
  }

  idOf(name: string): string | undefined {
    try {
      return readJson(this.layout.unit(name).id, z.string());
    } catch {
      return undefined;
    }
  }

  load(name: string): UnitState {
    const file = this.layout.unit(name).state;
    const state = readJson(file, UnitState);
    if (state.name !== name || state.id !== (this.idOf(name) ?? state.id)) throw new Error(`${file} is another unit's`);
    return state;
  }

  save(state: UnitState): void {
    const paths = this.layout.unit(state.name);
    mkdirSync(paths.charm, { recursive: true });
    // It holds the config, which often holds passwords.
    saveFile(paths.state, JSON.stringify(state), { mode: 0o600 });
    if (!existsSync(paths.id)) saveFile(paths.id, JSON.stringify(state.id));
  }

  unpack(name: string, archive: string): Promise<void> {
    const { charm, inventory } = this.layout.unit(name);
    return unpackCharm(archive, charm, {
      read: () => (existsSync(inventory) ? readJson(inventory, z.array(z.string())) : []),
      write: (paths) => saveFile(inventory, JSON.stringify(paths)),
    });
  }

  /** The name is free at once; the files go in the background. */
  discard({ name, id }: UnitIdentity): Promise<void> {
    this.#move(name, `${DISCARDED}${id}`);
    return this.emptyTrash();
  }

  /** Frees the name of a unit that nobody asked to tear down, and keeps its files. */
  setAside({ name, id }: UnitIdentity): void {
    this.#move(name, `superseded-${id}`);
  }

  async emptyTrash(): Promise<void> {
    for (const folder of readdirSync(this.layout.units).filter((each) => each.startsWith(DISCARDED))) {
      await rm(join(this.layout.units, folder), { recursive: true, force: true, maxRetries: 3 });
    }
  }

  #move(name: string, to: string): void {
    const { folder } = this.layout.unit(name);
    if (existsSync(folder)) renameSync(folder, join(this.layout.units, `${encodeURIComponent(to)}-${Date.now()}`));
  }
}
