import type { RelationEnd } from '../api/relation.js';
import type { ApplicationEntity, RelationEntity, UnitEntity } from './entities.js';
import { faultOf } from './juju-status.js';
import { type Delta, entitiesOf } from './view.js';

/** A relation that has formed, whether from a Relation or between an Application's peers. */
export interface Formed {
  id: number;
  interface: string;
  scope: 'global' | 'container';
  /** The provider and then the requirer, or the one end of a peer relation. */
  ends: RelationEnd[];
  dying: boolean;
  /** A fault that holds it up, or else empty. */
  message: string;
}

/** One relation, as one of its applications sees it. */
export interface Side {
  relation: Formed;
  /** The application at the far end. */
  related: string;
}

export function formedFrom(relation: RelationEntity): Formed[] {
  const { id, interface: name = '', scope = 'global', endpoints: ends, deleting: dying } = relation;
  const message = faultOf(relation)?.message ?? '';
  return id === undefined || !ends ? [] : [{ id, interface: name, scope, ends, dying, message }];
}

export function peersOf({ name: application, peers = [], deleting: dying }: ApplicationEntity): Formed[] {
  return peers.map(({ endpoint, ...peer }) => ({
    ...peer,
    scope: 'global',
    ends: [{ application, endpoint, role: 'peer' }],
    dying,
    message: '',
  }));
}

/** How the applications and units of a snapshot hang together. */
export class Topology {
  readonly relations: Formed[];
  readonly #sides = new Map<string, Map<string, Side[]>>();
  readonly #units = new Map<string, UnitEntity[]>();
  readonly #subordinates = new Map<string, UnitEntity[]>();

  constructor(snapshot: Delta[]) {
    this.relations = [
      ...entitiesOf(snapshot, 'relation').flatMap(formedFrom),
      ...entitiesOf(snapshot, 'application').flatMap(peersOf),
    ].sort((a, b) => a.id - b.id);
    for (const relation of this.relations) {
      for (const [index, { application, endpoint }] of relation.ends.entries()) {
        const sides = this.#sides.getOrInsert(application, new Map());
        sides
          .getOrInsert(endpoint, [])
          .push({ relation, related: relation.ends[1 - index]?.application ?? application });
      }
    }
    const units = entitiesOf(snapshot, 'unit');
    const principals = new Set(units.flatMap(({ jujuName, principal }) => (principal ? [] : jujuName)));
    for (const unit of units) {
      if (unit.principal && principals.has(unit.principal))
        this.#subordinates.getOrInsert(unit.principal, []).push(unit);
      else this.#units.getOrInsert(unit.application, []).push(unit);
    }
  }

  /** Those that `unitsOf` has something for. */
  applications(): string[] {
    return [...this.#units.keys()];
  }

  /** Less those that are listed under their principals. One whose principal has gone is listed here. */
  unitsOf(application: string): UnitEntity[] {
    return this.#units.get(application) ?? [];
  }

  subordinatesOf({ jujuName }: UnitEntity): UnitEntity[] {
    return this.#subordinates.get(jujuName) ?? [];
  }

  /** The relations of each endpoint that has any. */
  sidesOf(application: string): [endpoint: string, sides: Side[]][] {
    return [...(this.#sides.get(application) ?? [])];
  }

  principalsOf({ name, subordinate }: ApplicationEntity): string[] {
    const sides = subordinate ? this.sidesOf(name).flatMap(([, each]) => each) : [];
    return [
      ...new Set(sides.flatMap(({ relation, related }) => (relation.scope === 'container' ? related : []))),
    ].sort();
  }
}
