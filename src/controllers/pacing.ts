import { isFault } from '../api/reasons.js';
import { WRITES_IN_FLIGHT } from '../kube/write-lanes.js';
import { type Clock, pause } from '../kube/clock.js';
import { type Verdict, verdictOf } from '../kube/conditions.js';
import { type Condition, isDeleting, type KubeObject, splitKey } from '../kube/objects.js';
import type { QueueName, Wake } from './world.js';

const REVIEW_MS = 2000;
/** Less than the CLI waits for an operator to answer. */
const MAX_DELAY_MS = 20_000;
/** Enough to keep the API server busy until the next batch of Units comes. */
const FULL_BACKLOG = 3 * WRITES_IN_FLIGHT;

/** With fewer, the operator would run out of work before it made more. */
const ENOUGH_UNDER_WAY = 300;
const SAMPLE_MS = 250;
const SATURATED = 0.97;

interface WithConditions {
  conditions: Condition[];
}

/** The new status tells only of a step on the way up or out, and the stored one is no failure and no false Ready. */
export function isPassingStep(object: KubeObject & { status: WithConditions }, status: WithConditions): boolean {
  const isStep = (verdict: Verdict | undefined): boolean =>
    !verdict || (verdict.state === 'Reconciling' && !isFault(verdict.reason) && verdict.reason !== 'Paused');
  const stored = verdictOf(object.status.conditions);
  return (isStep(stored) || (stored?.state === 'Ready' && isDeleting(object))) && isStep(verdictOf(status.conditions));
}

/** Status has yet to show that the latest spec was seen. Whoever wrote it waits for that, and would give up. */
export function awaitsAnswer({ metadata, status }: KubeObject & { status: { observedGeneration: number } }): boolean {
  return status.observedGeneration !== metadata.generation;
}

interface Burst {
  /** Passing statuses that have come since the last review. */
  steps: number;
  putOff: Map<string, { queue: QueueName; key: string; since: number }>;
}

const idOf = (queue: QueueName, key: string): string => `${queue} ${key}`;

export interface PacingOptions {
  clock: Clock;
  stop: AbortSignal;
  wake: Wake;
  backlogOf: (namespace: string) => number;
}

/** While a model has more to write than the API server takes, progress goes ahead of news of progress. */
export class Pacing {
  readonly #bursts = new Map<string, Burst>();
  readonly #due = new Set<string>();
  #sample = performance.eventLoopUtilization();
  #wasSaturated = false;

  constructor(private readonly options: PacingOptions) {}

  /** More work would only wait, and make all that is under way take longer. */
  isFull(namespace: string): boolean {
    return this.options.backlogOf(namespace) > FULL_BACKLOG;
  }

  /**
   * More machines would only pile up. Node takes one connection in each turn of its loop, so when it has no idle time
   * their agents wait in the kernel, where no backlog shows them.
   */
  isSwamped(namespace: string): boolean {
    return this.isSaturated() && (this.#bursts.get(namespace)?.putOff.size ?? 0) > ENOUGH_UNDER_WAY;
  }

  /** The process has had next to no idle time lately. */
  isSaturated(): boolean {
    const { idle, active, utilization } = performance.eventLoopUtilization(this.#sample);
    if (idle + active < SAMPLE_MS) return this.#wasSaturated;
    this.#sample = performance.eventLoopUtilization();
    return (this.#wasSaturated = utilization > SATURATED);
  }

  /** Whether to leave the status of `key` unwritten for now. If so, the key is woken when its time has come. */
  putsOff(queue: QueueName, key: string, isPassing: boolean): boolean {
    const id = idOf(queue, key);
    const isDue = this.#due.delete(id);
    const burst = this.#burstIn(splitKey(key).namespace);
    if (!burst || !isPassing || isDue) {
      burst?.putOff.delete(id);
      return false;
    }
    burst.steps++;
    burst.putOff.getOrInsert(id, { queue, key, since: this.options.clock.elapsed() });
    return true;
  }

  forget(queue: QueueName, key: string): void {
    const id = idOf(queue, key);
    this.#due.delete(id);
    this.#bursts.get(splitKey(key).namespace)?.putOff.delete(id);
  }

  #isBehind(namespace: string): boolean {
    return this.options.backlogOf(namespace) > WRITES_IN_FLIGHT;
  }

  #burstIn(namespace: string): Burst | undefined {
    if (!this.#bursts.has(namespace) && this.#isBehind(namespace)) void this.#follow(namespace);
    return this.#bursts.get(namespace);
  }

  /** A backlog comes in waves, and hides in sockets between them. So a burst lasts while many objects still move. */
  async #follow(namespace: string): Promise<void> {
    const { clock, stop, wake } = this.options;
    const burst: Burst = { steps: 0, putOff: new Map() };
    this.#bursts.set(namespace, burst);
    for (let isOver = false; !isOver; burst.steps = 0) {
      await pause(clock, REVIEW_MS, stop);
      isOver = stop.aborted || (burst.steps <= WRITES_IN_FLIGHT && !this.#isBehind(namespace));
      for (const [id, { queue, key, since }] of burst.putOff) {
        if (!isOver && clock.elapsed() + REVIEW_MS - since < MAX_DELAY_MS) break;
        burst.putOff.delete(id);
        this.#due.add(id);
        wake(queue, key);
      }
    }
    this.#bursts.delete(namespace);
  }
}
