import { type Bag, documentBytes, MAX_DOCUMENT_BYTES, type SharedData, type UnitData } from '../../protocol/data.js';
import type { Release } from '../../protocol/goal.js';
import { LEADER_PROMISE_MS, type Reply, type Request } from '../../protocol/requests.js';
import { withShared, type Writes } from '../choice/commits.js';
import type { HookEvent, RelationEvent } from '../choice/event.js';
import { leadingTerm, namedTerm, sharedData } from '../choice/leadership.js';
import { glimpsed, remoteBag } from '../choice/relations.js';
import type { Surroundings } from '../choice/surroundings.js';
import { digestOf } from '../dictionaries.js';
import type { ActionRun } from '../jobs/action-run.js';
import type { Level } from '../journal/journal.js';
import { NoReply, type Operator } from '../link.js';
import { patiently } from '../patience.js';
import { Redactor } from '../unit/redactor.js';
import type { Kept, Membership, UnitState } from '../unit/state.js';
import type { ToldBags } from '../unit/told-bags.js';

/** The relation, and the remote unit, that relation tools default to. */
export type Focus = Pick<RelationEvent, 'relation' | 'unit' | 'departing'>;

/** Why the charm's code runs. A command has neither event nor action. */
export interface Occasion {
  event?: HookEvent;
  action?: ActionRun;
  focus?: Focus;
}

/** What tools need of the unit and its machine. */
export interface Services {
  state(): UnitState;
  /** Takes effect at once, however the hook ends. */
  change(state: UnitState): void;
  surroundings(): Surroundings;
  operator: Operator;
  confirmLease(term: number, promisedMs: number): Promise<boolean>;
  toldBags: Pick<ToldBags, 'read' | 'write'>;
  neighbours(): UnitState[];
  storageLocation(id: string): string;
  placeResource(name: string, resource: Release['resources'][string]): Promise<string>;
  log(level: Level, message: string): void;
}

/** What the tools of one hook, action or command read and change. */
export class ToolContext {
  /** Fixed for the whole hook. */
  readonly release: Release | undefined;
  readonly redactor = new Redactor();
  /** Ends the hook's process. */
  readonly interruption = new AbortController();
  /** With the writes that wait for the hook to succeed. */
  kept: Kept;
  /** The ids of the secrets that this hook has removed. */
  readonly removedSecrets = new Set<string>();
  reboot: 'afterwards' | 'now' | undefined;
  /** The term in which it may act as leader. */
  term: number | undefined;
  /** The goal named the unit as leader, but the charm had to be told otherwise. */
  wasDeniedLead = false;
  #follows = false;
  #promisedUntil = 0;
  #sharedChange: Partial<SharedData> | undefined;
  readonly #bags = new Map<string, Bag | undefined>();

  constructor(
    readonly services: Services,
    readonly occasion: Occasion,
  ) {
    const { state, focus } = this;
    [this.release, this.kept, this.term] = [state.release, state.kept, leadingTerm(state)];
    for (const secrets of [state.kept.held, state.kept.own.secrets, sharedData(state).secrets])
      for (const { content } of Object.values<{ content: Bag }>(secrets)) this.redactor.addSecret(content);
    // The hook must read the very bag that it is recorded as having been told.
    const relation = focus && state.relations[focus.relation];
    const bag = relation && remoteBag(relation, focus.unit, services.surroundings());
    if (bag && occasion.event?.kind === 'relation-changed') this.#bags.set(`${relation.id} ${focus.unit}`, bag);
  }

  get state(): UnitState {
    return this.services.state();
  }

  get focus(): Focus | undefined {
    const { event, focus } = this.occasion;
    return event && 'relation' in event ? event : focus;
  }

  /** With the writes that wait for the hook to succeed. */
  get shared(): SharedData {
    return { ...sharedData(this.state), ...this.#sharedChange };
  }

  writes(): Writes {
    const [term, change] = [this.term, this.#sharedChange];
    return { kept: this.kept, shared: term !== undefined && change ? { term, change } : undefined };
  }

  /** Once it is false it stays so, as in Juju: a hook never takes up the lead half way. */
  async leads(): Promise<boolean> {
    if (this.#follows) return false;
    const term = (this.term ??= leadingTerm(this.state));
    const isNamed = (): boolean => namedTerm(this.state) === term;
    const promisedMs = this.#promisedUntil - performance.now();
    if (term !== undefined && isNamed() && (await this.services.confirmLease(term, promisedMs)) && isNamed()) {
      this.#promisedUntil = performance.now() + LEADER_PROMISE_MS;
      return true;
    }
    [this.#follows, this.wasDeniedLead] = [true, term !== undefined];
    return false;
  }

  async mustLead(refusal: string): Promise<void> {
    if (!(await this.leads())) throw new Error(`${refusal}: this unit is not the leader`);
  }

  keep(change: Partial<Omit<Kept, 'own'>>): void {
    this.kept = { ...this.kept, ...change };
  }

  writeOwn(change: Partial<UnitData>): void {
    this.kept = { ...this.kept, own: fitting("a unit's relation data and secrets", this.kept.own, change) };
  }

  writeShared(change: Partial<SharedData>): void {
    fitting(SHARED, this.shared, change);
    this.#sharedChange = { ...this.#sharedChange, ...change };
  }

  writeSharedNow(change: Partial<SharedData>): void {
    // It must fit whether or not the hook goes on to succeed.
    for (const document of [this.shared, sharedData(this.state)]) fitting(SHARED, document, change);
    this.services.change(withShared(this.state, this.term, change));
  }

  /** The bag of a remote unit, or with no `unit` of the remote application. It stays as it was first read. */
  remoteBag(relation: Membership, unit: string | undefined): Bag | undefined {
    const key = `${relation.id} ${unit}`;
    if (!this.#bags.has(key)) {
      const current = remoteBag(relation, unit, this.services.surroundings());
      if (current) this.services.change(glimpsed(this.state, relation.id, unit, digestOf(current)));
      if (current) this.services.toldBags.write(relation.id, unit ?? relation.remoteApplication, current);
      this.#bags.set(key, current ?? this.services.toldBags.read(relation.id, unit ?? relation.remoteApplication));
    }
    return this.#bags.get(key);
  }

  /** Asks the operator, and waits out a restart of it. */
  ask<Asked extends Request>(request: Asked): Promise<Reply<Asked['ask']>> {
    return patiently(
      () => this.services.operator.ask(request),
      (error) => error instanceof NoReply,
    );
  }
}

const SHARED = "an application's relation data, secrets and leader settings";

/** `document` with `change`, unless that could not be stored. A write that makes it smaller is always allowed. */
function fitting<Document extends object>(what: string, document: Document, change: Partial<Document>): Document {
  const changed = { ...document, ...change };
  const bytes = documentBytes(changed);
  if (bytes <= MAX_DOCUMENT_BYTES || bytes <= documentBytes(document)) return changed;
  const [limit, size] = [MAX_DOCUMENT_BYTES / 1024, Math.ceil(bytes / 1024)];
  throw new Error(
    `the limit for ${what} is ${limit} KiB in all, and this write would make ${size} KiB; write less, or compress it`,
  );
}
