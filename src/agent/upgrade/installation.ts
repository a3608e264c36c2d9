import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { saveFile } from '../../platform/save-file.js';
import {
  type Build,
  CRASH_NOISE,
  LIBATOMIC,
  PROGRAMS_PATH,
  type Upgrade,
  type UpgradeFailure,
} from '../../protocol/build.js';
import { saveChecked } from '../disk/save-checked.js';
import type { GatewayClient } from '../gateway-client.js';

const MESSAGE_LENGTH = 1024;

type Note = 'next' | 'trial' | 'current' | 'failed' | 'failed.stderr' | 'upgrade' | 'unreadable';

/**
 * The folder that the agent's own programs are in. Its small files are shared with the script that starts it, in
 * src/gateway/install-script.ts. `upgrade` holds the id of the last upgrade that was tried.
 */
export class Installation {
  readonly build: Build;

  constructor(
    private readonly folder: string,
    private readonly agentFile: string,
  ) {
    const runtime = dirname(process.execPath);
    this.build = {
      agent: createHash('sha256').update(readFileSync(agentFile)).digest('hex'),
      runtime: dirname(runtime) === join(folder, 'runtimes') ? basename(runtime) : undefined,
    };
  }

  get isOnTrial(): boolean {
    return existsSync(this.path('trial'));
  }

  /** The units whose state the last build could not read either. */
  get unreadableBefore(): string[] {
    return this.#read('unreadable')?.split('\n') ?? [];
  }

  get failure(): UpgradeFailure | undefined {
    const [id, message] = [this.#read('upgrade'), this.#read('failed.stderr')];
    return id === undefined || message === undefined ? undefined : { id, message: summarise(message) };
  }

  path(note: Note): string {
    return join(this.folder, note);
  }

  /** This build has heard from the operator, so it is the one to keep. */
  confirm(): void {
    if (this.isOnTrial) renameSync(this.path('trial'), this.path('current'));
    // A first agent that was cut short has nothing to fall back to, and is started again as it is.
    else if (!existsSync(this.path('current')) && this.build.runtime)
      renameSync(this.path('failed'), this.path('current'));
  }

  removeOtherBuilds(): void {
    for (const kind of ['agents', 'runtimes'].map((each) => join(this.folder, each)).filter(existsSync)) {
      const unused = readdirSync(kind)
        .map((name) => join(kind, name))
        .filter((path) => path !== this.agentFile && path !== dirname(process.execPath));
      for (const path of unused) rmSync(path, { recursive: true, force: true });
    }
  }

  async fetch({ build: { agent, runtime }, libatomic }: Upgrade, gateway: GatewayClient): Promise<void> {
    const fetch = async (what: string, sha256: string, file: string): Promise<void> => {
      if (existsSync(file)) return;
      mkdirSync(dirname(file), { recursive: true });
      // An error in either stream reaches whoever reads the second.
      const program = pipeline(await gateway.open(PROGRAMS_PATH + sha256), createGunzip(), () => {});
      await saveChecked(program, { file, sha256, what, mode: 0o755 });
    };
    await fetch('agent', agent, this.agentPath(agent));
    if (!runtime) return;
    await fetch('runtime', runtime, join(this.folder, 'runtimes', runtime, 'node'));
    if (libatomic) await fetch('library', libatomic, join(this.folder, 'runtimes', runtime, LIBATOMIC));
  }

  agentPath(sha256: string): string {
    return join(this.folder, 'agents', `${sha256}.cjs`);
  }

  /** The next start is of this build. */
  queue({ id, build, flags }: Upgrade, unreadable: string[]): void {
    for (const note of ['failed', 'failed.stderr'] as const) rmSync(this.path(note), { force: true });
    saveFile(this.path('upgrade'), id);
    saveFile(this.path('unreadable'), unreadable.join('\n'));
    saveFile(this.path('next'), `${[build.runtime ?? '-', build.agent, ...flags].join(' ')}\n`);
  }

  recordFailure({ id, message }: UpgradeFailure): void {
    for (const note of ['next', 'trial'] as const) rmSync(this.path(note), { force: true });
    saveFile(this.path('upgrade'), id);
    saveFile(this.path('failed.stderr'), message);
  }

  #read(note: Note): string | undefined {
    return existsSync(this.path(note)) ? readFileSync(this.path(note), 'utf8') : undefined;
  }
}

export function summarise(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => !CRASH_NOISE.test(line));
  return lines.join('\n').slice(-MESSAGE_LENGTH) || 'the new agent ended before it had connected';
}
