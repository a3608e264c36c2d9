import { CharmError } from '../error.js';

/** A machine that must be declared: one of the bundle's, or one that is made for a unit and shared with another. */
export type Host = { id: string; unit?: undefined } | { id?: undefined; unit: UnitId; container: boolean; on?: Host };

export interface UnitId {
  application: string;
  index: number;
}

/** Where one unit goes. With no host, it gets a new machine. */
export interface Spot {
  host?: Host | undefined;
  container: boolean;
}

export interface Placeable {
  units: number;
  to: string[];
}

interface Target {
  container: boolean;
  machine?: string;
  beside?: UnitId;
}

const DIRECTIVE =
  /^(?:(?<type>lxd|lxc|kvm):)?(?:(?<machine>\d+)|(?<application>[a-z][a-z0-9-]*)(?:[/=](?<index>\d+))?)$/;

/** A spot for each unit of each application. Units that share a machine share its `Host`. */
export function placeUnits(
  applications: Map<string, Placeable>,
  machines: string[],
  note: (text: string) => void,
): Map<string, Spot[]> {
  const targets = new Map([...applications].map(([name, each]) => [name, targetsOf(name, each, applications, note)]));
  const hosts = new Map(machines.map((id): [string, Host] => [id, { id }]));
  const spots = new Map([...applications.keys()].map((name): [string, Spot[]] => [name, []]));

  function spotOf(unit: UnitId, path: string[]): Spot {
    const [name, own] = [`${unit.application}/${unit.index}`, spots.get(unit.application) ?? []];
    if (path.includes(name)) throw new CharmError(`the placement goes in a circle: ${[...path, name].join(' to ')}`);
    const { container = false, machine, beside } = targets.get(unit.application)?.[unit.index] ?? {};
    if (machine !== undefined && !hosts.has(machine))
      throw new CharmError(`application ${unit.application} is placed on machine ${machine}, which machines lacks`);
    const host = (): Host | undefined =>
      beside ? share(beside, spotOf(beside, [...path, name]), container) : hosts.get(machine ?? '');
    return (own[unit.index] ??= { host: host(), container });
  }

  const placed = new Map(
    [...targets].map(([application, each]) => [
      application,
      each.map((_, index) => spotOf({ application, index }, [])),
    ]),
  );
  const used = new Set([...targets.values()].flat().map(({ machine }) => machine));
  const idle = machines.find((id) => !used.has(id));
  if (idle !== undefined)
    throw new CharmError(`no application is placed on machine ${idle}; remove it, or add it to a "to"`);
  return placed;
}

/** Declares what `unit` runs on, so that another can join it there, or get a container of its own on the same metal. */
function share(unit: UnitId, spot: Spot, wantsContainer: boolean): Host {
  spot.host ??= { unit, container: false };
  if (wantsContainer) return (spot.host.unit && spot.host.on) ?? spot.host;
  if (spot.container) [spot.host, spot.container] = [{ unit, container: true, on: spot.host }, false];
  return spot.host;
}

function targetsOf(
  name: string,
  { units, to }: Placeable,
  applications: Map<string, Placeable>,
  note: (text: string) => void,
): Target[] {
  if (to.length > units)
    throw new CharmError(`application ${name} has more entries in "to" than units; set num_units to ${to.length}`);
  const nextIndex = new Map<string, number>();
  return Array.from({ length: units }, (_, position): Target => {
    const text = to[position] ?? to.at(-1) ?? 'new';
    const isBare = /^(lxd|lxc|kvm)$/.test(text) && !applications.has(text);
    const { type, machine, application, index } = DIRECTIVE.exec(isBare ? `${text}:new` : text)?.groups ?? {};
    const container = type !== undefined;
    if (type === 'kvm') note(`application ${name}: kvm placement becomes an LXD container on the same machine`);
    if (machine !== undefined) return { container, machine };
    if (application === 'new') return { container };
    const available = applications.get(application ?? '')?.units;
    if (application === undefined || available === undefined)
      throw new CharmError(
        `application ${name} is placed on "${text}", which is no machine, application or unit of the bundle, nor "new"`,
      );
    const wanted = index === undefined ? (nextIndex.get(application) ?? 0) : Number(index);
    nextIndex.set(application, wanted + 1);
    if (wanted < available) return { container, beside: { application, index: wanted } };
    if (index !== undefined)
      throw new CharmError(`application ${name} is placed on "${text}", but ${application} has num_units ${available}`);
    note(`application ${name}: ${application} has too few units to go beside, so the rest get new machines`);
    return { container };
  });
}
