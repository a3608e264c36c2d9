import type { Clock } from '../../src/kube/clock.js';

/** Real time, in which a test can also jump ahead. */
export class SkippingClock implements Clock {
  #skipped = 0;
  readonly #timers = new Set<{ due: number; fire: () => void; real?: NodeJS.Timeout }>();

  now = () => new Date(Date.now() + this.#skipped);
  elapsed = () => performance.now() + this.#skipped;

  after(ms: number, action: () => void) {
    const cancel = () => {
      clearTimeout(timer.real);
      this.#timers.delete(timer);
    };
    const fire = () => {
      cancel();
      action();
    };
    const timer = { due: this.elapsed() + ms, fire, real: setTimeout(fire, ms) };
    this.#timers.add(timer);
    return cancel;
  }

  /** Each timer that falls due fires once, so a repeating one does not make up for lost time. */
  skip(ms: number) {
    this.#skipped += ms;
    for (const timer of this.#timers) {
      clearTimeout(timer.real);
      timer.real = setTimeout(timer.fire, Math.max(0, timer.due - this.elapsed()));
    }
  }
}
