import type { MachineEntity } from './entities.js';

export interface Nested {
  machine: MachineEntity;
  containers: MachineEntity[];
}

/** Each machine with its containers. A container whose host is not there to hold it stands by itself. */
export function nest(machines: MachineEntity[]): Nested[] {
  const top = new Map<string | undefined, Nested>();
  for (const machine of machines) if (machine.host === undefined) top.set(machine.name, { machine, containers: [] });
  for (const machine of machines) top.get(machine.host)?.containers.push(machine);
  const strays = machines.filter(({ host }) => host !== undefined && !top.has(host));
  return [...top.values(), ...strays.map((machine) => ({ machine, containers: [] }))];
}
