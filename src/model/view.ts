import { isDeepStrictEqual } from 'node:util';
import {
  type Borrow,
  describers,
  type Entities,
  ENTITY_KINDS,
  type EntityKind,
  lenders,
  type Objects,
} from './entities.js';

/** A whole entity. It replaces the one of its kind and name, or in a `remove`, is the last that there was. */
export type Delta<Kind extends EntityKind = EntityKind> = {
  [Each in Kind]: { type: 'change' | 'remove'; kind: Each; name: string; entity: Entities[Each] };
}[Kind];

/** An object as it was and as it is. One of the two is absent when it has been made or deleted. */
export interface ObjectChange<T> {
  before?: T | undefined;
  after?: T | undefined;
}

interface Entry<Kind extends EntityKind = EntityKind> {
  object: Objects[Kind];
  delta: Delta<Kind>;
  lent: unknown;
  /** The keys of what it borrows from, whether or not they exist. */
  lenders: string[];
}

export function entityKey({ kind, name }: { kind: EntityKind; name: string }): string {
  return `${kind}/${name}`;
}

/** So that whoever applies them in order never holds two leaders of one application. */
export function leadersLast(deltas: Delta[]): Delta[] {
  const leads = (delta: Delta): number => Number(delta.kind === 'unit' && delta.entity.leader);
  return deltas.toSorted((a, b) => ENTITY_KINDS.indexOf(a.kind) - ENTITY_KINDS.indexOf(b.kind) || leads(a) - leads(b));
}

/** One model as entities. Status and every stream come from here, so they cannot differ. */
export class ModelView {
  readonly #entries = new Map<string, Entry>();
  readonly #borrowers = new Map<string, Set<string>>();

  /** Takes in a change to one of the model's objects, and returns what a watcher must be told: often nothing. */
  apply<Kind extends EntityKind>(kind: Kind, { before, after }: ObjectChange<Objects[Kind]>): Delta[] {
    const name = (after ?? before)?.metadata.name;
    if (name === undefined) return [];
    const key = entityKey({ kind, name });
    const old = this.#entries.get(key);
    const deltas: Delta[] = [];
    if (old && old.object.metadata.uid !== after?.metadata.uid) {
      this.#drop(key);
      deltas.push({ ...old.delta, type: 'remove' });
    }
    if (after) deltas.push(...this.#describe(kind, after));
    if (isDeepStrictEqual(old?.lent, this.#entries.get(key)?.lent)) return deltas;
    const borrowers = [...(this.#borrowers.get(key) ?? [])].flatMap((each) => this.#entries.get(each) ?? []);
    return deltas.concat(leadersLast(borrowers.flatMap(({ delta, object }) => this.#describe(delta.kind, object))));
  }

  /** A `change` for every entity, each kind after those that it refers to. */
  snapshot(): Delta[] {
    const all = [...this.#entries.values()].map(({ delta }) => delta);
    return ENTITY_KINDS.flatMap((kind) => all.filter((delta) => delta.kind === kind));
  }

  get<Kind extends EntityKind>(kind: Kind, name: string): Entities[Kind] | undefined {
    return this.#entries.get(entityKey({ kind, name }))?.delta.entity as Entities[Kind] | undefined;
  }

  #describe<Kind extends EntityKind>(kind: Kind, object: Objects[Kind]): Delta[] {
    const { name } = object.metadata;
    const key = entityKey({ kind, name });
    const borrowed: string[] = [];
    const borrow: Borrow = (lenderKind, lenderName) => {
      if (lenderName === undefined) return undefined;
      const lender = entityKey({ kind: lenderKind, name: lenderName });
      borrowed.push(lender);
      return this.#entries.get(lender)?.lent as never;
    };
    const entity = describers[kind](object, borrow);
    const previous = this.#entries.get(key)?.delta;
    const isSame = previous !== undefined && isDeepStrictEqual(previous.entity, entity);
    const delta = isSame ? previous : ({ type: 'change', kind, name, entity } as Delta);
    this.#drop(key);
    this.#entries.set(key, { object, delta, lent: lenders[kind]?.(object), lenders: borrowed });
    for (const lender of borrowed) this.#borrowers.getOrInsertComputed(lender, () => new Set()).add(key);
    return isSame ? [] : [delta];
  }

  #drop(key: string): void {
    for (const lender of this.#entries.get(key)?.lenders ?? []) {
      this.#borrowers.get(lender)?.delete(key);
      if (this.#borrowers.get(lender)?.size === 0) this.#borrowers.delete(lender);
    }
    this.#entries.delete(key);
  }
}

export function entitiesOf<Kind extends EntityKind>(snapshot: Delta[], kind: Kind): Entities[Kind][] {
  return snapshot.filter((delta) => delta.kind === kind).map(({ entity }) => entity as Entities[Kind]);
}
