import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** Where the agent keeps things. Charms rely on Juju's `agents/unit-<app>-<n>/charm`, so that part is fixed. */
export class Layout {
  readonly bootConfig: string;
  readonly key: string;
  readonly journal: string;
  readonly history: string;
  readonly archives: string;
  readonly units: string;
  readonly tools: string;
  readonly tasks: string;
  readonly simulatedBoot: string;
  /** FIFOs and other files that last no longer than the agent's process. */
  readonly run: string;

  constructor(readonly root: string) {
    this.bootConfig = join(root, 'boot.json');
    this.key = join(root, 'agent.key');
    this.journal = join(root, 'journal.jsonl');
    this.history = join(root, 'history.jsonl');
    this.archives = join(root, 'archives');
    this.units = join(root, 'agents');
    this.tools = join(root, 'tools', 'billet');
    this.tasks = join(root, 'tasks');
    this.simulatedBoot = join(root, 'simulated-boot');
    this.run = join(root, 'run');
  }

  unitNames(): string[] {
    return readdirSync(this.units).flatMap((folder) => /^unit-(.+)-(\d+)$/.exec(folder)?.slice(1).join('/') ?? []);
  }

  unit(name: string): UnitLayout {
    const folder = join(this.units, `unit-${name.replace('/', '-')}`);
    return {
      folder,
      charm: join(folder, 'charm'),
      state: join(folder, 'state.json'),
      id: join(folder, 'id'),
      inventory: join(folder, 'charm-files.json'),
      bags: join(folder, 'relations'),
      resources: join(folder, 'resources'),
      storage: join(folder, 'storage'),
    };
  }
}

export interface UnitLayout {
  folder: string;
  charm: string;
  state: string;
  /** Tells whose folder it is, and that it may have run, when `state` cannot. */
  id: string;
  inventory: string;
  bags: string;
  resources: string;
  storage: string;
}
