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
/** One model may take this much of either cap, so that it cannot shut out the others. */
const MODEL_SHARE = 3 / 4;
/** etcd keeps what was deleted until the API server compacts it, which it does every five minutes, one round behind. */
const COMPACTED_AFTER_MS = 10 * 60_000;
const MAX_UNCOMPACTED_BYTES = 2 * MAX_TOTAL_BYTES;

interface Use {
  namespace: string;
  bytes: number;
}

/** The ConfigMaps that hold uploaded charms and resources. They are read and deleted by name, and never listed, watched or kept. */
export class Uploads {
  #deleted: (Use & { at: number })[] = [];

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
      namespace,
      bytes: (size * replies.filter(Boolean).length) / (replies.length || 1),
      at: this.clock.elapsed(),
    });
  }

  /** What `billet deploy` reads before it sends any part. Once an upload has been given room, it keeps it. */
  admit(charm: Charm, everyCharm: Charm[]): Verdict {
    const admitted = waiting('CharmLoading', 'waiting for billet deploy to finish the upload');
    if (charm.status.observedGeneration >= 0 && !isRefused(charm)) return admitted;
    const others = everyCharm.filter((each) => each.metadata.uid !== charm.metadata.uid && !isRefused(each));
    const { namespace } = charm.metadata;
    const uses = [charm, ...others].map(({ metadata, spec }) => ({
      namespace: metadata.namespace,
      bytes: spec?.upload?.size ?? 0,
    }));
    if (!fits(uses, namespace, MAX_TOTAL_BYTES)) {
      const total = MAX_TOTAL_BYTES / 1024 ** 2;
      const limit = `uploaded charms may take ${total} MiB in the whole cluster, and ${total * MODEL_SHARE} MiB in one model, to protect etcd`;
      return stalled(
        'QuotaExceeded',
        `${limit}; remove some, or serve this one over HTTP and apply a Charm with its url`,
      );
    }
    this.#deleted = this.#deleted.filter(({ at }) => this.clock.elapsed() - at < COMPACTED_AFTER_MS);
    if (fits([...uses, ...this.#deleted], namespace, MAX_UNCOMPACTED_BYTES)) return admitted;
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

/** Another model counts for no more than its share, whatever sizes have been written there by hand. */
function fits(uses: Use[], asker: string, cap: number): boolean {
  const byModel = new Map<string, number>();
  for (const { namespace, bytes } of uses) byModel.set(namespace, (byModel.get(namespace) ?? 0) + bytes);
  const share = cap * MODEL_SHARE;
  const total = [...byModel.values()].reduce((sum, bytes) => sum + Math.min(bytes, share), 0);
  return (byModel.get(asker) ?? 0) <= share && total <= cap;
}
