import { annotations, FINALIZER } from '../../api/names.js';
import { isDeleting, keyOf, type KubeObject } from '../../kube/objects.js';
import type { Store } from '../../kube/store.js';
import type { Records } from './records.js';

interface Owned {
  namespace: string;
  ownerUid: string;
  handledRetry?: string | undefined;
}

/** It was claimed under another UID, so a record for it may yet be restored. */
export function wasRestored({ metadata }: KubeObject): boolean {
  const [prefix, mark] = [`${keyOf(metadata)}/`, metadata.annotations[annotations.claimed]];
  return mark !== undefined && mark.startsWith(prefix) && mark !== prefix + metadata.uid;
}

/** Secures the finalizer of an object that is to have a record. The mark shares that write. */
export function holdOwner<T extends KubeObject>(owners: Store<T>, owner: T): Promise<T> {
  const mark = { [annotations.claimed]: `${keyOf(owner.metadata)}/${owner.metadata.uid}` };
  return owners.hold(owner, FINALIZER, wasRestored(owner) ? undefined : mark);
}

interface Retriable extends KubeObject {
  status: { observedGeneration: number; handledRetry?: string | undefined };
}

/** With no record, the value that is there at the first status is an old one, as in a copy. Only a later one asks. */
export function handledRetryOf(
  { metadata, status }: Retriable,
  record: Pick<Owned, 'handledRetry'> | undefined,
): string | undefined {
  if (record) return record.handledRetry;
  return status.observedGeneration < 0 ? metadata.annotations[annotations.retry] : status.handledRetry;
}

export function hasNewRetry(owner: Retriable, record?: Pick<Owned, 'handledRetry'>): boolean {
  const retry = owner.metadata.annotations[annotations.retry];
  return retry !== undefined && retry !== handledRetryOf(owner, record);
}

/** Adding a finalizer races with DELETE, so an object can vanish with its record still there. That is an order too. */
export async function condemnIfDeleted<R extends Owned, Seen extends { uid: string }>(
  key: string,
  records: Records<R>,
  witnessed: Map<string, Seen>,
  note: (record: R, seen: Seen) => R = (record) => record,
): Promise<void> {
  const seen = witnessed.get(key);
  if (seen && seen.uid === records.get(key)?.ownerUid) {
    await records.update(key, (record) => note(record, seen));
    await records.condemn(key);
  }
  if (witnessed.get(key) === seen) witnessed.delete(key);
}

/** Secures an object's finalizer, and ties a restored record to it. For kinds whose restore has nothing to wait for. */
export async function adoptRecord<T extends KubeObject, R extends Owned>(
  key: string,
  owners: Store<T>,
  records: Records<R>,
  witnessed: Map<string, { uid: string }>,
): Promise<void> {
  await condemnIfDeleted(key, records, witnessed);
  const owner = owners.get(key);
  if (!owner || isDeleting(owner)) return;
  await holdOwner(owners, owner);
  if (records.standing(key, owner) === 'restored') {
    await records.update(key, (record) => ({ ...record, ownerUid: owner.metadata.uid }));
  }
  await records.hold(key);
}
