import { styleText } from 'node:util';
import { conditionOf } from '../../api/resource.js';
import { causeOf } from '../../model/readiness.js';
import type {
  ApplicationDocument,
  MachineDocument,
  StatusDocument,
  StatusField,
  UnitDocument,
} from '../../model/status-document.js';
import { type Formed, Topology } from '../../model/topology.js';
import { type Delta, entitiesOf } from '../../model/view.js';
import { inColumns } from '../terminal/columns.js';
import { printable } from '../terminal/text.js';

type Colour = 'green' | 'yellow' | 'red';
type Cell = string | StatusField | undefined;
/** By unit, such as `web/0`. */
export type Causes = Record<string, string>;

const COLOURS: Record<Colour, string[]> = {
  green: ['active', 'idle', 'started', 'running'],
  yellow: ['allocating', 'executing', 'maintenance', 'pending', 'waiting', 'unknown'],
  red: ['blocked', 'error', 'lost', 'down', 'terminated'],
};

/** Juju's tables. The last column is never cut, since it holds the cause. */
export function statusTables(document: StatusDocument, causes: Causes, inColour: boolean): string {
  const tables = [modelRows(document), applicationRows(document), unitRows(document, causes), machineRows(document)];
  return tables.flatMap((rows) => (rows.length > 1 ? render(rows, inColour) : [])).join('\n');
}

/** What keeps units that show as idle from being Ready, other than their workloads. Juju's document has no place for it. */
export function hiddenCauses(snapshot: Delta[]): Causes {
  const causes: Causes = {};
  for (const unit of entitiesOf(snapshot, 'unit')) {
    const ready = conditionOf({ status: unit }, 'Ready');
    const looksIdle = unit.agent.state === 'Idle' || unit.agent.state === 'Error';
    if (looksIdle && ready?.status === 'False' && !/^(Workload|HookFailed)/.test(ready.reason))
      causes[unit.jujuName] = ready.message;
  }
  return causes;
}

/** Those that have formed, then each Relation that has not, with the cause. */
export function relationTable(snapshot: Delta[]): string {
  const spelled = ({ application, endpoint }: { application: string; endpoint?: string }): string =>
    endpoint === undefined ? application : `${application}:${endpoint}`;
  const formed = new Topology(snapshot).relations.map((relation) => [
    ...[0, -1].flatMap((index) => relation.ends.map(spelled).at(index) ?? []),
    relation.interface,
    typeOf(relation),
    withLife(relation.dying ? 'dying' : undefined, relation.message),
  ]);
  const unformed = entitiesOf(snapshot, 'relation')
    .filter(({ id, wantedEndpoints }) => id === undefined && wantedEndpoints.length > 0)
    .map((relation) => [...relation.wantedEndpoints.map(spelled), '', '', `(not formed) ${causeOf(relation)}`]);
  const rows = [...formed.sort(), ...unformed.sort()];
  const titles = ['Integration provider', 'Requirer', 'Interface', 'Type', 'Message'];
  return rows.length > 0 ? `\n${render([titles, ...rows], false)}` : '';
}

function typeOf({ ends, scope }: Formed): string {
  return ends.length === 1 ? 'peer' : scope === 'container' ? 'subordinate' : 'regular';
}

function modelRows({ model, controller }: StatusDocument): Cell[][] {
  const note = model['model-status'].message;
  return [
    ['Model', 'Controller', 'Cloud/Region', 'Version', 'Timestamp', note && 'Notes'],
    [model.name, model.controller, model.cloud, model.version, controller.timestamp, note],
  ];
}

/** Each unit, followed by its subordinates. */
function unitsIn(applications: StatusDocument['applications']): { name: string; unit: UnitDocument; indent: string }[] {
  const listed = (units: ApplicationDocument['units'], indent: string): ReturnType<typeof unitsIn> =>
    Object.entries(units ?? {}).flatMap(([name, unit]) => [{ name, unit, indent }, ...listed(unit.subordinates, '  ')]);
  return Object.values(applications).flatMap(({ units }) => listed(units, ''));
}

function applicationRows({ applications }: StatusDocument): Cell[][] {
  const agents = new Map(Object.keys(applications).map((name): [string, string[]] => [name, []]));
  for (const { name, unit } of unitsIn(applications))
    agents.get(name.split('/')[0] ?? '')?.push(unit['juju-status'].current);
  return [
    ['App', 'Version', 'Status', 'Scale', 'Charm', 'Channel', 'Rev', 'Exposed', 'Message'],
    ...Object.entries(applications).map(([name, application]) => [
      name,
      application.version,
      application['application-status'],
      scaleOf(agents.get(name)),
      application['charm-name'],
      application['charm-channel'],
      String(application['charm-rev']),
      application.exposed ? 'yes' : 'no',
      withLife(application.life, application['application-status'].message),
    ]),
  ];
}

function scaleOf(agents: string[] = []): string {
  const up = agents.filter((agent) => agent !== 'allocating' && agent !== 'lost').length;
  return up === agents.length ? String(up) : `${up}/${agents.length}`;
}

function unitRows({ applications }: StatusDocument, causes: Causes): Cell[][] {
  return [
    ['Unit', 'Workload', 'Agent', 'Machine', 'Public address', 'Ports', 'Message'],
    ...unitsIn(applications).map(({ name, unit, indent }) => [
      `${indent}${name}${unit.leader ? '*' : ''}`,
      unit['workload-status'],
      unit['juju-status'],
      unit.machine,
      unit['public-address'],
      unit['open-ports']?.join(','),
      withLife(unit['juju-status'].life, unitMessage(unit, causes[name])),
    ]),
  ];
}

/** A unit that runs a hook names it, and one that waits for the lock names the holder. An idle one gives its `cause`. */
function unitMessage(
  { 'juju-status': agent, 'workload-status': { message = '' } }: UnitDocument,
  cause?: string,
): string {
  if (cause) return cause.endsWith(message) ? cause : `(${cause}) ${message}`;
  const hook = agent.message?.replace(/^running (?:(\S+) hook|action (\S+))/, '$1$2');
  return hook && ['executing', 'waiting'].includes(agent.current) ? `(${hook}) ${message}` : message;
}

function machineRows({ machines }: StatusDocument): Cell[][] {
  const all = Object.entries(machines).flatMap((entry) => [entry, ...Object.entries(entry[1].containers ?? {})]);
  return [
    ['Machine', 'State', 'Address', 'Inst id', 'Base', 'AZ', 'Message'],
    ...all.map(([id, machine]) => [
      id,
      machine['juju-status'],
      machine['dns-name'],
      machine['instance-id'],
      machine.base && `${machine.base.name}@${machine.base.channel}`,
      /availability-zone=(\S+)/.exec(machine.hardware ?? '')?.[1],
      withLife(machine['juju-status'].life, machineMessage(machine)),
    ]),
  ];
}

/** The cloud's words, unless all is well there and the trouble is with the agent. */
function machineMessage({ 'juju-status': agent, 'machine-status': instance }: MachineDocument): string {
  const agentsOwn = instance.current === 'running' ? agent.message || undefined : undefined;
  return agentsOwn ?? instance.message ?? instance.current;
}

function withLife(life: 'dying' | undefined, message = ''): string {
  return life ? `(${life}) ${message}` : message;
}

function render(rows: Cell[][], inColour: boolean): string {
  return inColumns(rows.map((row) => row.map((cell) => cellText(cell, inColour))));
}

function cellText(cell: Cell, inColour: boolean): string {
  if (typeof cell !== 'object') return printable(cell ?? '');
  const colour = inColour && (Object.keys(COLOURS) as Colour[]).find((each) => COLOURS[each].includes(cell.current));
  return colour ? styleText(colour, cell.current, { validateStream: false }) : cell.current;
}
