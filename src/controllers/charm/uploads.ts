import pMap, { pMapIterable } from 'p-map';
import type { Charm, Upload } from '../../api/charm.js';
import { annotations } from '../../api/names.js';
import { conditionOf } from '../../api/resource.js';
import { partKind, partNames, partRemoval, PARTS_IN_FLIGHT } from '../../api/upload.js';
import type { Client } from '../../kube/client.js';
import type { Clock } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { ignoring } from '../../kube/errors.js';
import { stalled, waiting } from '../verdict.js';

/** A quarter of etcd's default quota. The API server's watch cache holds as much in memory. */
const MAX_TOTAL_BYTES = 512 * 1024 ** 2;
/** etcd keeps what was deleted until the API server compacts it, which it does every five minutes, one round behind. */
const COMPACTED_AFTER_MS = 10 * 60_000;
const MAX_UNCOMPACTED_BYTES = 2 * MAX_TOTAL_BYTES;

/** The ConfigMaps that hold uploaded charms and resources. They are read and deleted by name, and never listed, watched or kept. */
export class Uploads {
  #deleted: { bytes: number; at: number }[] = [];

  constructor(
    private readonly client: Client,
    private readonly clock: Clock,
  ) {}

  read(
    { namespace, name }: { namespace: string; name: string },
    upload: Upload,
    signal: AbortSignal,
  ): AsyncIterable<Buffer> {
    const readPart = async (part: string): Promise<Buffer> => {
      signal.throwIfAborted();
      const stored = await this.client.get(partKind, { namespace, name: part }).catch(ignoring(404));
      if (!stored)
        throw new Error(
          `the ConfigMap ${part}, a part of the upload, is missing; restore it, or upload the file again`,
        );
      return Buffer.from(stored.binaryData.part ?? '', 'base64');
    };
    // Lazily, as a charm that is on the operator's disk needs none of them.
    return {
      [Symbol.asyncIterator]: () =>
        pMapIterable(partNames(name, upload), readPart, { concurrency: PARTS_IN_FLIGHT })[Symbol.asyncIterator](),
    };
  }

  async remove(charm: Charm): Promise<void> {
    const { namespace, name } = charm.metadata;
    if (!charm.spec?.upload) return;
    const { size } = charm.spec.upload;
    const removePart = (part: string): Promise<unknown> =>
      this.client.call(partRemoval(namespace, part)).catch(ignoring(404));
    const replies = await pMap(partNames(name, charm.spec.upload), removePart, { concurrency: PARTS_IN_FLIGHT });
    this.#deleted.push({
      bytes: (size * replies.filter(Boolean).length) / (replies.length || 1),
      at: this.clock.elapsed(),
    });
  }

  /** What `billet deploy` reads before it sends any part. Once an upload has been given room, it keeps it. */
  admit(charm: Charm, everyCharm: Charm[]): Verdict {
    const admitted = waiting('CharmLoading', 'waiting for billet deploy to finish the upload');
    if (charm.status.observedGeneration >= 0 && !isRefused(charm)) return admitted;
    const others = everyCharm.filter((each) => each.metadata.uid !== charm.metadata.uid && !isRefused(each));
    const total = sum([charm, ...others].map(({ spec }) => spec?.upload?.size ?? 0));
    if (total > MAX_TOTAL_BYTES) {
      const limit = `uploaded charms may take ${MAX_TOTAL_BYTES / 1024 ** 2} MiB in the whole cluster, to protect etcd`;
      return stalled(
        'QuotaExceeded',
        `${limit}; remove some, or serve this one over HTTP and apply a Charm with its url`,
      );
    }
    this.#deleted = this.#deleted.filter(({ at }) => this.clock.elapsed() - at < COMPACTED_AFTER_MS);
    if (total + sum(this.#deleted.map(({ bytes }) => bytes)) <= MAX_UNCOMPACTED_BYTES) return admitted;
    return stalled(
      'QuotaExceeded',
      'etcd has yet to free the space of uploads that were just deleted; try again in ten minutes',
    );
  }
}

/** `billet deploy` makes the Application only when every part is there. */
export function isArriving({ metadata, spec, status }: Charm, users: number): boolean {
  return (
    spec?.upload !== undefined &&
    annotations.discard in metadata.annotations &&
    users === 0 &&
    status.digest === undefined
  );
}

export function isRefused(charm: Charm): boolean {
  return conditionOf(charm, 'Ready')?.reason === 'QuotaExceeded';
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}
