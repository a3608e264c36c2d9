import type { Charm } from '../../api/charm.js';
import type { CharmContent, CharmStore } from '../../artifacts/charm-store.js';
import { CharmError } from '../../charm/error.js';
import type { Client } from '../../kube/client.js';
import { backoff, type Clock } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { messageOf } from '../../kube/errors.js';
import { keyOf } from '../../kube/objects.js';
import { stalled, unsupported, waiting } from '../verdict.js';
import { Uploads } from './uploads.js';

const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;

export type Loaded = { content: CharmContent; problem?: undefined } | { content?: undefined; problem: Verdict };

interface Entry {
  version: string;
  result: Loaded;
  loading: AbortController | undefined;
  failures: number;
  retryAt: number;
}

/** What this operator has itself seen of a Charm's use. */
export interface Usage {
  uid: string;
  wasUsed: boolean;
  /** The value of `billet.dev/discard`, and since when it has been that. */
  mark: string | undefined;
  markedAt: number;
}

const LOADING: Loaded = { problem: waiting('CharmLoading', 'loading the charm') };

/** The content of each Charm. Loading runs in the background, so that a slow server holds up nothing else. */
export class CharmLibrary {
  /** By Charm, for those that `billet deploy` made. */
  readonly usage = new Map<string, Usage>();
  readonly uploads: Uploads;
  readonly #entries = new Map<string, Entry>();

  constructor(
    readonly store: CharmStore,
    client: Client,
    private readonly clock: Clock,
    stop: AbortSignal,
    private readonly onLoaded: (key: string) => void,
  ) {
    this.uploads = new Uploads(client, clock);
    stop.addEventListener('abort', () => this.#entries.forEach(({ loading }) => loading?.abort()));
  }

  /** Never the content of an earlier generation. */
  get(charm: Charm): Loaded {
    const entry = this.#entries.get(keyOf(charm.metadata));
    return entry?.version === versionOf(charm) ? entry.result : LOADING;
  }

  /** Starts loading if that is due. Returns how long until a failed download may be tried again. */
  load(charm: Charm): number | undefined {
    const key = keyOf(charm.metadata);
    let entry = this.#entries.get(key);
    if (entry?.version !== versionOf(charm)) {
      this.forget(key);
      entry = { version: versionOf(charm), result: LOADING, loading: undefined, failures: 0, retryAt: 0 };
      this.#entries.set(key, entry);
    }
    if (entry.loading || entry.retryAt === Infinity) return undefined;
    if (entry.retryAt > this.clock.elapsed()) return entry.retryAt - this.clock.elapsed();
    void this.#fill(charm, entry);
    return undefined;
  }

  forget(key: string): void {
    this.#entries.get(key)?.loading?.abort();
    this.#entries.delete(key);
  }

  /** Drops the archives of a model that none of its `charms` has. */
  tidy(model: string, charms: Charm[]): void {
    const entries = charms.map((charm) => this.#entries.get(keyOf(charm.metadata)));
    if (entries.some((entry) => !entry || entry.loading)) return;
    this.store.keepOnly(model, new Set(entries.flatMap((entry) => entry?.result.content?.archiveSha256 ?? [])));
  }

  async #fill(charm: Charm, entry: Entry): Promise<void> {
    const { signal } = (entry.loading = new AbortController());
    entry.result = await this.#read(charm, signal).catch((error: unknown): Loaded => {
      const message = messageOf(error);
      return {
        problem: error instanceof CharmError ? stalled('CharmInvalid', message) : waiting('CharmFetchFailed', message),
      };
    });
    const mayPass = entry.result.problem?.state === 'Reconciling';
    entry.retryAt = mayPass ? this.clock.elapsed() + backoff(++entry.failures, FIRST_RETRY_MS, MAX_RETRY_MS) : Infinity;
    entry.loading = undefined;
    if (!signal.aborted) this.onLoaded(keyOf(charm.metadata));
  }

  async #read(charm: Charm, signal: AbortSignal): Promise<Loaded> {
    const { spec, invalid } = charm;
    const { namespace } = charm.metadata;
    if (!spec) return { problem: stalled('InvalidSpec', invalid) };
    if (spec.files) return { content: await this.store.addFiles(namespace, spec.files) };
    if (spec.upload)
      return {
        content: await this.store.addUpload(
          namespace,
          this.uploads.read(charm, spec.upload, signal),
          spec.upload.sha256,
        ),
      };
    if (spec.url && spec.sha256) return { content: await this.store.addUrl(namespace, spec.url, spec.sha256, signal) };
    return { problem: unsupported('Charmhub as a source') };
  }
}

function versionOf({ metadata }: Charm): string {
  return `${metadata.uid} ${metadata.generation}`;
}
