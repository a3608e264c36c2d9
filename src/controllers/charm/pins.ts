import * as z from 'zod';
import type { Charm, CharmhubSource, CharmStatus } from '../../api/charm.js';
import { labels } from '../../api/names.js';
import { decodeRecord, encodeRecord, RECORD_TYPE, requireRecord } from '../../api/record.js';
import type { Client } from '../../kube/client.js';
import { ignoring } from '../../kube/errors.js';
import { isDeleting, keyOf, secretKind, splitKey } from '../../kube/objects.js';
import { fingerprint } from '../fingerprint.js';
import type { World } from '../world.js';

/** A copy of the pin, for a Charm that is restored before its record. */
const PIN_ANNOTATION = 'billet.dev/pin';

const Sha256 = z.string().regex(/^[0-9a-f]{64}$/);

/** What a `spec.charmhub` came to when it was first resolved. */
const Pin = z.object({
  format: z.literal(1),
  /** The fingerprint of that spec. Any edit to it asks for a new pin, and nothing else does. */
  asked: z.string(),
  name: z.string(),
  revision: z.int(),
  sha256: Sha256,
  base: z.string().optional(),
  resources: z.record(z.string(), z.object({ revision: z.int(), sha256: Sha256.optional() })),
});
export type Pin = z.infer<typeof Pin>;

/** The pin of `source`, made by `resolve` if there is none. It is stored before anything can run on it. */
export async function pinOf(
  client: Client,
  charm: Charm,
  source: CharmhubSource,
  resolve: () => Promise<Omit<Pin, 'format' | 'asked'>>,
): Promise<Pin> {
  const address = addressOf(charm.metadata);
  const record = await client.get(secretKind, address).catch(ignoring(404));
  if (record) requireRecord(record);
  const asked = fingerprint(source);
  const stored = readPin(() => decodeRecord(record, Pin), asked);
  if (stored) return stored;

  const copy = readPin(() => Pin.parse(JSON.parse(charm.metadata.annotations[PIN_ANNOTATION] ?? '')), asked);
  const pin = copy ?? Pin.parse({ format: 1, asked, ...(await resolve()) });
  const data = encodeRecord(pin);
  const metadata = { ...address, labels: { [labels.record]: 'charm' } };
  await (record
    ? client.patch(secretKind, address, { metadata: { resourceVersion: record.metadata.resourceVersion }, data })
    : client.create(secretKind, { metadata, type: RECORD_TYPE, data }));
  return pin;
}

export function summaryOf({ revision, base, resources }: Pin): CharmStatus['charmhub'] {
  const revisions = Object.entries(resources).map(([name, each]): [string, number] => [name, each.revision]);
  return { revision, base, resources: Object.fromEntries(revisions) };
}

export async function annotatePin({ resources, charms }: World, key: string): Promise<void> {
  const charm = resources.charms.get(key);
  const pin = charm && charms.get(charm).content?.pin;
  const text = JSON.stringify(pin);
  if (charm && pin && !isDeleting(charm) && charm.metadata.annotations[PIN_ANNOTATION] !== text)
    await resources.charms.patch(charm, { metadata: { annotations: { [PIN_ANNOTATION]: text } } });
}

/** For a Charm that has gone. While an Application names it, it may be on its way back, as in `kubectl replace --force`. */
export async function dropPin({ resources }: World, key: string): Promise<void> {
  const record = resources.recordSecrets.get(keyOf(addressOf(splitKey(key))));
  if (record && resources.applicationsOfCharm.count(key) === 0) await resources.recordSecrets.delete(record);
}

function readPin(read: () => Pin, asked: string): Pin | undefined {
  try {
    const pin = read();
    return pin.asked === asked ? pin : undefined;
  } catch {
    return undefined;
  }
}

function addressOf({ namespace, name }: { namespace: string; name: string }): { namespace: string; name: string } {
  return { namespace, name: `billet-charm-${name.length > 240 ? fingerprint(name) : name}` };
}
