import { Cache } from '../kube/cache.js';
import type { Client } from '../kube/client.js';
import { pause, systemClock } from '../kube/clock.js';
import { hasCode, messageOf } from '../kube/errors.js';
import { listWatch } from '../kube/list-watch.js';
import { Backlog } from '../model/backlog.js';
import { ENTITY_KINDS, type EntityKind, type Objects } from '../model/entities.js';
import { sourceKinds } from '../model/entity-kinds.js';
import { type Delta, ModelView } from '../model/view.js';
import { withNextStep } from './read-model.js';

const RELIST_PAUSE_MS = 1000;

/** All deltas before it add up to the model as it is. It follows the snapshot, and ends a `stale`. */
export interface Synced {
  type: 'synced';
}

/** Until the next `synced`, what the consumer holds may be out of date. */
export interface Stale {
  type: 'stale';
  /** `api-server`: changes may not be arriving. `operator`: they arrive, but nothing is writing status. */
  source: 'api-server' | 'operator';
  message: string;
}

export type ModelEvent = Delta | Synced | Stale;

/** Keeps a view of one model current, however slowly its events are taken. */
export class Follower {
  readonly #view = new ModelView();
  readonly #backlog: Backlog;
  readonly #unlisted = new Set(ENTITY_KINDS);
  readonly #outages = new Map<EntityKind, string>();
  readonly #onNews: () => void;
  #operatorProblem: string | undefined;
  #told: 'nothing' | 'synced' | Stale['source'] = 'nothing';

  constructor(onNews: () => void, backlogLimit?: number) {
    this.#backlog = new Backlog(this.#view, backlogLimit);
    this.#onNews = onNews;
  }

  /** Runs until `signal` aborts. It throws if the model cannot be read at the start, or the right to do so is lost. */
  async run(client: Client, namespace: string, signal: AbortSignal): Promise<void> {
    await Promise.all(ENTITY_KINDS.map((kind) => this.#follow(client, kind, namespace, signal)));
  }

  setOperatorProblem(problem: string | undefined): void {
    this.#operatorProblem = problem;
    this.#onNews();
  }

  /** The events since the last call. There are none until every kind has been listed. */
  take(): ModelEvent[] {
    if (this.#unlisted.size > 0) return [];
    const deltas = this.#backlog.take();
    const standing = this.#standing();
    const told = this.#told;
    this.#told = standing.type === 'synced' ? 'synced' : standing.source;
    if (told === this.#told) return deltas;
    const endOfSnapshot: Synced[] = told === 'nothing' && standing.type === 'stale' ? [{ type: 'synced' }] : [];
    return [...deltas, ...endOfSnapshot, standing];
  }

  #standing(): Synced | Stale {
    const [outage] = this.#outages.values();
    if (outage !== undefined) return { type: 'stale', source: 'api-server', message: outage };
    const message = this.#operatorProblem;
    return message === undefined ? { type: 'synced' } : { type: 'stale', source: 'operator', message };
  }

  async #follow<Kind extends EntityKind>(
    client: Client,
    kind: Kind,
    namespace: string,
    signal: AbortSignal,
  ): Promise<void> {
    const cache = new Cache<Objects[Kind]>();
    cache.onChange((change) => this.#backlog.add(this.#view.apply(kind, change)));
    const feed = cache.feed({ namespace });
    while (!signal.aborted) {
      for await (const event of listWatch(client, sourceKinds[kind], { namespace }, signal)) {
        // A resumed watch never says when it has caught up, so after a failure only a new list ends the outage.
        if (event.type === 'FAILED') {
          this.#fail(kind, event.error);
          break;
        }
        feed.apply(event);
        if (event.type === 'LISTED') {
          this.#unlisted.delete(kind);
          this.#outages.delete(kind);
        }
        this.#onNews();
      }
      await pause(systemClock, RELIST_PAUSE_MS, signal);
    }
  }

  #fail(kind: EntityKind, error: unknown): void {
    if (this.#unlisted.has(kind) || hasCode(error, 401, 403)) throw withNextStep(error);
    this.#outages.set(kind, messageOf(error));
    this.#onNews();
  }
}
