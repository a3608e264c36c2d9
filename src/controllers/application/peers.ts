import type { Metadata } from '../../charm/metadata.js';
import { splitKey } from '../../kube/objects.js';
import type { ApplicationRecord } from '../records/schemas.js';
import type { World } from '../world.js';

/** A peer relation exists from deployment, and for as long as the charm declares it. */
export async function settlePeers(
  { resources, modelIds }: World,
  key: string,
  { endpoints, subordinate }: Metadata,
): Promise<void> {
  const known = resources.applicationRecords.get(key)?.peers ?? {};
  const peers: ApplicationRecord['peers'] = {};
  for (const { name, interface: spoken } of endpoints.filter(({ role }) => role === 'peer')) {
    const id = Object.hasOwn(known, name) ? known[name]?.id : undefined;
    peers[name] = { id: id ?? (await modelIds.nextRelationId(splitKey(key).namespace)), interface: spoken };
  }
  await resources.applicationRecords.update(key, (record) => ({ ...record, peers, subordinate }));
}
