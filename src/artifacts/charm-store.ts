import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Dispatcher } from 'undici';
import { MAX_ARCHIVE_BYTES } from '../charm/archive.js';
import { type CharmDescription, describeCharm } from '../charm/describe.js';
import { CharmError } from '../charm/error.js';
import { normalizeFiles, packFiles } from '../charm/pack.js';
import { download } from './download.js';

export interface CharmContent extends CharmDescription {
  /** Depends on the files alone, so that a new version of billet upgrades no unit. */
  digest: string;
  archiveSha256: string;
  /** It came from outside the cluster. */
  remote: boolean;
}

interface Expected {
  sha256: string;
  remote: boolean;
}

const PARTIAL = 'partial-';

/**
 * Packed charms on the operator's disk, by model and digest. Models share nothing: knowing the digest of another
 * model's private charm must not be enough to get it.
 */
export class CharmStore {
  constructor(
    private readonly folder: string,
    private readonly dispatcher: Dispatcher,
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

  addUrl(model: string, url: string, sha256: string, signal: AbortSignal): Promise<CharmContent> {
    return this.#addArchive(model, download(url, this.dispatcher, signal), {
      sha256: sha256.toLowerCase(),
      remote: true,
    });
  }

  addUpload(model: string, parts: AsyncIterable<Uint8Array>, sha256: string): Promise<CharmContent> {
    return this.#addArchive(model, parts, { sha256, remote: false });
  }

  /** Reads `source` only if the archive is not here already. */
  async #addArchive(model: string, source: AsyncIterable<Uint8Array>, expected: Expected): Promise<CharmContent> {
    const { sha256, remote } = expected;
    const file = this.path(model, sha256);
    if (!existsSync(file)) await this.#store(model, source, expected);
    return { ...(await describeCharm(file)), digest: `sha256:${sha256}`, archiveSha256: sha256, remote };
  }

  /** Must not be called while the model has a charm being added. */
  keepOnly(model: string, wanted: Set<string>): void {
    const folder = join(this.folder, model);
    const names = wanted.size === 0 || !existsSync(folder) ? [''] : readdirSync(folder);
    for (const name of names) if (!wanted.has(name)) rmSync(join(folder, name), { recursive: true, force: true });
  }

  async #store(model: string, source: AsyncIterable<Uint8Array>, expected?: Expected): Promise<string> {
    mkdirSync(join(this.folder, model), { recursive: true });
    const partial = this.path(model, `${PARTIAL}${randomUUID()}`);
    const hash = createHash('sha256');
    async function* measured(): AsyncGenerator<Uint8Array> {
      let bytes = 0;
      for await (const chunk of source) {
        if ((bytes += chunk.length) > MAX_ARCHIVE_BYTES) throw new CharmError('the archive is larger than 1 GiB');
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await pipeline(measured, createWriteStream(partial, { flush: expected !== undefined }));
      const actual = hash.digest('hex');
      if (expected !== undefined && actual !== expected.sha256) {
        const what = expected.remote ? 'the file at the url' : 'the upload';
        throw new CharmError(`${what} has the sha256 ${actual}, not ${expected.sha256}`);
      }
      renameSync(partial, this.path(model, actual));
      return actual;
    } finally {
      rmSync(partial, { force: true });
    }
  }
}
