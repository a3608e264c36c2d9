import { ranOn } from '../../api/unit.js';
import type { Metadata } from '../../charm/metadata.js';
import { splitKey } from '../../kube/objects.js';
import type { ApplicationRecord } from '../records/schemas.js';
import type { World } from '../world.js';

/** A peer relation exists from deployment, and for as long as the charm declares it. */
export async function settlePeers(
  { resources, modelIds }: World,
  key: string,
  { endpoints, subordinate }: Metadata,
  charmDigest: string,
): Promise<void> {
  const { namespace, name: application } = splitKey(key);
  const known = resources.applicationRecords.get(key)?.peers ?? {};
  // Until every unit has the new charm, the old one may be put back, and must find its data.
  const isRolling = resources.unitsOfApplication
    .get(key)
    .some((unit) => ranOn(unit) !== undefined && unit.status.charmDigest !== charmDigest);
  const peers: ApplicationRecord['peers'] = isRolling ? { ...known } : {};
  for (const { name, interface: spoken } of endpoints.filter(({ role }) => role === 'peer')) {
    const id = Object.hasOwn(known, name) ? known[name]?.id : undefined;
    peers[name] = { id: id ?? (await modelIds.nextRelationId(namespace, [application])), interface: spoken };
  }
  await resources.applicationRecords.update(key, (record) => ({ ...record, peers, subordinate }));
}
