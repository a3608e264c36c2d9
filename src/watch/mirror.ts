import { type Delta, entityKey } from '../model/view.js';
import type { ModelEvent, Stale } from './follower.js';

/** A model as its stream has told it. */
export class Mirror {
  readonly #deltas = new Map<string, Delta>();
  stale: Stale | undefined;

  apply(events: ModelEvent[]): void {
    for (const event of events) {
      if (event.type === 'synced') this.stale = undefined;
      else if (event.type === 'stale') this.stale = event;
      else if (event.type === 'remove') this.#deltas.delete(entityKey(event));
      else this.#deltas.set(entityKey(event), event);
    }
  }

  snapshot(): Delta[] {
    return [...this.#deltas.values()];
  }
}
