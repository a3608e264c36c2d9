import type { BoardEntry, BoardUpdate } from '../protocol/board.js';
import type { Bag } from '../protocol/data.js';
import type { Goal } from '../protocol/goal.js';

export type Topic = ReadonlyMap<string, BoardEntry>;

/** The last bag of a unit or application that the board no longer has one for. */
export interface LostBag {
  topic: string;
  owner: string;
  bag: Bag;
}

/** The relation data that the operator has sent, shared by the units on this machine. It is kept in memory only. */
export class Board {
  readonly #topics = new Map<string, Map<string, BoardEntry>>();
  readonly #pieces: BoardUpdate['entries'][] = [];

  topic(name: string): Topic | undefined {
    return this.#topics.get(name);
  }

  apply({ topic: name, whole, more, entries: given }: BoardUpdate): LostBag[] {
    this.#pieces.push(given);
    if (more) return [];
    const [entries, old] = [this.#pieces.splice(0).flat(), this.#topics.get(name)];
    const replaced = whole ? [...(old ?? [])] : entries.map(([key]) => [key, old?.get(key)] as const);
    if (whole) this.#topics.set(name, new Map());
    // Part of a topic must never pass for all of it: those missing would count as departed.
    const topic = this.#topics.get(name);
    for (const [key, entry] of entries) {
      if (entry) topic?.set(key, entry);
      else topic?.delete(key);
    }
    return this.#lost(name, replaced);
  }

  onLinkClosed(): void {
    this.#pieces.length = 0;
  }

  keepNamedBy({ units }: Goal): LostBag[] {
    const relations = units.flatMap((unit) => unit.relations ?? []);
    const named = new Set(relations.flatMap((each) => [each.membersTopic, each.applicationTopic]));
    const unnamed = [...this.#topics].filter(([name]) => !named.has(name));
    for (const [name] of unnamed) this.#topics.delete(name);
    return unnamed.flatMap(([name, topic]) => this.#lost(name, [...topic]));
  }

  #lost(topic: string, former: (readonly [string, BoardEntry | undefined])[]): LostBag[] {
    const now = this.#topics.get(topic);
    return former.flatMap(([owner, entry]) =>
      entry?.bag && !now?.get(owner)?.bag ? { topic, owner, bag: entry.bag } : [],
    );
  }
}
