import { ENTITY_KINDS, type EntityKind, type Objects } from '../model/entities.js';
import { type Delta, ModelView, type ObjectChange } from '../model/view.js';

export interface Source<T> {
  inModel(namespace: string): T[];
  onChange(listener: (change: ObjectChange<T> & { object: T }) => void): void;
}

export type Sources = { [Kind in EntityKind]: Source<Objects[Kind]> };

type Listener = (deltas: Delta[]) => void;

/** The deltas of each model, from the operator's caches. A model that nobody watches costs nothing. */
export class Feeds {
  readonly #watched = new Map<string, { view: ModelView; listeners: Set<Listener> }>();

  constructor(private readonly sources: Sources) {
    for (const kind of ENTITY_KINDS) this.#follow(kind);
  }

  /** Until `ended`, the view is kept current and `listener` gets every change to it. All listeners get the same objects. */
  subscribe(namespace: string, listener: Listener, ended: AbortSignal): ModelView {
    ended.throwIfAborted();
    const feed = this.#watched.get(namespace) ?? { view: this.#viewOf(namespace), listeners: new Set() };
    this.#watched.set(namespace, feed);
    feed.listeners.add(listener);
    ended.addEventListener('abort', () => {
      feed.listeners.delete(listener);
      if (feed.listeners.size === 0) this.#watched.delete(namespace);
    });
    return feed.view;
  }

  #follow<Kind extends EntityKind>(kind: Kind): void {
    this.sources[kind].onChange((change) => {
      const feed = this.#watched.get(change.object.metadata.namespace);
      const deltas = feed?.view.apply(kind, change) ?? [];
      if (deltas.length > 0) feed?.listeners.forEach((listener) => listener(deltas));
    });
  }

  #viewOf(namespace: string): ModelView {
    const view = new ModelView();
    for (const kind of ENTITY_KINDS)
      for (const after of this.sources[kind].inModel(namespace)) view.apply(kind, { after });
    return view;
  }
}

/** Encodes each delta once, however many watchers ask, and forgets it with the delta. */
export function oncePerDelta<T>(encode: (delta: Delta) => T): (delta: Delta) => T {
  const encoded = new WeakMap<Delta, T>();
  return (delta) => encoded.getOrInsertComputed(delta, encode);
}
