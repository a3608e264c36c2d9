import { setMaxListeners } from 'node:events';
import { Client } from '../kube/client.js';
import { Connection, type ConnectionOptions } from '../kube/connection.js';
import { Follower, type ModelEvent } from './follower.js';
import { OperatorHealth } from './operator-health.js';
import { requireModel } from './read-model.js';

/** With the client's grace, silence is noticed within 20 s. */
const WATCH_SECONDS = 10;
const DEADLINE_MS = 20_000;

export interface FollowOptions {
  /** Aborting it ends the iteration, with no error. */
  signal?: AbortSignal | undefined;
  /** Where the operator keeps its Lease; `billet-system` by default. */
  systemNamespace?: string | undefined;
  /** How many deltas may wait for a slow consumer before they are merged; 10,000 by default. */
  backlog?: number | undefined;
}

export interface WatchOptions extends ConnectionOptions, FollowOptions {
  /** The model; by default, the namespace of the kubeconfig's context. */
  namespace?: string | undefined;
}

/**
 * Watches a model with the caller's own kubeconfig: a `change` for each entity, `synced`, then deltas. An outage is a
 * `stale`, then what was missed, then `synced`. It throws if the model cannot be read at first, or access is lost.
 */
export async function* watchModel(options: WatchOptions = {}): AsyncGenerator<ModelEvent, void> {
  const connection = await Connection.open(options);
  for await (const events of watchInBatches(connection, options.namespace ?? connection.namespace, options)) {
    for (const event of events) {
      if (options.signal?.aborted) return;
      yield event;
    }
  }
}

/** The events of `watchModel`, as many at a time as are waiting. The first batch holds the whole snapshot. */
export async function* watchInBatches(
  connection: Connection,
  namespace: string,
  { signal, systemNamespace, backlog }: FollowOptions,
): AsyncGenerator<ModelEvent[], void> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  let wake = (): void => {};
  let failure: { error: unknown } | undefined;
  const end = (): void => {
    stop.abort();
    wake();
  };
  const fail = (error: unknown): void => {
    if (!stop.signal.aborted) failure = { error };
    end();
  };
  signal?.addEventListener('abort', end);
  if (signal?.aborted) end();

  const client = new Client(connection, { signal: stop.signal, watchSeconds: WATCH_SECONDS, deadlineMs: DEADLINE_MS });
  const follower = new Follower(() => wake(), backlog);
  const health = new OperatorHealth(client, namespace, systemNamespace);
  try {
    follower.run(client, namespace, stop.signal).catch(fail);
    const [problem] = await Promise.all([health.check(stop.signal), requireModel(client, namespace).catch(fail)]);
    follower.setOperatorProblem(problem);
    void health.follow(stop.signal, (latest) => follower.setOperatorProblem(latest));
    while (!stop.signal.aborted) {
      const events = follower.take();
      if (events.length > 0) yield events;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } catch (error) {
    fail(error);
  } finally {
    signal?.removeEventListener('abort', end);
    end();
  }
  if (failure) throw failure.error;
}
