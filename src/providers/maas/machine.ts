import * as z from 'zod';
import { toQuantity } from '../../api/constraints.js';
import { ProviderError } from '../error.js';
import type { Instance } from '../provider.js';
import { TAGS } from '../shared/ownership.js';
import type { MaasApi } from './api.js';

export const STATUS = {
  deployed: 6,
  broken: 8,
  deploying: 9,
  allocated: 10,
  failedDeployment: 11,
  releasing: 12,
  failedReleasing: 13,
  erasing: 14,
  failedErasing: 15,
} as const;

const ERRORS_SHOWN = 5;

export const Machine = z.object({
  system_id: z.string().regex(/^[\w-]+$/),
  hostname: z.string(),
  owner: z.string().nullable(),
  workload_annotations: z.record(z.string(), z.string()),
  locked: z.boolean(),
  status: z.int(),
  status_name: z.string(),
  status_message: z.string().nullish(),
  error_description: z.string().nullish(),
  power_state: z.string(),
  zone: z.object({ name: z.string() }),
  /** Such as `amd64/generic`. */
  architecture: z.string().nullable(),
  cpu_count: z.int(),
  /** In MiB. */
  memory: z.number(),
  boot_disk: z.object({ size: z.number() }).nullish(),
  ip_addresses: z.array(z.string()),
});
export type Machine = z.infer<typeof Machine>;

const Events = z.object({
  events: z.array(z.object({ level: z.string(), type: z.string(), description: z.string() })),
});

export function pathOf({ system_id: id }: Pick<Machine, 'system_id'>): string {
  return `machines/${encodeURIComponent(id)}/`;
}

/** A machine that has only just been allocated shows no key yet. */
export function toInstance(machine: Machine, key = machine.workload_annotations[TAGS.key] ?? ''): Instance {
  const { architecture, cpu_count: cores, memory, boot_disk: disk } = machine;
  const hardware = {
    arch: architecture?.split('/')[0],
    cores,
    memory: toQuantity(memory * 2 ** 20),
    rootDisk: disk ? toQuantity(disk.size) : undefined,
  };
  const addresses = machine.ip_addresses.toSorted((a, b) => Number(a.includes(':')) - Number(b.includes(':')));
  return { id: machine.system_id, key, ...stateOf(machine), zone: machine.zone.name, hardware, addresses };
}

function stateOf(machine: Machine): Pick<Instance, 'state' | 'message'> {
  const { status, status_name: name, status_message: latest, hostname } = machine;
  switch (status) {
    case STATUS.allocated:
    case STATUS.deploying:
      return { state: 'starting', message: latest && latest !== name ? `${name}: ${latest}` : name };
    case STATUS.deployed:
      return machine.power_state === 'off'
        ? { state: 'stopped', message: `${hostname} is powered off` }
        : { state: 'running', message: `Deployed on ${hostname}` };
    case STATUS.failedDeployment:
    case STATUS.broken:
      return { state: 'failed', message: describeFailure(machine) };
    default:
      // Rescue mode, tests, or on its way out.
      return { state: 'stopped', message: `${hostname}: ${name}` };
  }
}

export function describeFailure(machine: Machine, errors: string[] = []): string {
  const summary = machine.error_description || machine.status_message;
  const causes = [...errors.filter((each) => !summary || !each.includes(summary)), ...(summary ? [summary] : [])];
  return `${machine.status_name} on ${machine.hostname}: ${causes.join('; ') || 'MAAS gave no reason'}`;
}

/** A machine says only that its installation failed. What went wrong is in the errors since its deployment began. */
export async function explainFailure(api: MaasApi, machine: Machine, signal: AbortSignal): Promise<string> {
  const query = { op: 'query', id: machine.system_id, level: 'INFO', limit: '100' };
  const reply = await api.get(Events, 'events/', query, signal).catch((error: ProviderError) => error);
  if (reply instanceof ProviderError)
    return `${describeFailure(machine)} (its events cannot be read: ${reply.message})`;
  const start = reply.events.findIndex(({ type }) => type === 'Deploying');
  const errors = reply.events
    .slice(0, start < 0 ? undefined : start)
    .filter(({ level }) => level === 'ERROR' || level === 'CRITICAL')
    .map(({ type, description }) => (description ? `${type} - ${description}` : type));
  return describeFailure(machine, [...new Set(errors.reverse())].slice(0, ERRORS_SHOWN));
}
