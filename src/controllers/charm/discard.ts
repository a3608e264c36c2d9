import type { Application } from '../../api/application.js';
import type { Charm } from '../../api/charm.js';
import { annotations, labels } from '../../api/names.js';
import { DISCARD_NOW } from '../../api/upload.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import type { World } from '../world.js';
import type { Usage } from './library.js';

/** Time for an upload to go on, or for `kubectl replace --force` to bring an Application back. */
export const GRACE_MS = 10 * 60_000;

/**
 * Deletes a Charm that `billet deploy` made, once nothing uses it. Having no Application is not enough, since in a
 * restore the Charm may come first. It must be marked: by `deploy` until its Application exists, or here, on seeing its
 * last one leave. Returns how long until the grace period ends.
 */
export async function discardIfUnused(world: World, charm: Charm, users: Application[]): Promise<number | undefined> {
  const { resources, clock } = world;
  const { metadata } = charm;
  if (!(labels.deployed in metadata.labels) || isDeleting(charm)) return undefined;
  const setMark = (value: string | null): Promise<undefined> =>
    resources.charms
      .patch(charm, { metadata: { annotations: { [annotations.discard]: value } } })
      .then(() => undefined);
  const usage = noteUsage(world, charm);
  usage.wasUsed ||= users.length > 0;

  if (users.some((user) => !isDeleting(user))) return usage.mark === undefined ? undefined : setMark(null);
  if (usage.mark === undefined) return usage.wasUsed ? setMark('unused') : undefined;
  if (users.length > 0) return undefined;
  // Whoever takes the mark off now means to keep the Charm.
  usage.wasUsed = false;
  if (resources.isPaused('charms', keyOf(metadata))) return undefined;
  const leftMs = usage.mark === DISCARD_NOW ? 0 : usage.markedAt + GRACE_MS - clock.elapsed();
  if (leftMs > 0) return leftMs;
  await resources.charms.delete(charm);
  return undefined;
}

/** The grace period runs on the operator's own clock, from when it saw the mark change. */
function noteUsage({ charms, clock }: World, { metadata }: Charm): Usage {
  const known = charms.usage.get(keyOf(metadata));
  const mark = metadata.annotations[annotations.discard];
  if (known?.uid === metadata.uid && known.mark === mark) return known;
  const usage = {
    uid: metadata.uid,
    wasUsed: known?.uid === metadata.uid && known.wasUsed,
    mark,
    markedAt: clock.elapsed(),
  };
  charms.usage.set(keyOf(metadata), usage);
  return usage;
}
