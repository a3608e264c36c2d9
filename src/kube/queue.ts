import { backoff, type Clock } from './clock.js';
import { isStale } from './errors.js';
import { splitKey } from './objects.js';

/** A pass returns how long until it should run again by itself, or nothing. A throw means: back off and retry. */
export type Pass = (key: string) => Promise<number | undefined | void>;

export interface QueueOptions {
  clock: Clock;
  workers: number;
  pass: Pass;
}

export interface AddOptions {
  /** Goes ahead of routine work. For failures and deletions. */
  urgent?: boolean;
  /** Waits this long, so that a burst of changes costs one pass. An earlier request for the key wins. */
  afterMs?: number;
}

const FIRST_RETRY_MS = 20;
const MAX_RETRY_MS = 15_000;
/** After a stale write the watch normally asks for the next pass; this covers the cases where it does not. */
const MAX_STALE_RETRY_MS = 2000;

/** Keys in arrival order, with namespaces taking turns so that one model's burst cannot starve another. */
class FairLine {
  readonly #namespaces = new Map<string, Set<string>>();

  get size(): number {
    return [...this.#namespaces.values()].reduce((sum, keys) => sum + keys.size, 0);
  }

  sizeIn(namespace: string): number {
    return this.#namespaces.get(namespace)?.size ?? 0;
  }

  has(key: string): boolean {
    return this.#namespaces.get(splitKey(key).namespace)?.has(key) ?? false;
  }

  add(key: string): void {
    const { namespace } = splitKey(key);
    this.#namespaces.getOrInsertComputed(namespace, () => new Set()).add(key);
  }

  delete(key: string): void {
    const { namespace } = splitKey(key);
    const keys = this.#namespaces.get(namespace);
    if (keys?.delete(key) && keys.size === 0) this.#namespaces.delete(namespace);
  }

  take(): string | undefined {
    const [first] = this.#namespaces;
    if (!first) return undefined;
    const [namespace, keys] = first;
    const [key = ''] = keys;
    keys.delete(key);
    this.#namespaces.delete(namespace);
    if (keys.size > 0) this.#namespaces.set(namespace, keys);
    return key;
  }
}

/** Holds keys, never events, so bursts collapse. A key is never in two passes at once. */
export class Queue {
  readonly #options: QueueOptions;
  readonly #urgent = new FairLine();
  readonly #routine = new FairLine();
  readonly #running = new Map<string, Promise<void>>();
  /** Keys that were added while they ran, and whether urgently. */
  readonly #again = new Map<string, boolean>();
  readonly #timers = new Map<string, { due: number; cancel: () => void }>();
  readonly #failures = new Map<string, number>();
  #state: 'filling' | 'running' | 'stopped' = 'filling';
  #dispatchQueued = false;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#urgent.size + this.#routine.size;
  }

  depthIn(namespace: string): number {
    return this.#urgent.sizeIn(namespace) + this.#routine.sizeIn(namespace);
  }

  add(key: string, { urgent = false, afterMs = 0 }: AddOptions = {}): void {
    if (this.#state === 'stopped') return;
    if (afterMs > 0) return this.#addLater(key, afterMs);
    if (this.#running.has(key)) {
      this.#again.set(key, urgent || (this.#again.get(key) ?? false));
    } else if (urgent) {
      this.#routine.delete(key);
      this.#urgent.add(key);
    } else if (!this.#urgent.has(key)) {
      this.#routine.add(key);
    }
    this.#dispatchSoon();
  }

  /** Keys pile up until this is called, which must be after the caches are full. */
  start(): void {
    if (this.#state === 'filling') this.#state = 'running';
    this.#dispatchSoon();
  }

  async stop(): Promise<void> {
    this.#state = 'stopped';
    for (const { cancel } of this.#timers.values()) cancel();
    await Promise.all(this.#running.values());
  }

  #addLater(key: string, afterMs: number): void {
    const due = this.#options.clock.elapsed() + afterMs;
    const existing = this.#timers.get(key);
    if (existing && existing.due <= due) return;
    existing?.cancel();
    const cancel = this.#options.clock.after(afterMs, () => {
      this.#timers.delete(key);
      this.add(key);
    });
    this.#timers.set(key, { due, cancel });
  }

  /** Never from inside `add`: its caller may be half way through updating a cache. */
  #dispatchSoon(): void {
    if (this.#dispatchQueued) return;
    this.#dispatchQueued = true;
    setImmediate(() => {
      this.#dispatchQueued = false;
      while (this.#state === 'running' && this.#running.size < this.#options.workers) {
        const key = this.#urgent.take() ?? this.#routine.take();
        if (key === undefined) return;
        this.#running.set(key, this.#run(key));
      }
    });
  }

  async #run(key: string): Promise<void> {
    // This pass sees all that a pending timer was set for, and says for itself when it wants another.
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
    // Yields so that the key counts as running before the pass can add it again.
    await Promise.resolve();
    let nextMs: number | undefined | void;
    try {
      nextMs = await this.#options.pass(key);
      this.#failures.delete(key);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      nextMs = backoff(failures, FIRST_RETRY_MS, isStale(error) ? MAX_STALE_RETRY_MS : MAX_RETRY_MS);
    }
    this.#running.delete(key);
    const urgent = this.#again.get(key);
    if (this.#again.delete(key)) this.add(key, { urgent });
    if (typeof nextMs === 'number') this.add(key, { afterMs: nextMs });
    this.#dispatchSoon();
  }
}
