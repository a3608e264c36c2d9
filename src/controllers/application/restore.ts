import type { Application } from '../../api/application.js';
import { annotations } from '../../api/names.js';
import { ranOn } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { keyOf, splitKey } from '../../kube/objects.js';
import { unitNameIn } from '../../model/goal.js';
import { wasRestored } from '../records/ownership.js';
import { missingRelationRecords } from '../relation/formed.js';
import { machineKeyOf, type Resources, sibling } from '../resources.js';
import { hasLeadersCommit } from '../unit/data.js';
import { stalled, waiting } from '../verdict.js';

/** Why the Application cannot be acted on yet. That would replace a unit, break a relation or lose data. */
export function recordObstacle(resources: Resources, application: Application): Verdict | undefined {
  if (resources.applicationRecords.isUnreadable(keyOf(application.metadata))) {
    const cause = `its record, the Secret billet-application-${application.metadata.name}, cannot be read`;
    return stalled(
      'RecordUnusable',
      `${cause}; restore that, or ${annotations.retry} goes on without its leaders' data`,
    );
  }
  const [first, ...others] = yetToReturn(resources, application);
  if (first === undefined) return undefined;
  const missing = `${first}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  return waiting('RestoreIncomplete', `it was restored, and waits for ${missing}; ${annotations.retry} ends the wait`);
}

function yetToReturn(resources: Resources, application: Application): string[] {
  const { applicationRecords, machineRecords, unitRecords, units } = resources;
  const [key, { name }] = [keyOf(application.metadata), application.metadata];
  const [record, standing] = [applicationRecords.get(key), applicationRecords.standing(key, application)];
  if (standing === 'none' && wasRestored(application)) return [`the Secret billet-application-${name}`];
  if (!record || standing === 'owned') return [];

  const missingUnits = record.units
    .map((number) => `${name}-${number}`)
    .filter((unit) => !units.get(sibling(application, unit)));
  const machines = resources.unitsOfApplication
    .get(key)
    .flatMap((unit) => (ranOn(unit) === undefined ? [] : machineKeyOf(unit)));
  const unrecorded = [...new Set(machines)].filter((machine) => !machineRecords.secret(machine));
  const lacksLeaders = record.leaderHasWritten && !hasLeadersCommit(resources, record);
  const uncommitted = new Set([
    ...(lacksLeaders ? [unitNameIn(record.leader ?? '')] : []),
    ...record.unitsWithSecrets
      .map((number) => `${name}-${number}`)
      .filter((unit) => !unitRecords.secret(sibling(application, unit))),
  ]);
  const secrets = [
    ...[...uncommitted].map((unit) => `billet-unit-${unit}`),
    ...missingRelationRecords(resources, key, record),
    ...unrecorded.map((each) => `billet-machine-${splitKey(each).name}`),
  ];
  return [...missingUnits.map((unit) => `Unit ${unit}`), ...secrets.map((secret) => `the Secret ${secret}`)];
}
