import { type Delta, entityKey, leadersLast, type ModelView } from './view.js';

const DEFAULT_LIMIT = 10_000;

/**
 * What one consumer has yet to hear. Up to `limit` deltas are kept as they came. Past that they are dropped, and the
 * consumer gets the difference between what it knows and the view, so memory follows the model's size and not time.
 */
export class Backlog {
  readonly #view: ModelView;
  readonly #limit: number;
  readonly #known = new Map<string, Delta>();
  /** Absent when the deltas were not kept, which is also how a consumer comes by its first snapshot. */
  #kept: Delta[] | undefined;

  constructor(view: ModelView, limit = DEFAULT_LIMIT) {
    this.#view = view;
    this.#limit = limit;
  }

  add(deltas: Delta[]): void {
    if (this.#kept && this.#kept.length + deltas.length > this.#limit) this.#kept = undefined;
    this.#kept?.push(...deltas);
  }

  /** The deltas that bring the consumer up to the view. */
  take(): Delta[] {
    const deltas = this.#kept ?? this.#difference();
    this.#kept = [];
    for (const delta of deltas) {
      if (delta.type === 'remove') this.#known.delete(entityKey(delta));
      else this.#known.set(entityKey(delta), delta);
    }
    return deltas;
  }

  #difference(): Delta[] {
    const removes = [...this.#known.values()]
      .filter(({ kind, name, entity }) => this.#view.get(kind, name)?.uid !== entity.uid)
      .map((delta): Delta => ({ ...delta, type: 'remove' }));
    const changes = this.#view.snapshot().filter((delta) => delta !== this.#known.get(entityKey(delta)));
    return [...removes, ...(this.#known.size > 0 ? leadersLast(changes) : changes)];
  }
}
