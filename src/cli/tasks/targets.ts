import { type Machine, machineKind } from '../../api/machine.js';
import type { TaskSpec } from '../../api/task.js';
import { applicationOf, jujuName, numberOf, type Unit } from '../../api/unit.js';
import { messageOf } from '../../kube/errors.js';
import { isDeleting } from '../../kube/objects.js';
import { inParallel } from '../cluster/in-parallel.js';
import { resolveLeader } from '../cluster/leader.js';
import type { OpenModel } from '../cluster/open-model.js';
import { getApplication, getMachines, getUnits, listAll, unitsOf } from '../cluster/read.js';

export interface Target {
  /** Such as `web/0`, or a machine's id. */
  title: string;
  spec: Pick<TaskSpec, 'unitRef' | 'machineRef'>;
}

export interface TargetFlags {
  all?: boolean;
  application?: string[];
  unit?: string[];
  machine?: string[];
}

/** jubilant tells a task that could not start from other errors by the words "task failed", with no output. */
export function notStarted(cause: unknown): Error {
  return new Error(`task failed to start: ${messageOf(cause)}`, { cause });
}

export async function findTargets(model: OpenModel, flags: TargetFlags): Promise<Target[]> {
  const machines = flags.all
    ? (await listAll(model, machineKind)).filter((machine) => !isDeleting(machine))
    : await getMachines(model, flags.machine ?? []);
  const units = await findUnits(model, flags).catch((error: Error) => {
    throw error.name === 'ApiError' ? error : notStarted(error);
  });
  const targets = new Map([...machines.map(onMachine), ...units.map(onUnit)].map((each) => [each.title, each]));
  if (targets.size === 0) throw notStarted(`there is nothing to run it on; see billet status -m ${model.namespace}`);
  return [...targets.values()];
}

async function findUnits(model: OpenModel, { unit = [], application = [] }: TargetFlags): Promise<Unit[]> {
  const named = await getUnits(model, await Promise.all(unit.map((name) => resolveLeader(model, name))));
  await inParallel(application, (name) => getApplication(model, name));
  const rank = (each: Unit): number => application.indexOf(applicationOf(each));
  const members = (await unitsOf(model, ...application)).filter((each) => !isDeleting(each));
  return [...named, ...members.sort((a, b) => rank(a) - rank(b) || numberOf(a) - numberOf(b))];
}

function onUnit(unit: Unit): Target {
  return { title: jujuName(unit), spec: { unitRef: { name: unit.metadata.name } } };
}

function onMachine({ metadata: { name }, status }: Machine): Target {
  return { title: status.id ?? name, spec: { machineRef: { name } } };
}
