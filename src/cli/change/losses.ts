import { type Machine, machineKind } from '../../api/machine.js';
import { labels } from '../../api/names.js';
import { jujuName, type Unit, unitKind } from '../../api/unit.js';
import type { OpenModel } from '../cluster/open-model.js';
import { listAll, machineTitle } from '../cluster/read.js';

/** The units that are removed, their subordinates, and the Machines that go with them: those that were made for a unit and are left empty. */
export async function lossesOf(model: OpenModel, isRemoved: (unit: Unit) => boolean): Promise<string[]> {
  const [machines, everyUnit] = await Promise.all([listAll(model, machineKind), listAll(model, unitKind)]);
  const units = everyUnit.filter(isRemoved);
  const principals = new Set(units.map(({ metadata }) => metadata.name));
  const followers = everyUnit.filter(
    ({ metadata, spec }) => !principals.has(metadata.name) && principals.has(spec?.principalRef?.name ?? ''),
  );
  const leaving = new Set([...units, ...followers].map(({ metadata }) => metadata.uid));
  const machinesOf = (some: Unit[]): Set<string | undefined> => new Set(some.map(({ spec }) => spec?.machineRef.name));
  const [vacated, occupied] = [
    machinesOf(units),
    machinesOf(everyUnit.filter(({ metadata }) => !leaving.has(metadata.uid))),
  ];
  const inside = Map.groupBy(machines, ({ spec }) => spec?.hostRef?.name);
  const goes = ({ metadata: { name, labels: marks }, spec }: Machine): boolean => {
    if (!(labels.madeFor in marks) || occupied.has(name)) return false;
    const containers = spec?.hostRef ? [] : (inside.get(name) ?? []);
    return containers.length > 0 ? containers.every(goes) : vacated.has(name);
  };
  return [
    ...[...units, ...followers].map((unit) => `remove unit ${jujuName(unit)}`),
    ...machines.filter(goes).map((machine) => `remove ${machineTitle(machine)} and destroy its instance`),
  ];
}
