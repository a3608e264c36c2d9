import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { kinds } from '../src/api/kinds.js';
import { freePort } from '../src/dev/identity.js';
import { Client } from '../src/kube/client.js';
import { Connection } from '../src/kube/connection.js';
import { type Kind, type KubeObject, namespaceKind } from '../src/kube/objects.js';
import { Store } from '../src/kube/store.js';
import { AGENT_FILE } from '../src/operator/package-files.js';
import { LocalHost } from '../src/providers/local/host.js';
import { type Cluster, startCluster } from '../test/support/cluster.js';
import { operatorProcess } from '../test/support/operators.js';

/** One line of the report. Both figures come from the same run, in milliseconds unless `unit` says otherwise. */
export interface Row {
  work: string;
  measured: number;
  baseline: { name: string; measured: number };
  unit?: string;
  /** The highest ratio of the two that meets the goal. */
  target?: number;
}

interface Manifest {
  kind: string;
  metadata: { name: string };
}

/** A real control plane, and the built operator as a process of its own with its default settings. */
export interface Rig {
  cluster: Cluster;
  /** An administrator's. */
  client: Client;
  /** The operator's `--local-dir`, and scratch space. */
  folder: string;
  gatewayPort: number;
  /** Makes a namespace. Its local instances are removed when the benchmark that made it ends. */
  newModel(): Promise<string>;
  create(namespace: string, ...manifests: Manifest[]): Promise<void>;
  /** Resolves as soon as a watch on a kind, or on one object of it, shows `isDone`. */
  until<T extends KubeObject>(
    kind: Kind<T>,
    where: { namespace?: string; name?: string },
    isDone: (objects: T[]) => boolean,
  ): Promise<void>;
}

/** A row for a figure that has a fixed limit in place of a baseline. */
export function limit(work: string, measured: number, most: number, unit?: string): Row {
  return { work, measured, baseline: { name: 'limit', measured: most }, unit, target: 1 };
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** `VmRSS` is what is resident now, and `VmHWM` the most that ever was. */
export function memoryMb(pid: number | undefined, field: 'VmRSS' | 'VmHWM'): number {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
}

export function median(samples: number[]): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)] ?? NaN;
}

/** Runs work and baseline in turn, after one round that warms both up, and gives the median of each. */
export async function paired(
  runs: number,
  work: () => Promise<number>,
  baseline: () => Promise<number>,
): Promise<[number, number]> {
  const rounds: [number, number][] = [];
  for (let round = 0; round <= runs; round++) rounds.push([await work(), await baseline()]);
  return [median(rounds.slice(1).map(([first]) => first)), median(rounds.slice(1).map(([, second]) => second))];
}

/** Each benchmark gets a rig of its own, so that what one leaves behind costs the next nothing. */
export async function withRig<T>(use: (rig: Rig) => Promise<T>, startsOperator = false): Promise<T> {
  const { cluster, stop } = await startCluster(['replicaset']);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'billet-bench-')));
  const gatewayPort = await freePort();
  const setting = { kubeconfig: cluster.operatorKubeconfig, namespaces: [], port: gatewayPort, folder, log: [] };
  const operator = startsOperator ? undefined : operatorProcess(setting, ['--local-dir', folder]);
  try {
    await operator?.serving;
    const client = new Client(await Connection.open(cluster));
    return await use({ cluster, client, folder, gatewayPort, ...helpers(client) });
  } finally {
    await operator?.stop();
    const host = new LocalHost({ folder, agentFile: AGENT_FILE });
    for (const { id } of host.labels()) await host.remove(id);
    rmSync(folder, { recursive: true, force: true });
    await stop();
  }
}

function helpers(client: Client): Pick<Rig, 'newModel' | 'create' | 'until'> {
  let models = 0;
  return {
    async newModel() {
      return (await client.create(namespaceKind, { metadata: { name: `bench-${models++}` } })).metadata.name;
    },
    async create(namespace, ...manifests) {
      for (const manifest of manifests) {
        const kind: Kind<KubeObject> = kinds.find((each) => each.kind === manifest.kind) ?? namespaceKind;
        await client.create(kind, { ...manifest, metadata: { ...manifest.metadata, namespace } });
      }
    },
    async until(kind, where, isDone) {
      const store = new Store(client, kind);
      const stop = new AbortController();
      await store.follow(where, stop.signal, console.error);
      await new Promise<void>((resolve) => {
        // One look for all the changes that came together, since a look reads every object.
        let look: NodeJS.Immediate | undefined;
        const check = (): void => {
          look = undefined;
          if (isDone(store.all())) resolve();
        };
        store.onChange(() => (look ??= setImmediate(check)));
        check();
      });
      stop.abort();
    },
  };
}
