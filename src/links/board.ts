import type { BoardEntry, BoardUpdate } from '../protocol/board.js';

const PIECE_LENGTH = 1024 * 1024;

export interface Reader {
  /** `update` is a `BoardUpdate` as JSON, made once for all readers; or makes a piece of a large topic. */
  post(update: string | (() => string)): void;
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
    const topic = this.#topics.getOrInsertComputed(name, () => {
      const entries = new Map([...load()].map(([key, entry]) => [key, JSON.stringify(entry)]));
      return { entries, readers: new Set(), load };
    });
    topic.readers.add(reader);
    const pieces = inPieces(topic.entries);
    for (const piece of pieces) reader.post(() => encode(name, { whole: true, more: piece !== pieces.at(-1) }, piece));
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
    const update = encode(name, { whole: false }, [[key, json ?? 'null']]);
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

/** All the bags of a large application would not fit in one message. */
function inPieces(entries: Map<string, string>): [string, string][][] {
  const pieces: [string, string][][] = [[]];
  let length = 0;
  for (const entry of entries) {
    if (length > PIECE_LENGTH) [pieces[pieces.length], length] = [[], 0];
    pieces.at(-1)?.push(entry);
    length += entry[1].length;
  }
  return pieces;
}

function encode(
  topic: string,
  { whole, more }: Pick<BoardUpdate, 'whole' | 'more'>,
  entries: [string, string][],
): string {
  const pairs = entries.map(([key, json]) => `[${JSON.stringify(key)},${json}]`);
  return `{"topic":${JSON.stringify(topic)},"whole":${whole},${more ? '"more":true,' : ''}"entries":[${pairs.join(',')}]}`;
}
