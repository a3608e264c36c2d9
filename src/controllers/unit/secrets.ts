import { applicationOf, jujuName, type Unit } from '../../api/unit.js';
import { keyOf, type Secret } from '../../kube/objects.js';
import { unitId } from '../../model/goal.js';
import { type Commit, latestRevision, type OwnedSecret } from '../../protocol/data.js';
import type { UnitGoal } from '../../protocol/goal.js';
import type { Reply } from '../../protocol/requests.js';
import { readUserSecret } from '../application/user-secrets.js';
import { relationsOf } from '../relation/formed.js';
import { applicationKeyOf, type Resources, sibling } from '../resources.js';
import type { World } from '../world.js';
import { commitOf, sharedOf } from './data.js';

interface Found {
  secret: OwnedSecret;
  applicationKey: string;
  /** The Unit whose commit has it, if it is a unit's own. */
  unit?: Unit;
}

/** The Unit that a record belongs to. */
export function unitOfRecord({ units, unitRecords }: Resources, secret: Secret): Unit | undefined {
  return units.get(unitRecords.ownerKey(secret) ?? '');
}

export function usesSecrets(commit: Commit | undefined): boolean {
  return Object.keys({ ...commit?.own.secrets, ...commit?.own.tracked }).length > 0;
}

/** In a restore, a secret that the unit reads, or a reader of one that it owns, may have yet to come back. */
function mayLackSecrets(resources: Resources, unit: Unit): boolean {
  const key = applicationKeyOf(unit);
  const related = relationsOf(resources, key)?.map(({ far }) => sibling(unit, far.application));
  return !related || [key, ...related].some((each) => resources.isApplicationRestoring(each));
}

/** A charm's secret, by `namespace/id`. */
export function findSecret(resources: Resources, key: string): Found | undefined {
  const id = key.slice(key.indexOf('/') + 1);
  for (const record of resources.recordsWithSecret.get(key)) {
    const unit = unitOfRecord(resources, record);
    const applicationKey = unit ? applicationKeyOf(unit) : (resources.applicationRecords.ownerKey(record) ?? '');
    const [own, shared] = [
      unit && commitOf(resources, unit)?.own.secrets[id],
      sharedOf(resources, applicationKey)?.secrets[id],
    ];
    if (own ?? shared)
      return own ? { secret: own, applicationKey, unit } : shared && { secret: shared, applicationKey };
  }
  return undefined;
}

function mayRead(resources: Resources, reader: Unit, { secret, applicationKey, unit: owner }: Found): boolean {
  if (owner ? unitId(owner) === unitId(reader) : applicationKey === applicationKeyOf(reader)) return true;
  const relations = relationsOf(resources, applicationKey) ?? [];
  return secret.grants.some(({ relation, unit }) => {
    const far = relations.find(({ id }) => id === relation)?.far;
    const isFarSide = far?.application === applicationOf(reader) && far.incarnation === reader.spec?.incarnation;
    return isFarSide && (unit ?? jujuName(reader)) === jujuName(reader);
  });
}

export async function readSecret(world: World, reader: Unit, id: string): Promise<Reply<'secret'>> {
  const granted = await readUserSecret(world, applicationKeyOf(reader), id);
  if (granted) return { id, ...granted };
  const found = findSecret(world.resources, sibling(reader, id));
  if (found && mayRead(world.resources, reader, found))
    return { id, revision: latestRevision(found.secret), content: found.secret.content };
  if (mayLackSecrets(world.resources, reader))
    throw new Error(`secret "${id}" cannot be read until the restore of this model is complete`);
  return { refused: found ? 'permission denied' : 'not found' };
}

/** What a unit needs in order to pick `secret-changed` and `secret-remove`. */
export function secretGoal(
  resources: Resources,
  unit: Unit,
): Pick<UnitGoal, 'secretRevisions' | 'mayLackSecrets' | 'revisionsInUse'> {
  const applicationKey = applicationKeyOf(unit);
  const record = resources.applicationRecords.get(applicationKey);
  const own = commitOf(resources, unit)?.own;
  const grantedByUser = new Set(resources.applications.get(applicationKey)?.spec?.secretRefs?.map(({ name }) => name));
  const latest = Object.keys(own?.tracked ?? {}).flatMap((id) => {
    const found = findSecret(resources, sibling(unit, id));
    const readable = found && mayRead(resources, unit, found) ? latestRevision(found.secret) : undefined;
    const revision = grantedByUser.has(id) ? record?.userSecrets[id]?.revision : readable;
    return revision === undefined ? [] : [[id, revision] as const];
  });
  const secretRevisions = Object.fromEntries(latest);
  if (mayLackSecrets(resources, unit)) return { secretRevisions, mayLackSecrets: true, revisionsInUse: {} };
  const shared = record?.leader === unitId(unit) ? sharedOf(resources, applicationKey) : undefined;
  const inUse = Object.keys({ ...own?.secrets, ...shared?.secrets }).map((id) => {
    const trackers = resources.recordsTrackingSecret.get(keyOf({ namespace: unit.metadata.namespace, name: id }));
    const revisions = trackers.flatMap((each) => resources.unitRecords.read(each)?.commit.own.tracked[id] ?? []);
    return [id, [...new Set(revisions)].sort((a, b) => a - b)] as const;
  });
  return { secretRevisions, revisionsInUse: Object.fromEntries(inUse) };
}
