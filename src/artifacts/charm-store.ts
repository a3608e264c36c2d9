import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Dispatcher } from 'undici';
import { MAX_ARCHIVE_BYTES } from '../charm/archive.js';
import { type CharmDescription, describeCharm } from '../charm/describe.js';
import { CharmError } from '../charm/error.js';
import { normalizeFiles, packFiles } from '../charm/pack.js';
import type { Charmhub } from './charmhub.js';
import { download } from './download.js';

export interface CharmContent extends CharmDescription {
  /** Depends on the files alone, so that a new version of billet upgrades no unit. */
  digest: string;
  archiveSha256: string;
  /** It came from outside the cluster. */
  remote: boolean;
}

/** What a file must turn out to be. */
export interface Expected {
  /** Names it in an error. */
  what: string;
  sha256?: string | undefined;
  sha384?: string | undefined;
  size?: number | undefined;
}

const PARTIAL = 'partial-';

/**
 * Packed charms and file resources on the operator's disk, by model and digest. Models share nothing: knowing the digest of another
 * model's private charm must not be enough to get it.
 */
export class CharmStore {
  constructor(
    private readonly folder: string,
    private readonly dispatcher: Dispatcher,
    readonly charmhub: Charmhub,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  models(): string[] {
    return readdirSync(this.folder);
  }

  path(model: string, sha256: string): string {
    return join(this.folder, model, sha256);
  }

  async addFiles(model: string, files: Record<string, string>): Promise<CharmContent> {
    const entries = normalizeFiles(files);
    const archiveSha256 = await this.#store(model, packFiles(entries) as AsyncIterable<Buffer>);
    const digest = `sha256:${createHash('sha256').update(JSON.stringify(entries)).digest('hex')}`;
    return { ...(await describeCharm(this.path(model, archiveSha256))), digest, archiveSha256, remote: false };
  }

  has(model: string, sha256: string): boolean {
    return existsSync(this.path(model, sha256));
  }

  fetch(model: string, file: Expected & { url: string }, signal: AbortSignal): Promise<string> {
    return this.add(model, download(file.url, this.dispatcher, signal), file);
  }

  /** Reads `source` only if the file is not here already. Gives its SHA-256. */
  async add(model: string, source: AsyncIterable<Uint8Array>, expected: Expected): Promise<string> {
    const sha256 = expected.sha256?.toLowerCase();
    return sha256 !== undefined && this.has(model, sha256)
      ? sha256
      : this.#store(model, source, { ...expected, sha256 });
  }

  async describe(model: string, sha256: string, { remote }: { remote: boolean }): Promise<CharmContent> {
    return {
      ...(await describeCharm(this.path(model, sha256))),
      digest: `sha256:${sha256}`,
      archiveSha256: sha256,
      remote,
    };
  }

  /** Must not be called while the model has a file being added. */
  keepOnly(model: string, wanted: Set<string>): void {
    const folder = join(this.folder, model);
    const names = wanted.size === 0 || !existsSync(folder) ? [''] : readdirSync(folder);
    for (const name of names) if (!wanted.has(name)) rmSync(join(folder, name), { recursive: true, force: true });
  }

  async #store(model: string, source: AsyncIterable<Uint8Array>, expected?: Expected): Promise<string> {
    mkdirSync(join(this.folder, model), { recursive: true });
    const partial = this.path(model, `${PARTIAL}${randomUUID()}`);
    const { what = 'the archive', sha256, sha384, size } = expected ?? {};
    const [hash, longHash] = [createHash('sha256'), sha384 === undefined ? undefined : createHash('sha384')];
    let bytes = 0;
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const chunk of source) {
        if ((bytes += chunk.length) > MAX_ARCHIVE_BYTES) throw new CharmError(`${what} is larger than 1 GiB`);
        hash.update(chunk);
        longHash?.update(chunk);
        yield chunk;
      }
    }
    const check = <T extends string | number>(measure: string, actual: T | undefined, wanted: T | undefined): void => {
      if (wanted !== undefined && actual !== wanted)
        throw new CharmError(`${what} has the ${measure} ${actual}, not ${wanted}`);
    };
    try {
      await pipeline(measured, createWriteStream(partial, { flush: expected !== undefined }));
      const actual = hash.digest('hex');
      check('sha256', actual, sha256);
      check('sha384', longHash?.digest('hex'), sha384);
      check('size', bytes, size);
      renameSync(partial, this.path(model, actual));
      return actual;
    } finally {
      rmSync(partial, { force: true });
    }
  }
}
