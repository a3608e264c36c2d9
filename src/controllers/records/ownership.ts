import { FINALIZER } from '../../api/names.js';
import { isDeleting, type KubeObject } from '../../kube/objects.js';
import type { Store } from '../../kube/store.js';
import type { Records } from './records.js';

interface Owned {
  namespace: string;
  ownerUid: string;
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
  await owners.hold(owner, FINALIZER);
  if (records.standing(key, owner) === 'restored') {
    await records.update(key, (record) => ({ ...record, ownerUid: owner.metadata.uid }));
  }
  await records.hold(key);
}
