import type { Application, ApplicationSpec } from '../../api/application.js';
import type { Machine, MachineSpec } from '../../api/machine.js';
import { annotations, FINALIZER, labels } from '../../api/names.js';
import { spacesOnly } from '../../api/placement.js';
import { holds } from '../../api/resource.js';
import { ranOn, type Unit } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';
import { fingerprint } from '../fingerprint.js';
import { joinedAttempt } from '../records/schemas.js';
import { applicationKeyOf, sibling } from '../resources.js';
import { type Situation, situationOf } from '../situation.js';
import type { World } from '../world.js';
import { isUnitPaused, isUnitWanted } from './unit-standing.js';

export function isMade(machine: Machine | undefined): boolean {
  return machine !== undefined && labels.madeFor in machine.metadata.labels;
}

export function inheritsLatest(machine: Machine, { spec }: Application): boolean {
  return !spec || machine.metadata.annotations[annotations.inherited] === fingerprint(inheritance(spec));
}

/** The host that was made for the unit has moved on from, or has yet to see, what its container says of it. */
export function hasStaleHost({ resources }: World, unit: Unit, application: Application): boolean {
  const name = unit.spec?.ownsHost && ranOn(unit) === undefined ? unit.spec.hostRef?.name : undefined;
  const key = name && sibling(unit, name);
  const host = key ? resources.machines.get(key) : undefined;
  if (!key || !host || joinedAttempt(resources.machineRecords.get(key))) return false;
  const isCurrent = inheritsLatest(host, application) && host.status.observedGeneration === host.metadata.generation;
  return !isCurrent || !holds(host, 'Stalled');
}

function inheritance({
  cloudRef,
  constraints,
  base,
}: ApplicationSpec): Pick<ApplicationSpec, 'cloudRef' | 'constraints' | 'base'> {
  return { cloudRef, constraints, base };
}

/** Makes the Machine that a unit asks for, and passes on edits of its Application until the agent has joined. */
export async function makeMachine(world: World, key: string): Promise<void> {
  const { resources } = world;
  const situation = situationOf(world, key);
  const unit = resources.unitsOnMachine.get(key).find(({ spec }) => spec?.ownsMachine);
  const application = unit && resources.applications.get(applicationKeyOf(unit));
  if (!unit?.spec || !application?.spec || !isUnitWanted(world, unit) || isUnitPaused(world, situation, unit)) return;
  const spec = inheritance(application.spec);
  const { hostRef, ownsHost } = unit.spec;
  if (!hostRef) return make(world, situation, unit, application, spec);

  const host = situationOf(world, sibling(unit, hostRef.name));
  const constraints = ownsHost ? spacesOnly(spec.constraints) : spec.constraints;
  const cloudRef = (ownsHost ? undefined : host.machine?.spec?.cloudRef) ?? spec.cloudRef;
  // The container first, since it is what takes an empty host away again.
  await make(world, situation, unit, application, { ...spec, cloudRef, constraints, hostRef });
  if (ownsHost && (host.machine || !situation.record)) await make(world, host, unit, application, spec);
}

async function make(
  { resources }: World,
  { machine, namespace, name, standing, record }: Situation,
  unit: Unit,
  application: Application,
  spec: MachineSpec,
): Promise<void> {
  if (!unit.spec || !application.spec) return;
  const inherited = { [annotations.inherited]: fingerprint(inheritance(application.spec)) };

  // If the unit has run or a record exists, there was such a Machine, and a restore may yet bring it back.
  if (!machine && standing === 'none' && ranOn(unit) === undefined) {
    const marks = {
      [labels.application]: application.metadata.name,
      [labels.incarnation]: unit.spec.incarnation,
      [labels.madeFor]: unit.metadata.name,
    };
    const metadata = { namespace, name, labels: marks, annotations: inherited, finalizers: [FINALIZER] };
    await resources.machines.create({ metadata, spec });
  } else if (
    machine &&
    isMade(machine) &&
    !isDeleting(machine) &&
    !joinedAttempt(record) &&
    !inheritsLatest(machine, application)
  ) {
    // In a merge patch, only null removes a field.
    const cleared = Object.fromEntries(Object.keys(machine.spec?.constraints ?? {}).map((field) => [field, null]));
    const constraints = spec.constraints ? { ...cleared, ...spec.constraints } : null;
    await resources.machines.patch(machine, {
      metadata: { annotations: inherited },
      spec: { cloudRef: spec.cloudRef, base: spec.base ?? null, constraints },
    });
  }
}
