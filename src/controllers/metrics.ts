import { Counter, Gauge, Histogram, type Registry } from 'prom-client';
import { kinds } from '../api/kinds.js';
import { MachineStatus } from '../api/machine.js';
import { isFault } from '../api/reasons.js';
import { UnitStatus } from '../api/unit.js';
import { verdictOf, type Verdict } from '../kube/conditions.js';
import type { Condition } from '../kube/objects.js';
import type { Queue } from '../kube/queue.js';
import type { World } from './world.js';

/** Running reconcilers. Their gauges are read from the caches at each scrape, and so cost nothing in between. */
export interface Observed {
  world: World;
  queues: Map<string, Queue>;
}

/** What the operator counts. It outlives each term as leader, as counters must. No label names an object. */
export class Metrics {
  readonly observed = new Set<Observed>();
  readonly reconcileSeconds: Histogram<'queue' | 'result'>;
  readonly apiCalls: Counter<'method' | 'code'>;
  readonly cloudCalls: Counter<'provider' | 'operation' | 'result'>;
  readonly provisioningAttempts: Counter<'result'>;
  readonly leader: Gauge;
  readonly crdsOutdated: Gauge;
  readonly namespacesWaiting: Gauge;

  constructor(registry: Registry) {
    const registers = [registry];
    this.reconcileSeconds = new Histogram({
      name: 'billet_reconcile_seconds',
      help: 'How long reconciles take. The result is ok, stale or error.',
      labelNames: ['queue', 'result'],
      registers,
    });
    this.apiCalls = new Counter({
      name: 'billet_api_calls_total',
      help: 'Answered calls to the API server.',
      labelNames: ['method', 'code'],
      registers,
    });
    this.cloudCalls = new Counter({
      name: 'billet_cloud_calls_total',
      help: 'Calls to providers. The result is ok, or the kind of error.',
      labelNames: ['provider', 'operation', 'result'],
      registers,
    });
    this.provisioningAttempts = new Counter({
      name: 'billet_provisioning_attempts_total',
      help: 'Finished tries at an instance. The result is Joined, or the reason for the failure.',
      labelNames: ['result'],
      registers,
    });
    this.leader = new Gauge({ name: 'billet_leader', help: '1 if this replica leads, else 0.', registers });
    this.crdsOutdated = new Gauge({
      name: 'billet_crds_outdated',
      help: 'CRDs that are missing, or older than this operator. It does nothing until there are none.',
      registers,
    });
    this.namespacesWaiting = new Gauge({
      name: 'billet_namespaces_waiting',
      help: 'Namespaces that this shard selects, and that another still holds.',
      registers,
    });
    for (const { name, help, labelNames = [], read } of SCRAPED) {
      const gauge: Gauge = new Gauge({
        name,
        help,
        labelNames,
        registers,
        collect: () => {
          gauge.reset();
          read([...this.observed], gauge);
        },
      });
    }
  }
}

interface Scraped {
  name: string;
  help: string;
  labelNames?: string[];
  read: (observed: Observed[], gauge: Gauge) => void;
}

const SCRAPED: Scraped[] = [
  {
    name: 'billet_queue_depth',
    help: 'Keys that wait for a reconcile.',
    labelNames: ['queue'],
    read(observed, gauge) {
      for (const { queues } of observed) for (const [queue, { depth }] of queues) gauge.inc({ queue }, depth);
    },
  },
  byState('billet_machines', 'Machines, by the state of their instance.', MachineStatus.shape.instance, (world) =>
    world.resources.machines.all().map(({ status }) => status.instance?.state ?? 'Pending'),
  ),
  byState('billet_machine_agents', 'Machines, by the state of their agent.', MachineStatus.shape.agent, (world) =>
    world.resources.machines.all().map(({ status }) => status.agent?.state ?? 'Pending'),
  ),
  byState('billet_units', 'Units, by the state of their agent.', UnitStatus.shape.agent, (world) =>
    world.resources.units.all().map(({ status }) => status.agent?.state ?? 'Allocating'),
  ),
  byState('billet_unit_workloads', 'Units, by the state of their workload.', UnitStatus.shape.workload, (world) =>
    world.resources.units.all().map(({ status }) => status.workload?.state ?? 'Unknown'),
  ),
  {
    name: 'billet_objects',
    help: 'Objects of each kind, by whether they are Ready, Reconciling or Stalled.',
    labelNames: ['kind', 'state'],
    read(observed, gauge) {
      for (const { kind } of observed.length > 0 ? kinds : [])
        for (const state of ['Ready', 'Reconciling', 'Stalled']) gauge.set({ kind, state }, 0);
      for (const [kind, verdict] of verdicts(observed)) gauge.inc({ kind, state: verdict?.state ?? 'Reconciling' });
    },
  },
  {
    name: 'billet_faults',
    help: 'Objects that a fault keeps from being Ready, by its reason.',
    labelNames: ['kind', 'reason'],
    read(observed, gauge) {
      for (const [kind, verdict] of verdicts(observed))
        if (verdict && isFault(verdict.reason)) gauge.inc({ kind, reason: verdict.reason });
    },
  },
  {
    name: 'billet_lock_held_seconds',
    help: "How long the longest present hold of a machine's lock has lasted; 0 if all are free.",
    read(observed, gauge) {
      const holds = observed.flatMap(({ world: { resources, clock } }) =>
        resources.machines.all().flatMap(({ status: { lock } }) => (lock ? +clock.now() - Date.parse(lock.since) : [])),
      );
      gauge.set(holds.reduce((longest, ms) => Math.max(longest, ms), 0) / 1000);
    },
  },
  {
    name: 'billet_agents_connected',
    help: 'Agents that have a working link to this replica.',
    read: (observed, gauge) => gauge.set(observed.reduce((sum, { world }) => sum + world.links.connectedCount, 0)),
  },
];

/** A leader gives every state a series, at 0 if need be. A standby gives none, since it does not know. */
function byState(
  name: string,
  help: string,
  field: { unwrap(): { shape: { state: { options: string[] } } } },
  statesIn: (world: World) => string[],
): Scraped {
  return {
    name,
    help,
    labelNames: ['state'],
    read(observed, gauge) {
      const states = observed.flatMap(({ world }) => statesIn(world));
      for (const state of observed.length > 0 ? field.unwrap().shape.state.options : [])
        gauge.set({ state }, states.filter((each) => each === state).length);
    },
  };
}

function* verdicts(observed: Observed[]): Generator<[kind: string, verdict: Verdict | undefined]> {
  for (const { world } of observed) {
    const { clouds, charms, machines, applications, units, relations, tasks } = world.resources;
    for (const store of [clouds, charms, machines, applications, units, relations, tasks]) {
      const objects: { status: { conditions: Condition[] } }[] = store.all();
      for (const { status } of objects) yield [store.kind.kind, verdictOf(status.conditions)];
    }
  }
}
