import { type Application, applicationKind } from '../../api/application.js';
import { type Machine, machineKind } from '../../api/machine.js';
import { labels } from '../../api/names.js';
import { type Unit, unitKind } from '../../api/unit.js';
import { ignoring } from '../../kube/errors.js';
import { isDeleting, type Kind, type KubeObject } from '../../kube/objects.js';
import { inParallel } from './in-parallel.js';
import type { OpenModel } from './open-model.js';

/** Up to this many objects cost less one by one than a list of their kind may. */
const FEW = 32;

export async function find<T extends KubeObject>(
  { client, namespace }: OpenModel,
  kind: Kind<T>,
  name: string,
): Promise<T | undefined> {
  // The API server reads any other name as a path, or as none.
  if (!/^[a-z0-9][a-z0-9.-]*$/.test(name)) return undefined;
  return client.get(kind, { namespace, name }).catch(ignoring(404));
}

/** Those of `names` that exist, by name. Each must have `labels`, which narrow the list if there are many. */
export async function findAll<T extends KubeObject>(
  model: OpenModel,
  kind: Kind<T>,
  names: string[],
  labels?: string,
): Promise<Map<string, T>> {
  const wanted = new Set(names);
  const found = await (wanted.size > FEW
    ? listAll(model, kind, labels)
    : inParallel(wanted, (name) => find(model, kind, name)));
  return new Map(found.flatMap((each) => (each && wanted.has(each.metadata.name) ? [[each.metadata.name, each]] : [])));
}

export async function listAll<T extends KubeObject>(
  { client, namespace }: OpenModel,
  kind: Kind<T>,
  labels?: string,
): Promise<T[]> {
  return (await client.list(kind, { namespace, labels })).items;
}

function notFound({ namespace }: OpenModel, what: string): Error {
  return new Error(`${what} not found in the model ${namespace}; see billet status -m ${namespace}`);
}

export async function getApplication(model: OpenModel, name: string): Promise<Application> {
  const application = await find(model, applicationKind, name);
  if (!application) throw notFound(model, `application "${name}"`);
  return application;
}

export type Editable = Application & { spec: NonNullable<Application['spec']> };

export function editable(application: Application): Editable {
  const { name } = application.metadata;
  if (isDeleting(application))
    throw new Error(`application "${name}" is being removed; deploy it again once it has gone`);
  if (!application.spec)
    throw new Error(`cannot read application "${name}" (${application.invalid}); correct it with kubectl edit`);
  return application;
}

export async function unitsOf(model: OpenModel, ...applications: string[]): Promise<Unit[]> {
  return applications.length > 0 ? listAll(model, unitKind, `${labels.application} in (${applications.join()})`) : [];
}

/** By `web/0` or `web-0`. One that is named twice comes once. */
export async function getUnits(model: OpenModel, names: string[]): Promise<Unit[]> {
  const objectNameOf = (name: string): string => {
    if (!/^[a-z][a-z0-9-]*[/-]\d+$/.test(name)) throw new Error(`"${name}" is not a unit; name one such as web/0`);
    return name.replace('/', '-');
  };
  const found = await findAll(model, unitKind, names.map(objectNameOf));
  const units = names.map((name) => {
    const unit = found.get(objectNameOf(name));
    if (!unit) throw notFound(model, `unit "${name}"`);
    return unit;
  });
  return [...new Set(units)];
}

/** Those that go by any of `names`. Only an id takes a list of them all. */
export async function machinesCalled(model: OpenModel, names: string[]): Promise<Machine[]> {
  if (!names.some((name) => /^\d+(\/|$)/.test(name))) return [...(await findAll(model, machineKind, names)).values()];
  return [...new Set([...byName(await listAll(model, machineKind), names).values()].flat())];
}

/** For each of `names`, the machines that have it as their id or as their name. */
function byName(machines: Machine[], names: string[]): Map<string, Machine[]> {
  const found = new Map(names.map((name): [string, Machine[]] => [name, []]));
  for (const machine of machines)
    for (const name of new Set([machine.metadata.name, machine.status.id ?? machine.metadata.name]))
      found.get(name)?.push(machine);
  return found;
}

/** By Juju id or by name: one Machine for each of `names`. */
export async function getMachines(model: OpenModel, names: string[]): Promise<Machine[]> {
  return pickMachines(model, await machinesCalled(model, names), names);
}

/** The same, from among `machines`. */
export function pickMachines(model: OpenModel, machines: Machine[], names: string[]): Machine[] {
  const found = byName(machines, names);
  return names.map((name) => {
    const [machine, other] = found.get(name) ?? [];
    if (!machine) throw notFound(model, `machine "${name}"`);
    if (other)
      throw new Error(`"${name}" could be ${machineTitle(machine)} or ${machineTitle(other)}; use its other name`);
    return machine;
  });
}

export function machineTitle({ metadata: { name }, status: { id } }: Machine): string {
  return id === undefined ? `machine ${name}` : `machine ${id} (${name})`;
}
