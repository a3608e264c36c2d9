import { type Application, applicationKind, type ApplicationSpec } from '../../api/application.js';
import { annotations, FINALIZER, isSet, labels } from '../../api/names.js';
import { type Place, placementAt, placeOfUnit } from '../../api/placement.js';
import { dismissedBy } from '../../api/removals.js';
import { isFailing, jujuName, numberOf, ranOn, type Unit } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { inParallel } from '../in-parallel.js';
import { sibling } from '../resources.js';
import { wakeApplicationSoon } from '../triggers.js';
import { waiting } from '../verdict.js';
import type { World } from '../world.js';
import { nextNumber, withUnits } from './claim.js';
import { leaderOf } from './leadership.js';
import { planScale } from './scale.js';

/** A pass makes this many, or a tenth of those there are, so that it soon sees an edit or a deletion. */
const BATCH = 256;
/** An Application this small never waits for another's burst to end. */
const UNPACED_UNITS = 64;
/** New machines a pass, however busy other work keeps the operator. */
const TRICKLE = 4;

/** Removes and adds Units. Returns why one of them cannot be added yet, if so. */
export async function scaleUnits(
  world: World,
  application: Application,
  spec: ApplicationSpec,
): Promise<Verdict | undefined> {
  const { resources } = world;
  const key = keyOf(application.metadata);
  const live = resources.unitsOfApplication.get(key).filter((unit) => !isDeleting(unit));
  const isDismissed = dismissedBy(application);
  const leader = leaderOf(resources, key);
  const candidates = live.map((unit) => ({
    unit,
    number: numberOf(unit),
    machine: placeOfUnit(unit),
    ran: ranOn(unit) !== undefined,
    health: healthOf(unit),
    dismissed: isDismissed(unit),
    leads: unit === leader,
  }));
  const { remove, add } = planScale(candidates, spec.replicas, spec.placement ?? []);

  await removeUnits(
    world,
    application,
    remove.map(({ unit }) => unit),
  );

  const obstacleTo = placementObstacles(world, application);
  const possible = add.filter((machine) => !obstacleTo(machine));
  await createUnits(
    world,
    application,
    possible.map((machine) => ({ machine })),
  );
  const paused = remove.find(({ unit }) => isSet(unit, 'paused'))?.unit;
  if (paused)
    return waiting('Paused', `${jujuName(paused)}: it is to be removed, and is paused by ${annotations.paused}`);
  return add.map(obstacleTo).find(Boolean);
}

/** Ready would not do: a unit that works loses that while it runs a hook, or waits for its turn to upgrade. */
function healthOf(unit: Unit): number {
  const { agent, workload } = unit.status;
  if (isFailing(unit) || agent?.state === 'Lost') return 0;
  return workload?.state === 'Active' || workload?.state === 'Unknown' ? 2 : 1;
}

export async function removeUnits(
  { resources, events }: World,
  application: Application,
  units: Unit[],
): Promise<void> {
  const leaving = units.filter((unit) => !isSet(unit, 'paused'));
  await inParallel(leaving, (unit) => resources.units.delete(unit));
  if (leaving.length === 0) return;
  events.record(
    applicationKind,
    application,
    'Normal',
    waiting('Scaling', `removing ${listed(leaving.map(jujuName))}`),
  );
}

function placementObstacles({ resources }: World, application: Application): (place: Place) => Verdict | undefined {
  const tearingDown = new Map<string | undefined, Unit>();
  for (const unit of resources.unitsOfApplication.get(keyOf(application.metadata))) {
    if (isDeleting(unit) && ranOn(unit) !== undefined) tearingDown.set(unit.spec?.machineRef.name, unit);
  }
  return (place) => {
    const { machine: name, container } = placementAt(place);
    if (name === undefined) return undefined;
    const key = sibling(application, name);
    if (resources.isMachineLeaving(key)) return waiting('MachineDeleting', `Machine "${name}" is being deleted`);
    if (!resources.machines.get(key)) return waiting('MachineNotFound', `Machine "${name}" not found`);
    // Otherwise the old unit's stop hook could stop the service that the new one has just started.
    const old = container ? undefined : tearingDown.get(name);
    return old && waiting('Scaling', `waiting for ${jujuName(old)} to leave Machine ${name}`);
  };
}

/** A unit with no `machine`, or in a container, gets a Machine made for it. */
export async function createUnits(
  world: World,
  application: Application,
  wanted: { machine: Place; principal?: string }[],
): Promise<void> {
  const { resources, events, pacing } = world;
  const key = keyOf(application.metadata);
  const { namespace, name: applicationName } = application.metadata;
  const count = resources.unitsOfApplication.count(key);
  const machines = wanted.slice(0, Math.max(BATCH, count / 10));
  const record = resources.applicationRecords.get(key);
  if (!record) return;
  const { incarnation } = record;
  const nextUnit = nextNumber(record, resources.unitsOfApplication.get(key));
  const isSwamped = wanted.length > 0 && pacing.isSwamped(namespace);
  let begun = 0;
  try {
    await inParallel(machines.entries(), async ([index, { machine: place, principal }]) => {
      // Once one has been left out, so are the rest, or its number would be skipped.
      if (index > begun || resources.isApplicationLeaving(key)) return;
      const mustWait = pacing.isFull(namespace) || (isSwamped && place === undefined && index >= TRICKLE);
      if (count + index >= UNPACED_UNITS && mustWait) return wakeApplicationSoon(world, key);
      begun++;
      const name = `${applicationName}-${nextUnit + index}`;
      const { machine: named, container } = placementAt(place);
      const declared = container ? undefined : named;
      const machine = declared ?? `${name}-${incarnation}`;
      // No longer than the container's name, and never the same: an incarnation is hexadecimal.
      const host = named ?? `${name}-h${incarnation.slice(1)}`;
      const marks = {
        [labels.application]: applicationName,
        [labels.incarnation]: incarnation,
        [labels.machine]: machine,
      };
      await resources.units.create({
        metadata: { namespace, name, labels: marks, finalizers: [FINALIZER] },
        spec: {
          incarnation,
          machineRef: { name: machine },
          ownsMachine: declared === undefined,
          ...(container && { hostRef: { name: host }, ownsHost: named === undefined }),
          principalRef: principal && { name: principal },
        },
      });
    });
  } finally {
    await resources.applicationRecords.update(key, (latest) =>
      withUnits(latest, resources.unitsOfApplication.get(key)),
    );
  }
  if (begun === 0) return;
  const names = Array.from({ length: begun }, (_, index) => `${applicationName}/${nextUnit + index}`);
  // The batches of a large Application share one Event, or they would use up its allowance.
  const message = begun < wanted.length ? 'adding units in batches' : `added ${listed(names)}`;
  events.record(applicationKind, application, 'Normal', waiting('Scaling', message));
}

function listed(names: string[]): string {
  return names.slice(0, 5).join(', ') + (names.length > 5 ? ` and ${names.length - 5} more` : '');
}
