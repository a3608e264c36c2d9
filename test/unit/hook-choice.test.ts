import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Board } from '../../src/agent/board.js';
import { type HookEvent, hookName, type RelationEvent } from '../../src/agent/choice/event.js';
import { isSettled, isTornDown, nextHook, settledRelations, upkeep } from '../../src/agent/choice/next-hook.js';
import { begun, failed, type Run, runOf, succeeded, withGoal } from '../../src/agent/choice/transitions.js';
import { newUnitState, UnitState } from '../../src/agent/unit/state.js';
import { type Bag, EMPTY_SHARED } from '../../src/protocol/data.js';
import type { Goal, RelationGoal, UnitGoal } from '../../src/protocol/goal.js';
import { MACHINE, relationGoal, release, surroundings } from '../support/goals.js';

interface FarSide {
  goal: RelationGoal;
  members: Map<string, Bag | undefined>;
  application?: Bag;
}

/** What the charm knows of a relation, from the hooks that it has completed. `?` is a value that it half heard. */
interface Known {
  members: Map<string, string | undefined>;
  application?: string;
  justJoined?: string;
}

/** A model that changes, one unit's agent, and a charm that checks each hook against Juju's rules as it begins. */
class Simulation {
  model = { charm: 0, config: 0, boot: 0, term: 1, leader: 'me', setting: '', dying: false, linked: true };
  readonly sides = new Map<number, FarSide>();
  #nextId = 0;

  state = newUnitState('me', 'web/0', MACHINE);
  #board = new Board();
  #stored = 0;
  #run: { run: Run; saw: string | undefined } | undefined;

  readonly done: string[] = [];
  readonly told: Record<string, string | undefined> = {};
  readonly known = new Map<number, Known>();
  readonly #everCreated = new Set<number>();

  constructor() {
    this.relate('cluster');
    this.sync();
  }

  get world() {
    const { boot, linked } = this.model;
    const topic = (name: string) => this.#board.topic(name);
    return surroundings({ bootId: `boot-${boot}`, linked, storedSequence: this.#stored, topic });
  }

  relate(endpoint: string) {
    const goal = relationGoal(this.#nextId++, endpoint);
    this.sides.set(goal.id, { goal, members: new Map() });
  }

  side(index: number) {
    return [...this.sides.values()][index % this.sides.size]!;
  }

  /** Sends the board and the goal, if there is a link. */
  sync() {
    const { charm, config, term, leader, setting, dying, linked } = this.model;
    if (!linked) return;
    for (const { goal, members, application } of this.sides.values()) {
      const entries = [...members].map(([name, bag]): [string, { bag?: Bag }] => [name, { bag }]);
      this.#board.apply({ topic: goal.membersTopic, whole: true, entries });
      const entry: [string, { bag?: Bag }] = [goal.remoteApplication, { bag: application }];
      this.#board.apply({ topic: goal.applicationTopic, whole: true, entries: [entry] });
    }
    const unit: UnitGoal = {
      ...{ id: 'me', name: 'web/0', admitted: true, dying, paused: false, holdCharm: false, applicationDying: false },
      ...{ storedSequence: this.#stored, secretRevisions: {}, revisionsInUse: {} },
      relations: [...this.sides.values()].map(({ goal }) => ({ ...goal })),
    };
    const storage = [{ name: 'data', count: 1 }];
    const goal: Goal = {
      ...{ machine: MACHINE, units: [unit], tasks: [], dropped: [] },
      releases: { web: release({ charmDigest: `charm-${charm}`, configHash: `config-${config}`, storage }) },
      leadership: { web: { leader, term, shared: { ...EMPTY_SHARED, leaderSettings: { setting } } } },
    };
    this.#board.keepNamedBy(goal);
    this.#become(withGoal(this.state, unit, goal, this.world));
  }

  store() {
    if (this.model.linked) this.#stored = this.state.sequence;
  }

  restart() {
    this.finish(false);
    this.state = UnitState.parse(JSON.parse(JSON.stringify(this.state)));
    [this.#board, this.#stored, this.model.linked] = [new Board(), 0, false];
  }

  begin() {
    const event = this.#run ? undefined : nextHook(this.state, this.world, { retryDue: true, updateStatusDue: false });
    if (!event) return false;
    expect(isSettled(this.state, this.world), 'settled, with a hook to run').toBe(false);
    if ('relation' in event) expect(settledRelations(this.state, this.world)).not.toContain(event.relation);
    this.#check(event);
    this.#run = { run: runOf(this.state, event, this.world), saw: this.#visibleTo(event) };
    this.state = begun(this.state, event, 'context');
    return true;
  }

  finish(ok: boolean) {
    if (!this.#run) return;
    const { run, saw } = this.#run;
    this.#run = undefined;
    this.#learn(run.event, ok ? saw : '?', ok);
    this.#become(ok ? succeeded(this.state, run, this.world) : failed(this.state, run, 'failed'));
  }

  /** Every fault ends, and the unit runs until it has nothing left to do. */
  settle() {
    this.model.linked = true;
    this.sync();
    this.finish(true);
    for (let count = 0; this.begin(); count++) {
      expect(count, 'hooks without end').toBeLessThan(200);
      this.finish(true);
    }
    if (this.#stored < this.state.sequence) expect(isSettled(this.state, this.world)).toBe(false);
    this.store();
  }

  #become(state: UnitState) {
    this.state = this.#run ? state : upkeep(state, this.world);
  }

  #visibleTo(event: HookEvent) {
    const { release, leadership } = this.state;
    if ('relation' in event) {
      const side = this.sides.get(event.relation);
      return (event.unit === undefined ? side?.application : side?.members.get(event.unit))?.value;
    }
    if (event.kind === 'leader-elected') return `leads ${leadership!.term}`;
    if (event.kind === 'leader-settings-changed') return `follows ${leadership!.shared.leaderSettings.setting}`;
    return (
      { start: this.world.bootId, 'config-changed': release!.configHash }[event.kind as string] ?? release!.charmDigest
    );
  }

  #check(event: HookEvent) {
    const has = (hook: string) => this.done.includes(hook);
    const { dying, failure, leadership } = this.state;
    if (failure) expect(event, 'only the failed hook runs').toEqual(failure.event);
    expect(has('remove'), 'nothing follows remove').toBe(false);
    if (has('stop')) expect(event.kind).toBe('remove');
    expect(has('install')).toBe(!['install', 'storage-attached'].includes(event.kind) && (has('install') || !dying));
    if (!has('install') && dying) expect(event.kind).toBe('storage-detaching');
    if (event.kind === 'install') expect(this.done).toEqual(['data-storage-attached']);
    if (event.kind === 'start' && !has('start')) expect(this.told.leadership && this.told.config).toBeDefined();
    if (event.kind.startsWith('leader-')) {
      expect([dying, leadership!.leader === 'me']).toEqual([false, event.kind === 'leader-elected']);
    }
    if (event.kind === 'leader-elected' || 'relation' in event) expect(this.model.linked).toBe(true);
    if (event.kind === 'config-changed' && !has('config-changed') && !failure) {
      const living = Object.values(this.state.relations).filter(({ silent, dying }) => !silent && !dying);
      expect([...this.known.keys()]).toEqual(expect.arrayContaining(living.map(({ id }) => id)));
    }
    if (event.kind === 'stop' || event.kind === 'remove') {
      expect([dying, has('data-storage-detaching'), has('stop')]).toEqual([
        true,
        true,
        event.kind === 'remove' && has('start'),
      ]);
      expect([...this.known].filter(([id, { members }]) => id !== 0 || members.size > 0)).toEqual([]);
    }
    if ('relation' in event) this.#checkRelation(event);
  }

  #checkRelation({ kind, relation, endpoint, unit, departing }: RelationEvent) {
    const [known, side] = [this.known.get(relation), this.sides.get(relation)];
    const leaving = this.state.dying || (side?.goal.dying ?? true);
    const isRetry = this.state.failure !== undefined;
    expect([endpoint, unit]).not.toContain('juju-info');
    expect(unit).not.toBe('web/0');
    if (kind === 'relation-created') return expect([this.#everCreated.has(relation), leaving]).toEqual([false, false]);
    expect(known, 'created comes first, and nothing follows broken').toBeDefined();
    const { members, justJoined } = known!;
    if (justJoined !== undefined && !leaving) expect([kind, unit]).toEqual(['relation-changed', justJoined]);
    if (!leaving) expect(this.done).toContain('start');
    if (kind === 'relation-broken') return expect([leaving, members.size, endpoint]).toEqual([true, 0, 'db']);
    if (unit !== undefined) expect(members.has(unit)).toBe(kind !== 'relation-joined');
    if (isRetry || (unit === justJoined && unit !== undefined)) return;
    if (kind === 'relation-departed') {
      expect(leaving || !side!.members.has(unit!)).toBe(true);
      return expect(departing).toBe(this.state.dying ? 'web/0' : unit);
    }
    expect(leaving).toBe(false);
    expect(
      [...members.keys()].filter((name) => !side!.members.has(name)),
      'departures come first',
    ).toEqual([]);
    if (unit === undefined)
      return expect(side!.application!.value, 'changed, with no change').not.toBe(known!.application);
    if (side!.application)
      expect(known!.application, "the application's bag comes first").toBe(side!.application.value);
    const strangers = [...side!.members].filter(([name, bag]) => bag && name !== 'web/0' && !members.has(name));
    if (kind === 'relation-joined') return expect(unit).toBe(strangers.map(([name]) => name).sort()[0]);
    expect(strangers, 'joins come first').toEqual([]);
    expect(side!.members.get(unit)!.value, 'changed, with no change').not.toBe(members.get(unit));
  }

  #learn(event: HookEvent, saw: string | undefined, ok: boolean) {
    if (ok) this.done.push(hookName(event));
    if (event.kind === 'install' || event.kind === 'upgrade-charm') this.told.charm = saw;
    if (event.kind === 'upgrade-charm') this.told.config = '?';
    if (event.kind === 'config-changed') this.told.config = saw;
    if (event.kind === 'start' && ok) this.told.boot = saw;
    if (event.kind.startsWith('leader-')) this.told.leadership = saw;
    if (!('relation' in event)) return;
    const { kind, relation, unit } = event;
    const known = this.known.get(relation)!;
    if (kind === 'relation-changed' && unit === undefined) known.application = saw;
    if (kind === 'relation-changed' && unit !== undefined) known.members.set(unit, saw);
    if (!ok) return;
    if (kind === 'relation-created') {
      this.known.set(relation, { members: new Map() });
      return void this.#everCreated.add(relation);
    }
    known.justJoined = kind === 'relation-joined' ? unit : undefined;
    if (kind === 'relation-joined') known.members.set(unit!, undefined);
    if (kind === 'relation-departed') known.members.delete(unit!);
    if (kind === 'relation-broken') this.known.delete(relation);
  }
}

const memberOf = ({ goal }: FarSide, number: number) => `${goal.remoteApplication}/${number}`;

/** A hook fails on a new bag, the bag is put back, and an edit of the config clears the failure. */
function flap(sim: Simulation, index: number, number: number) {
  const [{ members }, name] = [sim.side(index), memberOf(sim.side(index), number)];
  members.set(name, { value: 'good' });
  sim.settle();
  members.set(name, { value: 'bad' });
  sim.sync();
  sim.begin();
  sim.finish(false);
  members.set(name, { value: 'good' });
  sim.model.config++;
}

/** Each takes three small numbers, so that values repeat and go back to what they were. */
const STEPS: Record<string, [weight: number, (sim: Simulation, a: number, b: number, c: number) => unknown]> = {
  'run a hook': [30, (sim) => (sim.finish(true), sim.begin() && sim.finish(true))],
  'begin a hook': [8, (sim) => sim.begin()],
  'fail the hook': [5, (sim) => (sim.begin(), sim.finish(false))],
  'write a bag': [14, (sim, a, b, c) => sim.side(a).members.set(memberOf(sim.side(a), b), { value: `${c}` })],
  'write an application bag': [4, (sim, a, b) => (sim.side(a).application = { value: `${b}` })],
  flap: [1, flap],
  'plan a unit': [1, (sim, a) => sim.side(a).members.set(memberOf(sim.side(a), 9), undefined)],
  'remove a unit': [4, (sim, a, b) => sim.side(a).members.delete(memberOf(sim.side(a), b))],
  relate: [3, (sim, a) => sim.relate(a === 0 ? 'juju-info' : 'db')],
  'remove a relation': [2, (sim, a) => (sim.side(a).goal.dying = !sim.side(a).goal.peer)],
  'force a relation': [1, (sim, a) => sim.side(a).goal.peer || sim.sides.delete(sim.side(a).goal.id)],
  configure: [2, (sim, a) => (sim.model.config = a)],
  refresh: [1, (sim, a) => (sim.model.charm = a)],
  elect: [2, (sim, a) => Object.assign(sim.model, { leader: a % 2 ? 'me' : 'other', term: sim.model.term + 1 })],
  'set leader settings': [2, (sim, a) => (sim.model.setting = `${a}`)],
  store: [3, (sim) => sim.store()],
  'restart the agent': [1, (sim) => sim.restart()],
  reboot: [1, (sim) => (sim.restart(), sim.model.boot++)],
  'lose the link': [1, (sim) => (sim.model.linked = false)],
  reconnect: [8, (sim) => (sim.model.linked = true)],
  'remove this unit': [1, (sim, a) => (sim.model.dying ||= a === 0)],
};

const small = fc.integer({ min: 0, max: 3 });
const names = fc.oneof(...Object.entries(STEPS).map(([name, [weight]]) => ({ weight, arbitrary: fc.constant(name) })));
const histories = fc.array(fc.tuple(names, small, small, small), { maxLength: 120, size: 'max' });

test("whatever changes, restarts and fails, hooks come in Juju's order, and the unit ends up told the current state", async () => {
  const kinds = new Set<string>();
  await fc.assert(
    fc.property(histories, (history) => {
      const sim = new Simulation();
      for (const [name, ...numbers] of history) {
        STEPS[name]![1](sim, ...numbers);
        sim.sync();
      }
      sim.settle();
      if (!sim.model.dying) expectCurrent(sim);
      sim.model.dying = true;
      sim.settle();
      expect(isTornDown(sim.state)).toBe(true);
      expect(sim.state.kept.own.bags).toEqual({});
      expect(sim.done.includes('remove')).toBe(sim.done.includes('install'));
      for (const hook of sim.done) kinds.add(hook);
    }),
    { seed: 5, numRuns: 400 },
  );
  // Eight of the unit's own, two for storage, five for `db` and four for the peers.
  expect(kinds.size).toBe(19);
});

function expectCurrent(sim: Simulation) {
  const { charm, config, boot, leader, term, setting } = sim.model;
  const leadership = leader === 'me' ? `leads ${term}` : `follows ${setting}`;
  expect(sim.told).toEqual({ charm: `charm-${charm}`, config: `config-${config}`, boot: `boot-${boot}`, leadership });
  const living = [...sim.sides.values()].filter(({ goal }) => !goal.dying);
  const expected = living
    .filter(({ goal }) => !goal.silent)
    .map(({ goal, members, application }): [number, Known] => {
      const entered = [...members].filter(([name, bag]) => bag && name !== 'web/0');
      return [
        goal.id,
        { application: application?.value, members: new Map(entered.map(([name, bag]) => [name, bag!.value])) },
      ];
    });
  expect(sim.known).toEqual(new Map(expected));
  expect(isSettled(sim.state, sim.world)).toBe(true);
  const ids = living.map(({ goal }) => goal.id);
  expect(settledRelations(sim.state, sim.world)).toEqual(ids);
  expect(Object.keys(sim.state.kept.own.bags).map(Number)).toEqual(ids);
}
