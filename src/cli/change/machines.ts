import { objectName } from '../../api/fields.js';
import { type Machine, MACHINE_NAME_LENGTH, machineKind } from '../../api/machine.js';
import { annotations } from '../../api/names.js';
import { jujuName, unitKind } from '../../api/unit.js';
import { parseDirective } from '../../charm/placement.js';
import { randomId } from '../../controllers/fingerprint.js';
import { ignoring } from '../../kube/errors.js';
import { isDeleting } from '../../kube/objects.js';
import { type ModelFlags, openModel } from '../open-model.js';
import { annotate, getMachines, listAll, machineTitle } from './model.js';
import { observed } from './observe.js';
import { type ProvisioningFlags, provisioningOf, requireCloud, unsupportedPlacement } from './provisioning.js';
import { confirmRemoval, type RemovalFlags, say } from './terminal.js';
import { dismissUnits } from './units.js';

const MAX_MACHINES_AT_ONCE = 1000;

export interface AddMachineFlags extends ModelFlags, ProvisioningFlags {
  n: number;
  name?: string;
}

export async function addMachine(placement: string | undefined, flags: AddMachineFlags): Promise<void> {
  const names = namesFor(flags);
  const spec = provisioningOf(flags);
  if (placement !== undefined) spec.constraints = { ...spec.constraints, zones: [zoneOf(placement)] };
  const model = await openModel(flags);
  await requireCloud(model, flags.cloud);
  const created: Machine[] = [];
  for (const name of names) {
    const machine = await model.client
      .create(machineKind, { metadata: { namespace: model.namespace, name }, spec })
      .catch(ignoring(409));
    if (!machine) throw new Error(`machine "${name}" already exists; give another --name`);
    created.push(machine);
  }
  for (const machine of created)
    say(`created ${machineTitle((await observed(model, machineKind, machine)) ?? machine)}`);
}

function namesFor({ n: count, name }: AddMachineFlags): string[] {
  if (count < 1 || count > MAX_MACHINES_AT_ONCE) throw new Error(`-n must be from 1 to ${MAX_MACHINES_AT_ONCE}`);
  if (name === undefined) return Array.from({ length: count }, () => `machine-${randomId(8)}`);
  if (count > 1) throw new Error('--name names one machine; leave it or -n out');
  if (!objectName('', MACHINE_NAME_LENGTH).safeParse(name).success || /^(\d+|lxd)$/.test(name))
    throw new Error(
      `"${name}" cannot name a machine; use up to ${MACHINE_NAME_LENGTH} lower-case letters, digits and hyphens, and neither a bare number nor "lxd"`,
    );
  return [name];
}

function zoneOf(placement: string): string {
  if (placement.startsWith('ssh:'))
    throw new Error('adding a machine over SSH is not supported yet; leave the argument out for a new instance');
  const directive = parseDirective(placement);
  if (directive.type === 'machine')
    throw new Error(`add-machine takes no host or machine; to name the new one, give --name ${placement}`);
  if (directive.type === 'provider' && directive.key === 'zone') return directive.value;
  throw unsupportedPlacement(directive);
}

export async function removeMachine(names: string[], flags: RemovalFlags & { keepInstance?: boolean }): Promise<void> {
  const model = await openModel(flags);
  const machines = [...new Set(await getMachines(model, names))];
  const doomed = new Set(machines.map(({ metadata }) => metadata.name));
  const units = (await listAll(model, unitKind)).filter(({ spec }) => spec && doomed.has(spec.machineRef.name));
  const hosted = units.filter((unit) => !isDeleting(unit)).map(jujuName);
  if (hosted.length > 0 && !flags.force)
    throw new Error(
      `cannot remove a machine that has units; run billet remove-unit ${hosted.join(' ')} first, or give --force`,
    );
  const fate = flags.keepInstance ? 'leave its instance running' : 'destroy its instance';
  const losses = [
    ...machines.map((machine) => `remove ${machineTitle(machine)} and ${fate}`),
    ...hosted.map((unit) => `remove unit ${unit}`),
  ];
  if (!(await confirmRemoval(losses, flags))) return;

  // Before the units go, since a Machine that was made for one goes with it.
  const marks = {
    ...(flags.force && { [annotations.forceDelete]: 'true' }),
    ...(flags.keepInstance && { [annotations.keepInstance]: 'true' }),
  };
  if (flags.force || flags.keepInstance)
    for (const machine of machines) await annotate(model, machineKind, machine, marks).catch(ignoring(404, 409));
  await dismissUnits(model, units, { ...flags, wait: false });
  const deleting = await Promise.all(
    machines.map((machine) => model.client.delete(machineKind, machine).catch(ignoring(404, 409))),
  );
  if (flags.wait) for (const machine of deleting) if (machine) await observed(model, machineKind, machine);
}
