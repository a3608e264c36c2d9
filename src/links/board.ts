import type { BoardEntry, BoardUpdate } from '../protocol/board.js';

export interface Reader {
  /** `update` is a `BoardUpdate` as JSON, made once for all readers. */
  post(update: string): void;
}

interface Topic {
  /** Each entry as JSON, which is how a change is noticed. */
  entries: Map<string, string>;
  readers: Set<Reader>;
  load: () => Map<string, BoardEntry>;
}

/** Relation data by topic. A topic is kept only while an agent reads it, and a change costs one message a reader. */
export class Board {
  readonly #topics = new Map<string, Topic>();

  subscribe(reader: Reader, name: string, load: Topic['load']): void {
    let topic = this.#topics.get(name);
    if (!topic) {
      const entries = new Map([...load()].map(([key, entry]) => [key, JSON.stringify(entry)]));
      this.#topics.set(name, (topic = { entries, readers: new Set(), load }));
    }
    topic.readers.add(reader);
    reader.post(encode(name, true, [...topic.entries]));
  }

  unsubscribe(reader: Reader, name: string): void {
    const readers = this.#topics.get(name)?.readers;
    if (readers?.delete(reader) && readers.size === 0) this.#topics.delete(name);
  }

  /** Tells the topic's readers, unless the entry is as it was. `undefined` removes it. */
  publish(name: string, key: string, entry: BoardEntry | undefined): void {
    const topic = this.#topics.get(name);
    const json = topic && entry && JSON.stringify(entry);
    if (!topic || topic.entries.get(key) === json) return;
    if (json === undefined) topic.entries.delete(key);
    else topic.entries.set(key, json);
    const update = encode(name, false, [[key, json ?? 'null']]);
    for (const reader of topic.readers) reader.post(update);
  }

  /** Loads each topic whose name begins with `prefix` again, and publishes what differs. */
  reload(prefix: string): void {
    for (const [name, topic] of this.#topics) {
      if (!name.startsWith(prefix)) continue;
      const loaded = topic.load();
      for (const key of new Set([...topic.entries.keys(), ...loaded.keys()])) this.publish(name, key, loaded.get(key));
    }
  }
}

function encode(topic: string, whole: BoardUpdate['whole'], entries: [string, string][]): string {
  const pairs = entries.map(([key, json]) => `[${JSON.stringify(key)},${json}]`);
  return `{"topic":${JSON.stringify(topic)},"whole":${whole},"entries":[${pairs.join(',')}]}`;
}
