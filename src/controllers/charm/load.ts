import { CharmError } from '../../charm/error.js';
import { backoff, type Clock } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { messageOf } from '../../kube/errors.js';
import { stalled, waiting } from '../verdict.js';

const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;

export type Outcome<T> = { content: T; problem?: undefined } | { content?: undefined; problem: Verdict };

/** Gets something in the background, so that a slow server holds up nothing else. A `CharmError` is final. */
export class Load<T> {
  /** Absent until the first try has ended. */
  outcome: Outcome<T> | undefined;
  #running: AbortController | undefined;
  #failures = 0;
  #retryAt = 0;

  constructor(
    private readonly read: (signal: AbortSignal) => Promise<Outcome<T>>,
    private readonly clock: Clock,
    private readonly onOutcome: () => void,
  ) {}

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  /** Starts a try if one is due. Returns how long until a failed one may be repeated. */
  advance(): number | undefined {
    if (this.#running || this.#retryAt === Infinity) return undefined;
    if (this.#retryAt > this.clock.elapsed()) return this.#retryAt - this.clock.elapsed();
    void this.#try();
    return undefined;
  }

  abort(): void {
    this.#running?.abort();
  }

  async #try(): Promise<void> {
    const { signal } = (this.#running = new AbortController());
    this.outcome = await this.read(signal).catch((error: unknown): Outcome<T> => {
      const message = messageOf(error);
      return {
        problem: error instanceof CharmError ? stalled('CharmInvalid', message) : waiting('CharmFetchFailed', message),
      };
    });
    const mayPass = this.outcome.problem?.state === 'Reconciling';
    this.#retryAt = mayPass ? this.clock.elapsed() + backoff(++this.#failures, FIRST_RETRY_MS, MAX_RETRY_MS) : Infinity;
    this.#running = undefined;
    if (!signal.aborted) this.onOutcome();
  }
}
