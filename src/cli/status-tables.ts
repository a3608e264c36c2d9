import { stripVTControlCharacters, styleText } from 'node:util';
import table from 'text-table';
import type {
  ApplicationDocument,
  MachineDocument,
  StatusDocument,
  StatusField,
  UnitDocument,
} from '../model/status-document.js';
import { printable } from './terminal.js';

type Colour = 'green' | 'yellow' | 'red';
type Cell = string | StatusField | undefined;

const COLOURS: Record<Colour, string[]> = {
  green: ['active', 'idle', 'started', 'running'],
  yellow: ['allocating', 'executing', 'maintenance', 'pending', 'waiting', 'unknown'],
  red: ['blocked', 'error', 'lost', 'down', 'terminated'],
};

/** Juju's tables. The last column is never cut, since it holds the cause. */
export function statusTables(document: StatusDocument, inColour: boolean): string {
  const tables = [modelRows, applicationRows, unitRows, machineRows].map((rowsOf) => rowsOf(document));
  return tables.flatMap((rows) => (rows.length > 1 ? render(rows, inColour) : [])).join('\n');
}

function modelRows({ model, controller }: StatusDocument): Cell[][] {
  const note = model['model-status'].message;
  return [
    ['Model', 'Controller', 'Cloud/Region', 'Version', 'Timestamp', note && 'Notes'],
    [model.name, model.controller, model.cloud, model.version, controller.timestamp, note],
  ];
}

function applicationRows({ applications }: StatusDocument): Cell[][] {
  return [
    ['App', 'Version', 'Status', 'Scale', 'Charm', 'Channel', 'Rev', 'Exposed', 'Message'],
    ...Object.entries(applications).map(([name, application]) => [
      name,
      application.version,
      application['application-status'],
      scaleOf(application),
      application['charm-name'],
      '',
      String(application['charm-rev']),
      application.exposed ? 'yes' : 'no',
      withLife(application.life, application['application-status'].message),
    ]),
  ];
}

function scaleOf({ units = {} }: ApplicationDocument): string {
  const agents = Object.values(units).map((unit) => unit['juju-status'].current);
  const up = agents.filter((agent) => agent !== 'allocating' && agent !== 'lost').length;
  return up === agents.length ? String(up) : `${up}/${agents.length}`;
}

function unitRows({ applications }: StatusDocument): Cell[][] {
  const units = Object.values(applications).flatMap(({ units = {} }) => Object.entries(units));
  return [
    ['Unit', 'Workload', 'Agent', 'Machine', 'Public address', 'Ports', 'Message'],
    ...units.map(([name, unit]) => [
      name,
      unit['workload-status'],
      unit['juju-status'],
      unit.machine,
      unit['public-address'],
      '',
      withLife(unit['juju-status'].life, unitMessage(unit)),
    ]),
  ];
}

/** A unit that runs a hook names it, and one that waits for the lock names the holder. */
function unitMessage({ 'juju-status': agent, 'workload-status': { message = '' } }: UnitDocument): string {
  const hook = agent.message?.replace(/^running (\S+) hook/, '$1');
  return hook && ['executing', 'waiting'].includes(agent.current) ? `(${hook}) ${message}` : message;
}

function machineRows({ machines }: StatusDocument): Cell[][] {
  return [
    ['Machine', 'State', 'Address', 'Inst id', 'Base', 'AZ', 'Message'],
    ...Object.entries(machines).map(([id, machine]) => [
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
  const agentsOwn = instance.current === 'running' && agent.current !== 'started' ? agent.message : undefined;
  return agentsOwn ?? instance.message ?? instance.current;
}

function withLife(life: 'dying' | undefined, message = ''): string {
  return life ? `(${life}) ${message}` : message;
}

function render(rows: Cell[][], inColour: boolean): string {
  const cells = rows.map((row) => row.map((cell) => cellText(cell, inColour)));
  // Left out of the layout, which would pad every row to the longest message.
  const messages = cells.map((row) => row.splice(-1, 1, '|')[0]);
  const stringLength = (text: string): number => (inColour ? stripVTControlCharacters(text) : text).length;
  const lines = table(cells, { stringLength }).split('\n');
  return lines.map((line, index) => `${(line.slice(0, -1) + messages[index]).trimEnd()}\n`).join('');
}

function cellText(cell: Cell, inColour: boolean): string {
  if (typeof cell !== 'object') return printable(cell ?? '');
  const colour = inColour && (Object.keys(COLOURS) as Colour[]).find((each) => COLOURS[each].includes(cell.current));
  return colour ? styleText(colour, cell.current, { validateStream: false }) : cell.current;
}
