import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, inject } from 'vitest';
import { kinds } from '../../../src/api/kinds.js';
import { LOOPBACK_NETWORKS } from '../../../src/artifacts/network-guard.js';
import { type ModelEvent, watchModel } from '../../../src/index.js';
import { Client } from '../../../src/kube/client.js';
import { Connection } from '../../../src/kube/connection.js';
import { hasCode, ignoring, messageOf } from '../../../src/kube/errors.js';
import { type KubeObject, namespaceKind } from '../../../src/kube/objects.js';
import { providerFactory } from '../../../src/operator/providers.js';
import { ProviderError } from '../../../src/providers/error.js';
import type { Faults, MemoryInstance } from '../../../src/providers/memory/cloud.js';
import { readSnapshot } from '../../../src/watch/read-model.js';
import { type ApiCall, type ApiProxy, type Mishap, openApiProxy } from '../../support/api-proxy.js';
import type { Cluster } from '../../support/cluster.js';
import { Model } from '../../support/model.js';
import { operatorInProcess } from '../../support/operators.js';
import { marks } from '../../support/streams.js';
import { eventually } from '../../support/wait.js';
import { charm, type CharmName } from './charms.js';
import { Fleet } from './fleet.js';
import { unsettled, violations, watcherSeesWhatReaderSees } from './promises.js';
import { Relay } from './relay.js';

const TICK_MS = 25;
/** A rig gives up after this many ticks in which nothing moved. Each takes longer on a busy machine. */
const PATIENCE = Number(process.env.FAULTS_PATIENCE ?? 1500);
/** And after this many writes with no end in sight. */
const MAX_WRITES = 3000;
const MAX_WAIT_MS = 600_000;
/** Longer than any period of the operator's but the backoff of a refused create. */
const LONG_SKIP_MS = 70_000;

/** What a step can be made to suffer. Only a write to the API server can be refused with a code. */
export type Trouble = Mishap | { crash: 'before' | 'after' };

/** Runs `test` on a new rig, and clears up. A failure comes with the state of the model. */
export async function withRig<T>(test: (rig: Rig) => Promise<T>, cluster = inject('cluster')) {
  const rig = new Rig(cluster, new Client(await Connection.open(cluster)), await Relay.open());
  try {
    await rig.start();
    return await test(rig);
  } catch (error) {
    throw Object.assign(error as Error, { message: `${messageOf(error)}\n\n${rig.describe()}` });
  } finally {
    await rig.finish();
  }
}

/** A Namespace goes at a moment of Kubernetes' own choosing, once it is empty. */
function emptyIfDeleted(error: Error) {
  if (hasCode(error.cause, 404)) return [];
  throw error;
}

/** For `.catch` in a long test, which should not keep a failure to itself until its end. */
export function told(error: Error) {
  console.error(error.message);
  return error;
}

/**
 * A model whose operator reaches the real API server through a faulty network, and can be cut dead at any step: a
 * write to the API server, or a call to the cloud. `settle` holds it to the promises.
 */
export class Rig extends Model {
  readonly fleet = new Fleet();
  /** Between the operator and the API server, and between watchers and the API server. */
  proxy!: ApiProxy;
  watchersProxy!: ApiProxy;
  readonly streams: ModelEvent[][] = [];

  /** Decides what befalls each step, given a name for it such as `PUT units/web-0/status` or `cloud ensure`. */
  troubles: (step: string) => Trouble | undefined = () => undefined;
  /** The steps so far, less Events, which nothing depends on. */
  readonly steps: string[] = [];
  cloudFaults: Omit<Faults, 'beforeReply'> = {};
  /** All that the cloud has said in its failures. */
  readonly cloudSays = new Set<string>();
  /** It cannot be asked, or will not destroy. */
  isCloudDown = false;
  mayStayUnclaimed = false;

  /** The instances that billet has destroyed, with their Machines; and those that the test has. */
  readonly destroyed = new Map<string, string>();
  readonly terminated = new Set<string>();
  /** The Machines that were given an instance while they had one. */
  readonly twins: string[] = [];
  /** What the test has asked to be removed since the last `settle`. */
  asked = this.#nothingAsked();

  #watching = new AbortController();
  #restarting: Promise<void> | undefined;
  #isDead = true;
  #writes = 0;

  constructor(
    cluster: Cluster,
    client: Client,
    private readonly relay: Relay,
  ) {
    super({ memory: { agents: false } }, cluster, client, relay.port);
    this.fleet.moment = () => this.history.seen.length;
    this.memory.options.onPower = (instance, on) => (this.#notePower(instance, on), this.fleet.onPower(instance, on));
    this.#interceptCloud();
  }

  override async start() {
    await this.client.create(namespaceKind, { metadata: { name: this.namespace } });
    await this.#connect();
    await this.startOperator();
  }

  /** Loses the cluster, with no word to the operator, and goes on in another that has only the empty namespace. */
  async moveTo(cluster: Cluster) {
    await this.stopOperator();
    this.#disconnect();
    Object.assign(this, { cluster, client: new Client(await Connection.open(cluster)) });
    await this.client.create(namespaceKind, { metadata: { name: this.namespace } });
    await this.#connect();
  }

  override async startOperator() {
    const { namespace, others, folder, operatorLog: log } = this;
    const { kubeconfig } = this.proxy;
    const setting = { kubeconfig, namespaces: [namespace, ...others], port: 0, advertisedPort: this.port, folder, log };
    const providers = providerFactory({ memory: this.memory, allowNetworks: LOOPBACK_NETWORKS });
    const operator = (this.operator = await operatorInProcess(setting, providers, this.clock));
    this.#isDead = false;
    const port = await operator.serving;
    if (this.#isDead) return;
    this.relay.leadTo(port as number);
    this.fleet.redial();
  }

  /** From this very moment, nothing that the operator does reaches the API server, the cloud or an agent. */
  override async stopOperator() {
    this.#isDead = true;
    this.relay.cut();
    await this.operator?.stop();
  }

  crash() {
    const [earlier, stopped] = [this.#restarting, this.stopOperator()];
    const restarting = (this.#restarting = Promise.all([earlier, stopped])
      .then(() => this.startOperator())
      .finally(() => this.#restarting === restarting && (this.#restarting = undefined)));
  }

  async revived() {
    while (this.#restarting) await this.#restarting;
  }

  override async finish() {
    this.troubles = () => undefined;
    await this.revived();
    await this.stopOperator();
    this.#disconnect();
    this.relay.close();
    await this.fleet.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Adds a watcher, which must see what a reader sees. */
  async watch({ backlog, pauseMs = 0 }: { backlog?: number; pauseMs?: number } = {}) {
    const events: ModelEvent[] = [];
    const { namespace, watchersProxy } = this;
    const where = { kubeconfig: watchersProxy.kubeconfig, namespace, systemNamespace: namespace };
    const follow = async () => {
      for await (const event of watchModel({ ...where, backlog, signal: this.#watching.signal })) {
        events.push(event);
        if (pauseMs > 0) await sleep(pauseMs);
      }
    };
    this.streams.push(events);
    // It gives up on a network that fails before its first snapshot.
    await Promise.race([follow(), this.waitFor(() => expect(marks(events)).toContain('synced'))]);
  }

  charmOf(name: CharmName, version?: number) {
    return charm(name, this.fleet.actionLog, version);
  }

  instanceOf(machine: string): string {
    return this.get('Machine', machine).status.instance.id;
  }

  /** Ends an instance behind billet's back. */
  terminate(id: string) {
    this.terminated.add(id);
    return this.memory.terminate(id);
  }

  /** Lets this many more units that have run be removed, by Application. */
  allow(units: Record<string, number>) {
    for (const [name, count] of Object.entries(units)) this.asked.units[name] = (this.asked.units[name] ?? 0) + count;
  }

  /** Lets time pass until `expected` no longer throws and all has come to rest. Throws if a promise was broken. */
  async settle(expected: () => unknown = () => {}) {
    await this.rest(expected);
    this.asked = this.#nothingAsked();
  }

  /** As `settle`, for a rest at which some of what was asked for may still be held up. */
  async rest(expected: () => unknown = () => {}) {
    const writesBefore = this.#writes;
    let [idleTicks, hasSkipped] = [0, false];
    this.fleet.redial();
    let lastOpen = ['it never rests'];
    while (idleTicks < PATIENCE && this.#writes - writesBefore < MAX_WRITES) {
      const writes = this.#writes;
      const isIdle = await this.tick();
      if (this.#writes !== writes) [idleTicks, hasSkipped] = [0, false];
      else idleTicks++;
      if (!isIdle) continue;
      const open = await this.#unsettled(expected, hasSkipped);
      if (open.length > 0) lastOpen = open;
      if (open.length === 0 && hasSkipped && this.#writes === writes) return this.#audit();
      hasSkipped = open.length === 0;
      this.clock.skip(hasSkipped ? LONG_SKIP_MS : Math.min(idleTicks * 250, 9000));
      // An agent that can get in does so before more time is skipped, or it would count as down.
      if (idleTicks < 4 || idleTicks % 4 === 0) this.fleet.redial();
      await sleep(hasSkipped ? 2 * TICK_MS : Math.min(idleTicks, TICK_MS));
    }
    throw new Error(['P6: it does not settle', ...lastOpen, ...violations(this)].join('\n'));
  }

  /** Waits a moment, and tells whether nothing was under way in it. Delayed watches deliver only then. */
  async tick() {
    const activity = () => this.#writes + this.history.seen.length + this.fleet.hooks.length;
    const before = activity();
    await sleep(TICK_MS);
    await this.revived();
    if (activity() !== before || this.proxy.counts.inFlight > 0 || this.fleet.isBusy) return false;
    return !this.proxy.flush();
  }

  /** Waits with no time skipped, and nothing delayed delivered. */
  waitFor(check: () => unknown) {
    return eventually(check, MAX_WAIT_MS);
  }

  /** The inherited one uses `rejects`, which vitest may charge to another test that runs at the same time. */
  override async gone(kind: string, name: string) {
    await this.waitFor(() => {
      expect(this.history.versions(kind, name)).not.toEqual([]);
      expect(this.history.find(kind, name)).toBeUndefined();
    });
  }

  /** Waits for a lull, with no promise checked and no time skipped. */
  async lull() {
    while (!(await this.tick()));
  }

  /** Removes an object in spite of its finalizers, with no teardown. */
  async erase(kind: string, name: string) {
    await this.patch(kind, name, { metadata: { finalizers: null } });
    await this.delete(kind, name).catch(ignoring(404));
  }

  override describe() {
    const hooks = this.fleet.hooks.slice(-12).map(({ unit, event }) => `${unit} ${event.kind}`);
    const writes = this.steps.filter((step) => !/^cloud (account|list|observe)/.test(step)).slice(-30);
    return [
      super.describe(),
      `last steps: ${writes.join(', ')}`,
      ...this.fleet.log.slice(-5),
      `last hooks: ${hooks.join(', ')}`,
    ].join('\n');
  }

  /** `thorough` also reads the model afresh, to compare it with what has been watched. */
  async #unsettled(expected: () => unknown, thorough: boolean) {
    const open = unsettled(this);
    try {
      await expected();
    } catch (error) {
      const { actual } = error as { actual?: unknown };
      open.push(messageOf(error) + (typeof actual === 'object' ? `; it is ${JSON.stringify(actual)}` : ''));
    }
    if (open.length > 0 || !thorough) return open;
    const { client, namespace, history } = this;
    const [read, ...lists] = await Promise.all([
      this.streams.length > 0 ? readSnapshot(client, namespace).catch(emptyIfDeleted) : [],
      ...kinds.map((kind) => client.list(kind as never, { namespace })),
    ]);
    const versions = (objects: KubeObject[]) =>
      objects
        .map(({ metadata }) => metadata.resourceVersion)
        .sort()
        .join();
    const isCurrent = kinds.every(({ kind }, index) => versions(lists[index]!.items) === versions(history.all(kind)));
    if (!isCurrent) return ["the test's own watch is behind"];
    return [...unsettled(this), ...this.streams.flatMap((events) => [...watcherSeesWhatReaderSees(events, read)])];
  }

  #audit() {
    const found = violations(this);
    if (found.length > 0) throw new Error(found.join('\n'));
  }

  #nothingAsked() {
    const before = {
      since: this.history.seen.length,
      destroyedBefore: this.destroyed.size,
      hooksBefore: this.fleet.hooks.length,
    };
    return {
      units: {} as Record<string, number>,
      machines: new Set<string>(),
      force: false,
      unrelate: false,
      ...before,
    };
  }

  async #connect() {
    this.#watching = new AbortController();
    this.proxy = await openApiProxy(this.cluster.operatorKubeconfig, this.path('operator.kubeconfig'));
    this.watchersProxy = await openApiProxy(this.cluster.kubeconfig, this.path('watchers.kubeconfig'));
    this.proxy.faults.mishap = (call) => this.#onApiCall(call);
    await this.history.follow(this.client, this.namespace, this.#watching.signal);
    await this.watch();
  }

  #disconnect() {
    this.#watching.abort();
    this.streams.length = 0;
    this.proxy?.close();
    this.watchersProxy?.close();
  }

  #onApiCall({ method, path }: ApiCall): Mishap | undefined {
    if (this.#isDead) return { lose: 'request' };
    const [, object] = path.split(`/namespaces/${this.namespace}/`);
    if (method === 'GET' || !object || object.startsWith('events')) return undefined;
    this.#writes++;
    const trouble = this.#take(`${method} ${object}`);
    if (!trouble || !('crash' in trouble)) return trouble;
    const { operator } = this;
    return { lose: trouble.crash === 'before' ? 'request' : 'reply', onLost: () => this.#crashIfStill(operator) };
  }

  #interceptCloud() {
    const afterwards = new Map<string, () => void>();
    const lost = () => new ProviderError('unavailable', 'the connection broke');
    this.memory.faults = {
      failLate: (launch) => {
        const failure = this.cloudFaults.failLate?.(launch);
        if (failure) this.cloudSays.add(failure.message);
        return failure;
      },
      refuse: (operation, launch) => {
        if (this.#isDead) return lost();
        const refusal = this.cloudFaults.refuse?.(operation, launch);
        if (refusal) return (this.cloudSays.add(refusal.message), refusal);
        const [trouble, { operator }] = [this.#take(`cloud ${operation}`), this];
        if (!trouble || 'refuse' in trouble) return undefined;
        const strike = () => void ('crash' in trouble && this.#crashIfStill(operator));
        if (('crash' in trouble ? trouble.crash : trouble.lose).match(/before|request/)) return (strike(), lost());
        afterwards.set(operation, strike);
        return undefined;
      },
      beforeReply: (operation) => {
        const strike = afterwards.get(operation);
        if (!afterwards.delete(operation)) return;
        strike?.();
        throw lost();
      },
    };
  }

  #take(step: string) {
    const name = step.replace(/(-\d+)-[a-z0-9]{5}\b/, '$1-made');
    this.steps.push(name);
    return this.troubles(name);
  }

  #crashIfStill(operator: Rig['operator']) {
    if (this.operator === operator && !this.#isDead) this.crash();
  }

  #notePower({ id, launch: { machine }, owner }: MemoryInstance, on: boolean) {
    const { instances } = this.memory;
    if (!on && !instances.has(id) && !this.terminated.has(id)) this.destroyed.set(id, machine);
    const same = [...instances.values()].filter(
      (each) => each.launch.machine === machine && each.owner.namespace === owner.namespace,
    );
    if (on && same.length > 1 && !this.mayStayUnclaimed) this.twins.push(machine);
  }
}
