import type { Logger } from 'pino';
import type { AgentPrograms } from '../artifacts/agent-programs.js';
import type { CharmStore } from '../artifacts/charm-store.js';
import type { Client } from '../kube/client.js';
import type { Clock } from '../kube/clock.js';
import { hasCode, isStale, messageOf } from '../kube/errors.js';
import { EventRecorder } from '../kube/events.js';
import { Queue } from '../kube/queue.js';
import { whenAborted } from '../kube/scope.js';
import { WRITES_IN_FLIGHT } from '../kube/write-lanes.js';
import type { Links } from '../links/links.js';
import type { ProviderFactory } from '../providers/factory.js';
import { reconcileApplication } from './application/reconcile.js';
import { Releases } from './application/releases.js';
import { CharmLibrary } from './charm/library.js';
import { reconcileCharm } from './charm/reconcile.js';
import type { UploadRoom } from './charm/upload-room.js';
import { Uploads } from './charm/uploads.js';
import { CloudAccess } from './cloud/access.js';
import { reconcileCloud } from './cloud/reconcile.js';
import { connectContainerTriggers } from './container/triggers.js';
import { connectPeerTriggers } from './firewall/peers.js';
import { pollCloud } from './instance/poll.js';
import { ProgressBook } from './instance/progress.js';
import { reconcileInstance } from './instance/reconcile.js';
import { reconcileMachine } from './machine/reconcile.js';
import type { Metrics } from './metrics.js';
import { Pacing } from './pacing.js';
import { nextReconcileId, traced } from './reconcile-log.js';
import { ModelIds } from './records/model-ids.js';
import { reconcileRelation } from './relation/reconcile.js';
import { SecretWatches } from './secret-watches.js';
import { connectSharingTriggers } from './sharing-triggers.js';
import { reconcileTask } from './task/reconcile.js';
import { answerRequest } from './unit/requests.js';
import { Resources } from './resources.js';
import { connectTriggers, onCharmContent, onCloudAccess } from './triggers.js';
import type { QueueName, Reconciler, Wake, World } from './world.js';

/** The queues that wait on clouds have no limit here: each Cloud has its own, so one that hangs holds up no other. */
const RECONCILERS: Record<QueueName, { reconcile: Reconciler; workers: number }> = {
  cloud: { reconcile: reconcileCloud, workers: Infinity },
  poll: { reconcile: pollCloud, workers: Infinity },
  instance: { reconcile: reconcileInstance, workers: Infinity },
  charm: { reconcile: reconcileCharm, workers: WRITES_IN_FLIGHT },
  application: { reconcile: reconcileApplication, workers: WRITES_IN_FLIGHT },
  machine: { reconcile: reconcileMachine, workers: WRITES_IN_FLIGHT },
  task: { reconcile: reconcileTask, workers: WRITES_IN_FLIGHT },
  // One, so that two Relations cannot both take the same pair of endpoints.
  relation: { reconcile: reconcileRelation, workers: 1 },
};

export interface ControllerOptions {
  client: Client;
  clock: Clock;
  log: Logger;
  metrics: Metrics;
  links: Links;
  providers: ProviderFactory;
  charmStore: CharmStore;
  uploadRoom: UploadRoom;
  programs: AgentPrograms;
  gateway: World['gateway'];
  installation: string;
  /** The namespaces to serve; all of them if absent. */
  namespaces: string[] | undefined;
  stop: AbortSignal;
}

export interface Controllers {
  world: World;
  /** Resolves after `stop`, when the last pass has ended. */
  stopped: Promise<void>;
}

/** Fills the caches, and only then starts the reconcilers. */
export async function startControllers(options: ControllerOptions): Promise<Controllers> {
  const { log, stop, charmStore } = options;
  const queues = new Map<QueueName, Queue>();
  const world = buildWorld(options, queues);
  for (const name of Object.keys(RECONCILERS) as QueueName[]) queues.set(name, buildQueue(name, world, options));
  connectTriggers(world);
  connectSharingTriggers(world);
  connectContainerTriggers(world);
  connectPeerTriggers(world);
  options.links.onRequest((agent, request) => answerRequest(world, agent, request));

  const stopped = whenAborted(stop).then(
    async () => void (await Promise.all([...queues.values()].map((queue) => queue.stop()))),
  );
  await world.resources.follow(options.namespaces, stop, (kind, error) => {
    const hint = hasCode(error, 404) ? '; are the CRDs installed?' : '';
    log.warn({ kind }, `cannot watch: ${messageOf(error)}${hint}`);
  });
  if (stop.aborted) return { world, stopped };
  for (const model of options.namespaces ?? charmStore.models())
    if (world.resources.charmsIn.count(model) === 0) world.charms.tidy(model, []);
  world.startedAt = options.clock.now().toISOString();
  for (const queue of queues.values()) queue.start();
  const observed = { world, queues };
  options.metrics.observed.add(observed);
  stop.addEventListener('abort', () => options.metrics.observed.delete(observed));
  return { world, stopped };
}

function buildWorld(
  {
    client,
    clock,
    log,
    metrics,
    links,
    providers,
    charmStore,
    uploadRoom,
    programs,
    gateway,
    installation,
    stop,
  }: ControllerOptions,
  queues: Map<QueueName, Queue>,
): World {
  const wake: Wake = (queue, key, how) => queues.get(queue)?.add(key, how);
  const resources = new Resources(client);
  const backlogOf = (namespace: string): number =>
    [...queues.values()].reduce(
      (sum, queue) => sum + queue.depthIn(namespace),
      resources.machineRecords.writesIn(namespace),
    );
  const credentials = new SecretWatches(client, stop, (key) => onCloudAccess(world, key));
  uploadRoom.count(resources.charms, stop);
  const uploads = new Uploads(client, uploadRoom);
  const charms = new CharmLibrary(charmStore, uploads, client, clock, stop, (key) => onCharmContent(world, key));
  const world: World = {
    resources,
    links,
    charms,
    programs,
    clouds: new CloudAccess({ resources, links, credentials, providers, installation, clock, metrics, stop, wake }),
    releases: new Releases(resources, charms),
    modelIds: new ModelIds(resources),
    grantedSecrets: new SecretWatches(client, stop, (key) => wake('application', key)),
    leases: new Map(),
    rollouts: new Map(),
    agentRollouts: new Map(),
    commits: new Map(),
    progress: new ProgressBook(() => clock.elapsed()),
    pacing: new Pacing({ clock, stop, wake, backlogOf }),
    witnessed: {
      machines: new Map(),
      applications: new Map(),
      relations: new Map(),
      tasks: new Map(),
      units: new Map(),
    },
    bereftRelations: new Set(),
    unsureExecuting: new Map(),
    unusedIds: new Map(),
    events: new EventRecorder(client, clock, (error) => log.debug(`cannot record an Event: ${messageOf(error)}`)),
    startedAt: '',
    gateway,
    metrics,
    clock,
    wake,
  };
  return world;
}

function buildQueue(name: QueueName, world: World, { clock, log, metrics, stop }: ControllerOptions): Queue {
  const { reconcile, workers } = RECONCILERS[name];
  const isTracing = log.isLevelEnabled('trace');
  return new Queue({
    clock,
    workers,
    async pass(key) {
      const context = { reconcile: nextReconcileId(), queue: name, key };
      const finish = metrics.reconcileSeconds.startTimer({ queue: name });
      try {
        const nextMs = await (isTracing ? traced(log, context, () => reconcile(world, key)) : reconcile(world, key));
        finish({ result: 'ok' });
        return nextMs;
      } catch (error) {
        finish({ result: isStale(error) ? 'stale' : 'error' });
        if (isStale(error) || stop.aborted) log.debug(context, messageOf(error));
        else log.error({ ...context, err: error }, 'reconcile failed');
        throw error;
      }
    },
  });
}
