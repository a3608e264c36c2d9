import type { Placement } from '../../../api/application.js';
import { MACHINE_NAME_LENGTH, type MachineSpec } from '../../../api/machine.js';
import { type Place, placeOf } from '../../../api/placement.js';
import type { Bundle, BundleApplication } from '../../../charm/bundle/bundle.js';
import type { Host, Spot } from '../../../charm/bundle/placement.js';
import { isDeleting } from '../../../kube/objects.js';
import { matcher } from '../../change/rescale.js';
import { objectStem } from '../store-charm.js';
import type { Deployed } from './deployed.js';

/** The Machines of a bundle, which are declared as placements come to need them. */
export class BundleMachines {
  readonly declared = new Map<string, Partial<MachineSpec>>();
  /** The name of each host's Machine: one that stands in for it, or one that has been declared. */
  readonly #taken = new Map<Host, string>();
  readonly #mapped: Map<string, string>;
  readonly #existing: Set<string>;
  /** The spots of each application that none of its units has. */
  readonly #vacant = new Map<string, Spot[]>();

  constructor(
    private readonly bundle: Bundle,
    private readonly deployed: Deployed,
    mapMachines: string[],
    private readonly provision: (
      owner: string,
      wishes: { constraints: string; base: string | undefined },
    ) => Partial<MachineSpec>,
  ) {
    this.#mapped = readMap(mapMachines, bundle, deployed);
    this.#existing = new Set(deployed.machines?.map(({ metadata }) => metadata.name));
    this.#findUnits();
  }

  /** Units that exist keep their places, and further ones get the spots that are left. */
  unitsOf({ name, spots }: BundleApplication): { replicas: number; placement?: Placement[] } {
    const old = this.deployed.applications.get(name)?.application.spec;
    const vacant = [...(this.#vacant.get(name) ?? spots)];
    const entries = spots.map((_, index) => {
      const spot = this.#settled(name, index) ? undefined : vacant.shift();
      return spot ? this.#place(spot) : (old?.placement?.[index] ?? {});
    });
    const all = [...entries, ...(old?.placement?.slice(spots.length) ?? [])];
    const placement = all.slice(0, all.findLastIndex((entry) => Object.keys(entry).length > 0) + 1);
    return { replicas: Math.max(spots.length, old?.replicas ?? 0), ...(placement.length > 0 && { placement }) };
  }

  /** Gives units their spots by machine, since `remove-unit` and `add-unit` write the list of placements anew. */
  #findUnits(): void {
    const found = this.bundle.applications.flatMap(({ name, spots }) => {
      const length = this.deployed.applications.get(name)?.application.spec.replicas ?? 0;
      const entries = Array.from({ length }, (_, index) => this.#settled(name, index) ?? []).flat();
      return entries.length > 0 ? [{ name, spots, entries, isShort: entries.length < spots.length }] : [];
    });
    if (found.length === 0) return;
    const hosts = new Set(this.bundle.applications.flatMap(({ spots }) => spots.flatMap(({ host }) => host ?? [])));
    const names = new Map([...hosts].map((host) => [host, this.#mapped.get(host.id ?? '') ?? this.#nameOf(host)]));
    for (const { spots, entries } of found) {
      const used = new Set(entries.map(({ machine }) => machine));
      for (const { host } of spots) {
        const name = host && names.get(host);
        if (host && name !== undefined && used.has(name)) this.#taken.set(host, name);
      }
    }
    // A bundle that was renamed or edited finds its machines by order, which is surest where no unit is missing.
    const spokenFor = new Set(names.values());
    const placeAt = ({ host, container }: Spot): Place =>
      placeOf({ machine: host && (this.#taken.get(host) ?? names.get(host)), ...(container && { container: 'lxd' }) });
    for (const { name, spots, entries } of found.sort((a, b) => Number(a.isShort) - Number(b.isShort))) {
      const [hasUnit, hasSpot] = [matcher(entries.map(placeOf)), matcher(spots.map(placeAt))];
      const vacant = spots.filter((spot) => !hasUnit(placeAt(spot)));
      for (const { machine } of entries.filter((entry) => !hasSpot(placeOf(entry)))) {
        const host = vacant.shift()?.host;
        if (!host || machine === undefined || spokenFor.has(machine) || this.#taken.has(host)) continue;
        this.#taken.set(host, machine);
        spokenFor.add(machine);
      }
      this.#vacant.set(name, vacant);
    }
  }

  /** An entry that the model has is open to change while the application has no unit, or the machine is missing. */
  #settled(name: string, index: number): Placement | undefined {
    const { spec, status } = this.deployed.applications.get(name)?.application ?? {};
    if (!spec || index >= spec.replicas || status?.replicas === 0) return undefined;
    const entry = spec.placement?.[index] ?? {};
    return entry.machine === undefined || this.#existing.has(entry.machine) ? entry : undefined;
  }

  #place({ host, container }: Spot): Placement {
    return { ...(host && { machine: this.#declare(host) }), ...(container && { container: 'lxd' }) };
  }

  #declare(host: Host): string {
    const known = this.#mapped.get(host.id ?? '') ?? this.#taken.get(host);
    if (known !== undefined) return known;
    const name = this.#nameOf(host);
    this.declared.set(name, host.unit ? this.#forUnit(host) : this.#numbered(host.id));
    this.#taken.set(host, name);
    return name;
  }

  #nameOf(host: Host): string {
    if (host.unit) return `${host.unit.application}-${host.container ? 'lxd' : 'u'}${host.unit.index}`;
    const rootOf = (each: Host | undefined): string | undefined => (each?.unit ? rootOf(each.on) : each?.id);
    const users = this.bundle.applications.filter(({ spots }) => spots.some((spot) => rootOf(spot.host) === host.id));
    const [first] = users.map(({ name }) => name).sort();
    const stem = objectStem(this.bundle.name ?? first ?? '', MACHINE_NAME_LENGTH - host.id.length - 2) ?? 'bundle';
    return `${stem}-m${host.id}`;
  }

  #numbered(id: string): Partial<MachineSpec> {
    const { base, machines, applications } = this.bundle;
    const resident = applications.find(({ spots }) =>
      spots.some(({ host, container }) => host?.id === id && !container),
    );
    const own = machines.get(id);
    const wishes = { constraints: own?.constraints ?? '', base: own?.base ?? resident?.base ?? base };
    return this.provision(`machine ${id}`, wishes);
  }

  #forUnit({ unit, on }: Extract<Host, { id?: undefined }>): Partial<MachineSpec> {
    const { constraints = '', base } = this.bundle.applications.find(({ name }) => name === unit.application) ?? {};
    const spec = this.provision(`application ${unit.application}`, { constraints, base });
    return on ? { ...spec, hostRef: { name: this.#declare(on) } } : spec;
  }
}

/** `--map-machines`: the Machine for each of the bundle's numbers. `existing` takes those with the same id. */
function readMap(entries: string[], bundle: Bundle, { machines }: Deployed): Map<string, string> {
  const find = (wanted: string): string | undefined =>
    machines?.find((each) => !isDeleting(each) && [each.status.id, each.metadata.name].includes(wanted))?.metadata.name;
  const map = new Map<string, string>();
  for (const entry of entries.filter((each) => each !== 'existing')) {
    const [, id = '', wanted = ''] = /^(\d+)=([a-z0-9][a-z0-9./-]*)$/.exec(entry) ?? [];
    if (!bundle.machines.has(id))
      throw new Error(`"${entry}" maps no machine of the bundle; give --map-machines existing, or pairs such as 0=box`);
    const name = machines ? find(wanted) : /^\d+(\/|$)/.test(wanted) ? undefined : wanted;
    if (name === undefined)
      throw machines ? new Error(`machine "${wanted}" not found; see billet status`) : needsCluster();
    map.set(id, name);
  }
  if (!entries.includes('existing')) return map;
  if (!machines) throw needsCluster();
  for (const id of bundle.machines.keys()) {
    const name = map.get(id) ?? find(id);
    if (name !== undefined) map.set(id, name);
  }
  return map;
}

function needsCluster(): Error {
  return new Error(
    "--dry-run asks no cluster, so it cannot look up machines by id; give --map-machines each Machine's name",
  );
}
