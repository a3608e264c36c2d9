import type { Application } from '../../api/application.js';
import { ranOn } from '../../api/unit.js';
import { keyOf, splitKey } from '../../kube/objects.js';
import { unitNameIn } from '../../model/goal.js';
import { wasRestored } from '../records/ownership.js';
import { missingRelationRecords } from '../relation/formed.js';
import { machineKeyOf, type Resources, sibling } from '../resources.js';
import { hasLeadersCommit } from '../unit/data.js';

/** What a restored Application still lacks. Acting without it would replace a unit, break a relation or lose data. */
export function yetToReturn(resources: Resources, application: Application): string[] {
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
