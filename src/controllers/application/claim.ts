import type { Application } from '../../api/application.js';
import { annotations } from '../../api/names.js';
import { numberOf, ranOn, type Unit } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { EMPTY_SHARED } from '../../protocol/data.js';
import { randomId } from '../fingerprint.js';
import { hasNewRetry, holdOwner } from '../records/ownership.js';
import type { ApplicationRecord } from '../records/schemas.js';
import { formedWith } from '../relation/formed.js';
import { commitOf, hasLeadersCommit } from '../unit/data.js';
import { usesSecrets } from '../unit/secrets.js';
import type { World } from '../world.js';
import { recordObstacle } from './restore.js';

/** With an Application's 50 characters and a unit's number, this keeps a made Machine's name within 63. */
const INCARNATION_LENGTH = 5;
/** Keeps a number from the clock within the nine digits of a relation's id. */
const NUMBER_MS = 10_000;

/** Secures the finalizer, then the record. Returns what it waits for, if it is being restored. */
export async function claimApplication(
  { resources, clock }: World,
  application: Application,
): Promise<Verdict | undefined> {
  const { applicationRecords: records, unitsOfApplication } = resources;
  const { namespace, uid } = application.metadata;
  const key = keyOf(application.metadata);
  const retry = application.metadata.annotations[annotations.retry];
  await holdOwner(resources.applications, application);

  const units = unitsOfApplication.get(key);
  const obstacle = hasNewRetry(application, records.get(key)) ? undefined : recordObstacle(resources, application);
  if (obstacle) return obstacle;
  // A record that was lost or copied is made again from the Units, which say all that it needs.
  const incarnation = units[0]?.spec?.incarnation ?? randomId(INCARNATION_LENGTH);
  const fresh = {
    format: 1 as const,
    namespace,
    incarnation,
    nextUnit: 0,
    units: [],
    relations: [],
    subordinate: units[0]?.spec?.principalRef !== undefined,
    peers: {},
    term: 0,
    shared: EMPTY_SHARED,
    userSecrets: {},
  };
  await records.write(key, (stored) => {
    const current = stored ?? fresh;
    const relations = formedWith(resources, key);
    const leaderHasWritten = (stored && hasLeadersCommit(resources, stored)) || undefined;
    const handledRetry = retry ?? stored?.handledRetry;
    const unitsWithSecrets = numbersOf(units.filter((unit) => usesSecrets(commitOf(resources, unit))));
    const isRestored = stored ? stored.ownerUid !== uid : units.some(ranOn);
    const leastNumber = isRestored ? Math.floor(clock.now().getTime() / NUMBER_MS) : stored?.leastNumber;
    const known = { unitsWithSecrets, relations, leaderHasWritten, leastNumber };
    return withUnits({ ...current, ...known, ownerUid: uid, handledRetry }, units);
  });
  await records.hold(key);
  return undefined;
}

/** Units are made first and counted afterwards, so that a crash between the two skips no number. */
export function withUnits(record: ApplicationRecord, units: Unit[]): ApplicationRecord {
  return { ...record, nextUnit: nextNumber(record, units), units: numbersOf(units) };
}

function numbersOf(units: Unit[]): number[] {
  return units
    .filter((unit) => !isDeleting(unit))
    .map(numberOf)
    .sort((a, b) => a - b);
}

export function nextNumber({ nextUnit }: ApplicationRecord, units: Unit[]): number {
  return units.reduce((next, unit) => Math.max(next, numberOf(unit) + 1), nextUnit);
}
