import { randomBytes } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { expect, inject, onTestFailed, onTestFinished } from 'vitest';
import * as z from 'zod';
import { kinds } from '../../src/api/kinds.js';
import { conditionOf } from '../../src/api/resource.js';
import type { AgentPrograms } from '../../src/artifacts/agent-programs.js';
import { Metrics } from '../../src/controllers/metrics.js';
import { Client } from '../../src/kube/client.js';
import { Connection } from '../../src/kube/connection.js';
import {
  builtInKind,
  type Kind,
  type KubeObject,
  namespaceKind,
  ObjectMeta,
  secretKind,
} from '../../src/kube/objects.js';
import { AGENT_FILE } from '../../src/operator/package-files.js';
import { providerFactory } from '../../src/operator/providers.js';
import { LocalHost } from '../../src/providers/local/host.js';
import { MemoryCloud, type MemoryCloudOptions, type MemoryInstance } from '../../src/providers/memory/cloud.js';
import { SkippingClock } from './clock.js';
import type { Cluster } from './cluster.js';
import { incoherences } from './coherence.js';
import { type AnyObject, History } from './history.js';
import { charmFiles, charmFrom, cloud } from './manifests.js';
import {
  allowedNetworks,
  CLI,
  operatorInProcess,
  operatorProcess,
  type OperatorSetting,
  type RunningOperator,
} from './operators.js';
import { freePort } from './ports.js';
import { run } from './run.js';
import { eventually } from './wait.js';

const eventKind = builtInKind(
  'v1',
  'Event',
  'events',
  z.object({
    metadata: ObjectMeta,
    type: z.string(),
    reason: z.string(),
    message: z.string(),
    count: z.number(),
    involvedObject: z.object({ kind: z.string(), name: z.string() }),
  }),
);

export interface ModelOptions {
  /** Serves the model from a `MemoryCloud`, whose instances run real agents unless `agents` is false. */
  memory?: Pick<MemoryCloudOptions, 'zones' | 'lagMs' | 'firewall'> & { agents?: boolean };
  /** Runs the built `billet operator` as a process of its own, on real time. */
  ownProcess?: boolean;
  /** The spec of the Cloud named `default`; false for no Cloud. */
  cloud?: object | false;
  cluster?: Cluster;
  /** The gateway listens on this bridge, where containers reach it, and the operator may dial its network. */
  bridge?: OperatorSetting['bridge'];
  /** How many more namespaces the operator serves. They are in `model.others`, and are not made. */
  others?: number;
}

/**
 * A namespace on the real API server, with an operator of its own. When the test ends, everything is stopped, and
 * every status that was ever seen must have been coherent.
 */
export async function startModel(options: ModelOptions = {}) {
  const cluster = options.cluster ?? inject('cluster');
  const model = new Model(options, cluster, new Client(await Connection.open(cluster)), await freePort());
  onTestFailed(() => console.log(model.describe()));
  onTestFinished(() => model.finish());
  await model.start();
  return model;
}

export class Model {
  readonly namespace = `test-${randomBytes(4).toString('hex')}`;
  readonly others: string[];
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'billet-model-')));
  readonly host = new LocalHost({ folder: this.folder, agentFile: AGENT_FILE });
  readonly clock = new SkippingClock();
  readonly history = new History();
  readonly metrics = new Metrics(new Registry());
  readonly operatorLog: string[] = [];
  readonly memory: MemoryCloud;
  operator?: RunningOperator;
  /** What the next operator in this process hands to machines, if not the built agent. */
  programs?: AgentPrograms;
  readonly #watching = new AbortController();

  constructor(
    readonly options: ModelOptions,
    readonly cluster: Cluster,
    readonly client: Client,
    readonly port: number,
  ) {
    this.others = Array.from({ length: options.others ?? 0 }, (_, index) => `${this.namespace}-${index}`);
    const onPower = options.memory?.agents === false ? undefined : this.#powerAgent;
    this.memory = new MemoryCloud({ ...options.memory, now: this.clock.elapsed, onPower });
  }

  async start() {
    await this.client.create(namespaceKind, { metadata: { name: this.namespace } });
    await this.history.follow(this.client, this.namespace, this.#watching.signal);
    await this.startOperator();
    if (this.options.cloud !== false) await this.apply(cloud(this.options.cloud));
  }

  async startOperator() {
    const namespaces = [this.namespace, ...this.others];
    const setting = {
      kubeconfig: this.cluster.operatorKubeconfig,
      namespaces,
      port: this.port,
      bridge: this.options.bridge,
      folder: this.folder,
      log: this.operatorLog,
      programs: this.programs,
    };
    const backend = this.options.memory ? { memory: this.memory } : { local: this.host };
    const providers = providerFactory({ ...backend, allowNetworks: allowedNetworks(setting) });
    this.operator = this.options.ownProcess
      ? operatorProcess(setting)
      : await operatorInProcess(setting, providers, this.clock, this.metrics);
    await this.operator.serving;
  }

  async stopOperator() {
    await this.operator?.stop();
    this.operator = undefined;
  }

  async restartOperator() {
    await this.stopOperator();
    await this.startOperator();
  }

  async finish() {
    await this.stopOperator();
    this.#watching.abort();
    await Promise.all(this.host.labels().map(({ id }) => this.host.remove(id)));
    rmSync(this.folder, { recursive: true, force: true });
    expect(incoherences(this.history.seen)).toEqual([]);
  }

  /** A Charm named `test`: see `charmFiles`. */
  charm(hooks: Record<string, string> = {}, files: Record<string, string> = {}, name = 'test') {
    return charmFrom({ files: charmFiles(this.path('hooks.log'), hooks, files) }, name);
  }

  /** As `allHooks`, less those of leadership, which depend on which unit happened to come first. */
  hooks(unit?: string) {
    return this.allHooks(unit).filter((line) => !/(^| )leader-/.test(line));
  }

  /** The hooks that have begun, in order: those of one unit, or "<unit> <hook>" for all. */
  allHooks(unit?: string) {
    const lines = this.read('hooks.log').split('\n').filter(Boolean);
    return unit === undefined
      ? lines
      : lines.flatMap((line) => (line.startsWith(`${unit} `) ? [line.slice(unit.length + 1)] : []));
  }

  path(name: string) {
    return join(this.folder, name);
  }

  read(name: string) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : '';
  }

  /** Shell code that waits until the test calls `open` with the same name. */
  gate(name: string) {
    return `until [ -e '${this.path(name)}' ]; do sleep 0.05; done`;
  }

  open(name: string) {
    writeFileSync(this.path(name), '');
  }

  /** Server-side apply, one after another. */
  async apply(...manifests: { kind: string; metadata: { name: string; namespace?: string } }[]) {
    for (const each of manifests) {
      await this.client.apply(kindCalled(each.kind), {
        ...each,
        metadata: { namespace: this.namespace, ...each.metadata },
      });
    }
  }

  patch(kind: string, name: string, patch: object) {
    return this.client.patch(kindCalled(kind), this.#address(kind, name), patch) as Promise<AnyObject>;
  }

  annotate(kind: string, name: string, annotation: string, value: string | null = 'true') {
    return this.patch(kind, name, { metadata: { annotations: { [`billet.dev/${annotation}`]: value } } });
  }

  /** Begins deletion, and does not wait. */
  async delete(kind: string, name: string) {
    await this.client.delete(kindCalled(kind), await this.fetch(kind, name));
  }

  /** Straight from the API server. */
  fetch(kind: string, name: string) {
    return this.client.get(kindCalled(kind), this.#address(kind, name)) as Promise<AnyObject>;
  }

  /** As last watched. It throws if there is none, so it suits `eventually`. */
  get(kind: string, name: string) {
    const object = this.history.find(kind, name);
    if (!object) throw new Error(`there is no ${kind} ${name}`);
    return object;
  }

  names(kind: string) {
    return this.history.all(kind).map(({ metadata }) => metadata.name);
  }

  machineOf(unit: string) {
    return this.get('Machine', this.get('Unit', unit).spec.machineRef.name);
  }

  /** Waits for a condition that describes the object's latest generation, and gives the object. */
  async until(
    kind: string,
    name: string,
    type: string,
    expected: { status?: string; reason?: string; message?: string | RegExp } = {},
  ) {
    const { message, ...fields } = expected;
    const generation = (await eventually(() => this.fetch(kind, name))).metadata.generation;
    return eventually(() => {
      const object = this.get(kind, name);
      expect(
        object.status.observedGeneration,
        `the generation that ${kind} ${name} has observed`,
      ).toBeGreaterThanOrEqual(generation);
      expect(
        conditionOf(object, type),
        `${kind} ${name}: ${JSON.stringify(conditionOf(object, 'Ready'))}`,
      ).toMatchObject({ status: 'True', ...fields });
      if (message !== undefined) expect(conditionOf(object, type)!.message).toMatch(message);
      return object;
    });
  }

  ready(kind: string, name: string) {
    return this.until(kind, name, 'Ready');
  }

  unready(kind: string, name: string, reason: string, message?: string | RegExp) {
    return this.until(kind, name, 'Ready', { status: 'False', reason, message });
  }

  async gone(kind: string, name: string) {
    await eventually(() => expect(this.fetch(kind, name)).rejects.toMatchObject({ code: 404 }));
    await eventually(() => expect(this.history.find(kind, name)).toBeUndefined());
  }

  /** Waits for `check` while skipping through backoff and grace periods. */
  skipUntil<T>(check: () => T | Promise<T>, stepMs = 500) {
    return eventually(() => (this.clock.skip(stepMs), check()));
  }

  /** Gives the operator time to do what it should not: until it has made no write for a while. */
  async quiet(ms = 600) {
    for (let before = -1; before !== (before = this.history.seen.length + (await this.writes()));) {
      await new Promise((resolve) => setTimeout(resolve, ms));
    }
  }

  /** How many writes an operator in this process has made. */
  async writes() {
    const { values } = await this.metrics.apiCalls.get();
    return values.reduce((sum, { labels, value }) => sum + (labels.method === 'GET' ? 0 : value), 0);
  }

  async events() {
    return (await this.client.list(eventKind, { namespace: this.namespace })).items;
  }

  async secrets() {
    return (await this.client.list(secretKind, { namespace: this.namespace })).items;
  }

  /** The ids of the local instances. */
  instances() {
    return this.host
      .labels()
      .map(({ id }) => id)
      .sort();
  }

  pidOf(instanceId: string) {
    return Number(this.read(`instances/${instanceId}/pid`));
  }

  kubectl(args: string[], input?: string) {
    const common = [
      '--kubeconfig',
      this.cluster.kubeconfig,
      '--cache-dir',
      this.path('kubectl-cache'),
      '-n',
      this.namespace,
    ];
    return run(this.cluster.kubectl, [...common, ...args], { input });
  }

  /** Runs the built CLI as an administrator, in this model. */
  billet([command, ...args]: string[], input?: string) {
    const env = { ...process.env, KUBECONFIG: this.cluster.kubeconfig };
    return run(process.execPath, [CLI, command!, '--model', this.namespace, ...args], { env, input });
  }

  describe() {
    const objects = kinds.flatMap(({ kind }) =>
      this.history
        .all(kind)
        .map((each) => `${kind} ${each.metadata.name}: ${JSON.stringify(conditionOf(each, 'Ready'))}`),
    );
    return [...objects, ...this.operatorLog.slice(-15).map((line) => line.slice(0, 600).trim())].join('\n');
  }

  #address(kind: string, name: string) {
    return { name, namespace: kind === 'Namespace' ? undefined : this.namespace };
  }

  readonly #powerAgent = async ({ id: memoryId, owner, launch, addresses }: MemoryInstance, on: boolean) => {
    const id = `local-${memoryId.replace('-', '')}`;
    const label =
      this.host.label(id) ?? (on ? { ...this.host.create(id, owner, launch, ''), address: addresses[0]! } : undefined);
    if (label) await (on ? this.host.restart({ ...label, address: addresses[0]! }) : this.host.stop(label));
  };
}

export function kindCalled(name: string): Kind<KubeObject> {
  return [...kinds, secretKind, namespaceKind].find(({ kind }) => kind === name)!;
}
