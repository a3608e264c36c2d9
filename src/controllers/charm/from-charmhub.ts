import type { Charm, CharmhubSource } from '../../api/charm.js';
import type { CharmContent, CharmStore } from '../../artifacts/charm-store.js';
import type { Published } from '../../artifacts/charmhub.js';
import { CharmError } from '../../charm/error.js';
import type { Client } from '../../kube/client.js';
import { fingerprint } from '../fingerprint.js';
import { type Pin, pinOf } from './pins.js';

/** Asks Charmhub only for what is neither pinned nor on the operator's disk. */
export async function loadFromCharmhub(
  { store, client }: { store: CharmStore; client: Client },
  charm: Charm,
  source: CharmhubSource,
  signal: AbortSignal,
): Promise<CharmContent & { pin: Pin }> {
  const { namespace } = charm.metadata;
  let published: Published | undefined;
  const pin = await pinOf(client, charm, source, async () => {
    published = await store.charmhub.resolve(source, signal);
    return toPin(source, published);
  });
  const what = `revision ${pin.revision} of ${pin.name}`;
  if (!store.has(namespace, pin.sha256)) {
    const { download } = published ?? (await store.charmhub.revision(pin.name, pin.revision, {}, signal));
    await store.fetch(namespace, { ...download, what, sha256: pin.sha256 }, signal);
  }
  const content = await store.describe(namespace, pin.sha256, { remote: true });
  // New resources are new content: the Charm must not be Ready until its Applications have noticed them.
  const revisions = Object.entries(pin.resources).map(([name, { revision }]) => `${name}=${revision}`);
  const digest =
    revisions.length > 0 ? `${content.digest}+${fingerprint(revisions.sort()).slice(0, 8)}` : content.digest;
  return { ...content, digest, pin };
}

function toPin(
  { name, resources: chosen }: CharmhubSource,
  { isBundle, revision, download: { sha256 }, base, resources }: Published,
): Omit<Pin, 'format' | 'asked'> {
  if (isBundle) throw new CharmError(`${name} is a bundle, not a charm; use billet deploy ${name}`);
  if (sha256 === undefined) throw new CharmError(`Charmhub gives no SHA-256 for revision ${revision} of ${name}`);
  const revisions = chosen
    ? Object.entries(chosen)
    : [...resources].map(([key, each]) => [key, each.revision] as const);
  const pinned = revisions.map(([key, revision]): [string, Pin['resources'][string]] => {
    const released = resources.get(key);
    return [key, { revision, sha256: released?.revision === revision ? released.download.sha256 : undefined }];
  });
  return { name, revision, sha256, base, resources: Object.fromEntries(pinned) };
}
