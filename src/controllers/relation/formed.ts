import { jujuName, type Unit, unitNameOf } from '../../api/unit.js';
import { keyOf, splitKey } from '../../kube/objects.js';
import type { ApplicationRecord, RelationEndRecord, RelationRecord } from '../records/schemas.js';
import { applicationKeyOf, type Resources } from '../resources.js';

/** A relation that has formed, as one of its applications sees it. In a peer relation both ends are the same. */
export interface Formed extends Pick<RelationRecord, 'id' | 'scope' | 'dying'> {
  namespace: string;
  own: RelationEndRecord;
  far: RelationEndRecord;
}

/** By id, and only those of the Application's present incarnation. Nothing is known while a record is missing. */
export function relationsOf(resources: Resources, applicationKey: string): Formed[] | undefined {
  const record = resources.applicationRecords.get(applicationKey);
  if (!record || missingRelationRecords(resources, applicationKey, record).length > 0) return undefined;
  const { namespace, name: application } = splitKey(applicationKey);
  const { incarnation } = record;
  const peers = Object.entries(record.peers).map(([endpoint, { id }]): Formed => {
    const own = { application, incarnation, endpoint, role: 'peer' as const, subordinate: false };
    return { id, namespace, scope: 'global', dying: false, own, far: own };
  });
  const others = resources.relationRecordsOf.get(applicationKey).flatMap((secret): Formed[] => {
    const relation = resources.relationRecords.read(secret);
    const own = relation?.ends.find((end) => end.application === application && end.incarnation === incarnation);
    const far = relation?.ends.find((end) => end !== own);
    return relation && own && far
      ? [{ id: relation.id, scope: relation.scope, dying: relation.dying, namespace, own, far }]
      : [];
  });
  return [...peers, ...others].sort((a, b) => a.id - b.id);
}

/** The names of the Relations whose record names the Application. */
export function formedWith({ relationRecordsOf, relationRecords }: Resources, applicationKey: string): string[] {
  return relationRecordsOf
    .get(applicationKey)
    .map((secret) => splitKey(relationRecords.ownerKey(secret) ?? '').name)
    .sort();
}

/** The Secrets that a restore has yet to bring back, before the Application's relations and their far ends are known. */
export function missingRelationRecords(
  resources: Resources,
  applicationKey: string,
  record: ApplicationRecord,
): string[] {
  const { applications, applicationRecords, relationRecords } = resources;
  const standing = applicationRecords.standing(applicationKey, applications.get(applicationKey));
  if (standing === 'owned' || resources.isApplicationLeaving(applicationKey)) return [];
  const { namespace } = record;
  return record.relations.flatMap((name) => {
    const relation = relationRecords.get(keyOf({ namespace, name }));
    if (!relation) return `billet-relation-${name}`;
    const ends = relation.dying ? [] : relation.ends.map(({ application }) => application);
    return ends.flatMap((end) =>
      applicationRecords.secret(keyOf({ namespace, name: end })) ? [] : `billet-application-${end}`,
    );
  });
}

export function relationsOfUnit(resources: Resources, unit: Unit): Formed[] | undefined {
  return relationsOf(resources, applicationKeyOf(unit))?.filter((relation) => takesPart(unit, relation));
}

/** A subordinate may serve several applications, and each of its units takes part only with its own principal's. */
export function takesPart(unit: Unit, { scope, own, far }: Pick<Formed, 'scope' | 'own' | 'far'>): boolean {
  if (unit.spec?.incarnation !== own.incarnation) return false;
  const principal = principalOf(unit);
  return scope === 'global' || !principal || far.subordinate || principal.startsWith(`${far.application}/`);
}

/** Such as `web/0`. */
export function principalOf({ spec }: Unit): string | undefined {
  return spec?.principalRef && unitNameOf(spec.principalRef.name);
}

/** Units see each other in a container-scoped relation only if this is the same for both. */
export function containerOf(unit: Unit, { scope }: Pick<Formed, 'scope'>): string {
  return scope === 'container' ? (principalOf(unit) ?? jujuName(unit)) : '';
}
