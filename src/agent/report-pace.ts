/** Changes within this time share one report. */
const PROMPT_MS = 10;
/** Each report can cost the API server a write, so after a burst they come only this often. */
const SUSTAINED_MS = 100;
const BURST = 20;

/** How long a change waits for its report. Times are elapsed milliseconds. */
export class ReportPace {
  #bookedUntil = 0;

  book(now: number): number {
    this.#bookedUntil = Math.min(Math.max(this.#bookedUntil, now), now + BURST * SUSTAINED_MS) + SUSTAINED_MS;
    return Math.max(PROMPT_MS, this.#bookedUntil - now - BURST * SUSTAINED_MS);
  }
}
