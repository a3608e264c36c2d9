import type { BoardEntry, BoardUpdate } from '../protocol/board.js';
import type { Goal } from '../protocol/goal.js';

export type Topic = ReadonlyMap<string, BoardEntry>;

/** The relation data that the operator has sent, shared by the units on this machine. It is kept in memory only. */
export class Board {
  readonly #topics = new Map<string, Map<string, BoardEntry>>();
  readonly #pieces: BoardUpdate['entries'][] = [];

  topic(name: string): Topic | undefined {
    return this.#topics.get(name);
  }

  apply({ topic: name, whole, more, entries: given }: BoardUpdate): void {
    if (more) return void this.#pieces.push(given);
    const entries = [...this.#pieces.splice(0), given].flat();
    if (whole) this.#topics.set(name, new Map());
    // Part of a topic must never pass for all of it: those missing would count as departed.
    const topic = this.#topics.get(name);
    for (const [key, entry] of entries) {
      if (entry) topic?.set(key, entry);
      else topic?.delete(key);
    }
  }

  onLinkClosed(): void {
    this.#pieces.length = 0;
  }

  keepNamedBy({ units }: Goal): void {
    const relations = units.flatMap((unit) => unit.relations ?? []);
    const named = new Set(relations.flatMap((each) => [each.membersTopic, each.applicationTopic]));
    for (const name of this.#topics.keys()) if (!named.has(name)) this.#topics.delete(name);
  }
}
