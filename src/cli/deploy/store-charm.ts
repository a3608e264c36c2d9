import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import pMap from 'p-map';
import { type Charm, charmKind, holderName, type Upload } from '../../api/charm.js';
import { annotations, FINALIZER, labels } from '../../api/names.js';
import { conditionOf, holds } from '../../api/resource.js';
import { PART_BYTES, partKind, partNames, partRemoval, PARTS_IN_FLIGHT } from '../../api/upload.js';
import type { Manifest } from '../../kube/client.js';
import { ignoring } from '../../kube/errors.js';
import { isDeleting } from '../../kube/objects.js';
import { sameJson } from '../../kube/store.js';
import { causeOf, noOperator, observed, poll } from '../cluster/observe.js';
import type { OpenModel } from '../cluster/open-model.js';
import { find } from '../cluster/read.js';
import { annotate } from '../cluster/write.js';
import { say } from '../terminal/output.js';
import type { Storable } from './charm-source.js';

/** Well within the time for which the operator keeps a Charm that nothing uses. */
const CLAIM_RENEWAL_MS = 60_000;

/** The name tells contents apart, so that a deploy never upgrades another Application. */
export function charmName({ title, spec, digest }: Storable, digits = 8): string {
  if (spec.resource && spec.upload) return holderName(spec.upload);
  return `${objectStem(title, 50) ?? 'charm'}-${digest.slice(0, digits)}`;
}

/** As much of `text` as can begin the name of an object. */
export function objectStem(text: string, maxLength: number): string | undefined {
  const words = text.toLowerCase().match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, maxLength);
}

/** The ConfigMaps of an upload, read one at a time. */
export async function* partManifests(
  name: string,
  upload: Upload,
  archive: string,
  namespace?: string,
): AsyncGenerator<Manifest> {
  for (const [index, part] of partNames(name, upload).entries()) {
    const range = { start: index * PART_BYTES, end: (index + 1) * PART_BYTES - 1, highWaterMark: PART_BYTES };
    const bytes = Buffer.concat(await createReadStream(archive, range).toArray());
    yield {
      metadata: { name: part, namespace, labels: { [labels.upload]: upload.sha256.slice(0, 32) } },
      immutable: true,
      binaryData: { part: bytes.toString('base64') },
    };
  }
}

/**
 * Puts a charm in the model, unless it is there already. The Charm comes first, marked to be discarded until an
 * Application takes it up, so that whenever this process dies the operator can tell what to clear away.
 */
export async function storeCharm(model: OpenModel, prepared: Storable): Promise<Charm> {
  const charm = await claimCharm(model, prepared);
  const {
    spec: { upload, resource },
    file,
  } = prepared;
  // The digest of a charm says that the operator has read every part. That of a resource does not.
  if (!upload || file === undefined || (charm.status.digest !== undefined && !resource)) return charm;
  await awaitRoom(model, charm);
  if (upload.size > 16 * PART_BYTES) say(`Uploading ${Math.round(upload.size / 1024 ** 2)} MiB`);
  await sendParts(model, charm, upload, file);
  return charm;
}

async function claimCharm(model: OpenModel, prepared: Storable, digits = 8): Promise<Charm> {
  const name = charmName(prepared, digits);
  let existing: Charm | undefined;
  if (!(await poll(async () => !isDeleting((existing = await find(model, charmKind, name))))))
    throw noOperator(model, `an earlier Charm ${name} is still being deleted, and nothing was deployed`);
  // Someone has edited it since.
  if (existing && !sameJson(existing.spec, prepared.spec)) {
    if (prepared.spec.resource) throw new Error(`the Charm ${name} is in the way of the resource; delete it`);
    return claimCharm(model, prepared, digits + 1);
  }
  if (existing) {
    const renewed = await renewClaim(model, existing).catch(ignoring(404, 409));
    return renewed && !isDeleting(renewed) ? renewed : claimCharm(model, prepared, digits);
  }
  const metadata = {
    namespace: model.namespace,
    name,
    labels: { [labels.deployed]: 'true' },
    annotations: { [annotations.discard]: randomUUID() },
    finalizers: prepared.spec.upload ? [FINALIZER] : [],
  };
  const created = await model.client.create(charmKind, { metadata, spec: prepared.spec }).catch(ignoring(409));
  return created ?? claimCharm(model, prepared, digits);
}

async function renewClaim(model: OpenModel, charm: Charm): Promise<Charm> {
  if (!(labels.deployed in charm.metadata.labels)) return charm;
  return annotate(model, charmKind, charm, { [annotations.discard]: randomUUID() });
}

/** Only the operator sees the uploads of every model, so it says whether this one fits. */
async function awaitRoom(model: OpenModel, charm: Charm): Promise<void> {
  const onTimeout = (): Error => noOperator(model, 'nothing was uploaded or deployed');
  const judged = await observed(model, charmKind, charm, { onTimeout });
  if (!judged || !holds(judged, 'Stalled')) return;
  // Left in place, it would give the next deploy the same answer, whatever has been freed by then.
  if (conditionOf(judged, 'Stalled')?.reason === 'QuotaExceeded')
    await model.client.delete(charmKind, judged).catch(ignoring(404, 409));
  throw new Error(`cannot upload the ${charm.spec?.resource ? 'resource' : 'charm'}: ${causeOf(judged)}`);
}

async function sendParts(model: OpenModel, charm: Charm, upload: Upload, archive: string): Promise<void> {
  const { client, namespace } = model;
  const { name } = charm.metadata;
  const stillClaimed = async (): Promise<boolean> => {
    const latest = await renewClaim(model, charm).catch(ignoring(404, 409));
    return latest !== undefined && !isDeleting(latest);
  };
  let renewedAt = performance.now();
  const send = async (part: Manifest): Promise<void> => {
    if (performance.now() - renewedAt > CLAIM_RENEWAL_MS) {
      renewedAt = performance.now();
      await stillClaimed();
    }
    // A part that is there is from an upload that was cut short. The operator checks the digest of the whole.
    await client.deposit(partKind, part).catch(ignoring(409));
  };
  await pMap(partManifests(name, upload, archive, namespace), send, { concurrency: PARTS_IN_FLIGHT });
  if (await stillClaimed()) return;
  // With the Charm gone, nothing else knows of the parts that were sent after it.
  for (const part of partNames(name, upload)) await client.call(partRemoval(namespace, part)).catch(ignoring(404));
  throw new Error(`Charm ${name} was deleted during the upload; deploy again`);
}
