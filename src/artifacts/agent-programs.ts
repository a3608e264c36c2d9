import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { constants, createGzip } from 'node:zlib';
import { jujuArch } from '../platform/architecture.js';
import { LIBATOMIC } from '../protocol/build.js';

const CHUNK_BYTES = 256 * 1024;

export interface AgentProgramsOptions {
  /** The bundled agent. */
  agentFile: string;
  /** Holds `<arch>/node`, and beside it the libatomic that this needs, if any. */
  runtimesFolder?: string | undefined;
}

/** The SHA-256 of each file that runs an agent. */
export interface Runtime {
  node: string;
  libatomic: string | undefined;
}

/** The agent and the runtimes that this operator hands out. A runtime is read only once a machine needs it. */
export class AgentPrograms {
  /** Its SHA-256. */
  readonly agent: string;
  readonly #runtimesFolder: string | undefined;
  readonly #runtimes = new Map<string, Promise<Runtime>>();
  readonly #programs = new Map<string, { open: () => Readable; packed?: Promise<Buffer[]> | undefined }>();

  constructor({ agentFile, runtimesFolder }: AgentProgramsOptions) {
    // Kept, since installing a new billet replaces the file under a running operator.
    const bundle = readFileSync(agentFile);
    this.agent = createHash('sha256').update(bundle).digest('hex');
    this.#programs.set(this.agent, { open: () => Readable.from([bundle]) });
    this.#runtimesFolder = runtimesFolder;
  }

  /** The Node for `arch`, if there is one. */
  async runtime(arch: string): Promise<Runtime | undefined> {
    const file = this.#runtimeFile(arch);
    if (file === undefined) return undefined;
    const runtime = this.#runtimes.getOrInsertComputed(file, () => this.#addRuntime(file));
    runtime.catch(() => this.#runtimes.delete(file));
    return runtime;
  }

  /** A program in gzip, which is made once and kept in memory. */
  async packed(digest: string): Promise<Buffer[] | undefined> {
    const program = this.#programs.get(digest);
    if (!program) return undefined;
    program.packed ??= pack(program.open());
    program.packed.catch(() => (program.packed = undefined));
    return program.packed;
  }

  #runtimeFile(arch: string): string | undefined {
    const given = this.#runtimesFolder && /^\w+$/.test(arch) ? join(this.#runtimesFolder, arch, 'node') : undefined;
    if (given !== undefined && existsSync(given)) return given;
    return process.platform === 'linux' && arch === jujuArch(process.arch) ? process.execPath : undefined;
  }

  async #addRuntime(file: string): Promise<Runtime> {
    const library = file === process.execPath ? ownLibatomic() : [join(dirname(file), LIBATOMIC)].find(existsSync);
    return { node: await this.#add(file), libatomic: library && (await this.#add(library)) };
  }

  async #add(file: string): Promise<string> {
    const open = (): Readable => createReadStream(file, { highWaterMark: 4 * CHUNK_BYTES });
    const hash = createHash('sha256');
    for await (const chunk of open()) hash.update(chunk as Buffer);
    const digest = hash.digest('hex');
    this.#programs.set(digest, { open });
    return digest;
  }
}

/** The one that this process has loaded. */
function ownLibatomic(): string | undefined {
  const mapped = readFileSync('/proc/self/maps', 'utf8').match(/\/.*$/gm);
  return mapped?.find((path) => basename(path).startsWith(LIBATOMIC) && existsSync(path));
}

/** The first machine waits for this, and the best level would take five times as long to save a tenth. */
function pack(source: Readable): Promise<Buffer[]> {
  const gzip = createGzip({ level: constants.Z_BEST_SPEED, chunkSize: CHUNK_BYTES });
  return pipeline(source, gzip, (packed) => Readable.from(packed).toArray() as Promise<Buffer[]>);
}
