import type { ListWatchEvent } from './list-watch.js';
import { type KubeObject, keyOf } from './objects.js';
import type { Selection } from './paths.js';

export interface Change<T> {
  before: T | undefined;
  after: T | undefined;
  /** Whichever of the two there is. */
  object: T;
  /** The server itself said that it was deleted; it is not merely missing from a list. */
  witnessedDeletion: boolean;
}

type IndexValues = string | string[] | undefined;

export interface Index<T> {
  get(value: string): T[];
  /** For an index whose values are unique. */
  one(value: string): T | undefined;
  count(value: string): number;
}

/** One list-watch that fills a part of the cache. */
export interface Feed<T> {
  apply(event: ListWatchEvent<T>): void;
  /** Drops that part, and tells no listener: the objects are not known to be gone. */
  close(): void;
}

interface Source {
  selection: Selection;
  /** The resource version up to which this source is complete. */
  position: bigint;
}

/**
 * The objects of one kind, as last watched or written. A write's reply enters at once, so that a reconciler never acts
 * on a copy older than its own last write, and the watch cannot take an object back to an older version.
 */
export class Cache<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  /** UIDs that we removed ourselves, until the watch has said so too. */
  readonly #removed = new Map<string, T>();
  readonly #sources = new Set<Source>();
  readonly #indexes: { valueOf: (object: T) => IndexValues; entries: Map<string, Set<T>> }[] = [];
  readonly #listeners: ((change: Change<T>) => void)[] = [];

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  /** Must be called before the cache is fed. */
  index(valueOf: (object: T) => IndexValues): Index<T> {
    const entries = new Map<string, Set<T>>();
    this.#indexes.push({ valueOf, entries });
    return {
      get: (value) => [...(entries.get(value) ?? [])],
      one: (value) => entries.get(value)?.values().next().value,
      count: (value) => entries.get(value)?.size ?? 0,
    };
  }

  onChange(listener: (change: Change<T>) => void): void {
    this.#listeners.push(listener);
  }

  feed(selection: Selection): Feed<T> {
    const source: Source = { selection, position: 0n };
    this.#sources.add(source);
    return {
      apply: (event) => this.#apply(source, event),
      close: () => {
        this.#sources.delete(source);
        for (const object of this.all().filter((each) => covers(source, each))) this.#store(object, undefined);
      },
    };
  }

  /** Takes in the reply to a write. */
  written(object: T): void {
    const source = [...this.#sources].find((each) => covers(each, object));
    if (source && versionOf(object) > source.position) this.#upsert(object);
  }

  /** Takes in that a write removed `object`. */
  removed(object: T): void {
    const cached = this.get(keyOf(object.metadata));
    if (cached?.metadata.uid !== object.metadata.uid) return;
    this.#removed.set(object.metadata.uid, object);
    this.#change(cached, undefined, true);
  }

  #apply(source: Source, event: ListWatchEvent<T>): void {
    if (event.type === 'FAILED') return;
    const wentBack = BigInt(event.resourceVersion) < source.position;
    source.position = BigInt(event.resourceVersion);
    if (event.type === 'LISTED') this.#replace(source, event.items, wentBack);
    else if (event.type === 'DELETED') this.#delete(event.object);
    else if (event.type !== 'BOOKMARK') this.#upsert(event.object);
  }

  #replace(source: Source, items: T[], wentBack: boolean): void {
    const listed = new Set(items.map((item) => item.metadata.uid));
    for (const [uid, object] of this.#removed) {
      if (covers(source, object) && (wentBack || !listed.has(uid))) this.#removed.delete(uid);
    }
    for (const object of this.all()) {
      const writtenSince = !wentBack && versionOf(object) > source.position;
      if (covers(source, object) && !listed.has(object.metadata.uid) && !writtenSince) {
        this.#change(object, undefined, false);
      }
    }
    for (const item of items) this.#upsert(item, wentBack);
  }

  #upsert(object: T, evenIfOlder = false): void {
    if (this.#removed.has(object.metadata.uid)) return;
    const cached = this.get(keyOf(object.metadata));
    if (cached && !evenIfOlder && versionOf(cached) >= versionOf(object)) return;
    if (cached && cached.metadata.uid !== object.metadata.uid) {
      this.#change(cached, undefined, false);
      this.#change(undefined, object, false);
    } else {
      this.#change(cached, object, false);
    }
  }

  #delete(object: T): void {
    this.#removed.delete(object.metadata.uid);
    if (this.get(keyOf(object.metadata))?.metadata.uid === object.metadata.uid) this.#change(object, undefined, true);
  }

  #change(before: T | undefined, after: T | undefined, witnessedDeletion: boolean): void {
    const object = after ?? before;
    if (!object) return;
    this.#store(object, after);
    for (const listener of this.#listeners) listener({ before, after, object, witnessedDeletion });
  }

  #store({ metadata }: T, after: T | undefined): void {
    const key = keyOf(metadata);
    const before = this.#objects.get(key);
    if (after) this.#objects.set(key, after);
    else this.#objects.delete(key);
    for (const { valueOf, entries } of this.#indexes) {
      if (after)
        for (const value of listOf(valueOf(after))) entries.getOrInsertComputed(value, () => new Set()).add(after);
      if (before && before !== after)
        for (const value of listOf(valueOf(before)))
          if (entries.get(value)?.delete(before) && entries.get(value)?.size === 0) entries.delete(value);
    }
  }
}

function listOf(values: IndexValues): string[] {
  return typeof values === 'string' ? [values] : (values ?? []);
}

function versionOf(object: KubeObject): bigint {
  return BigInt(object.metadata.resourceVersion);
}

function covers({ selection: { namespace, name } }: Source, { metadata }: KubeObject): boolean {
  return (namespace ?? metadata.namespace) === metadata.namespace && (name ?? metadata.name) === metadata.name;
}
