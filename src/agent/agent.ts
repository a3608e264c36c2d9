import type { Goal } from '../protocol/goal.js';
import type { Report } from '../protocol/report.js';
import { History } from './history.js';
import type { Link } from './link.js';
import { type Claim, Lock } from './lock.js';
import { isDead } from './next-hook.js';
import { newUnitState } from './unit-state.js';
import { type Host, Unit } from './unit.js';

/** Changes within this time share one report. */
const REPORT_DELAY_MS = 10;
/** After a boot, what is on disk may be out of date, so hooks wait this long for a goal before they go by that. */
const FIRST_GOAL_MS = 10_000;
const MAX_TIMER_MS = 3_600_000;

/** Works towards the goal: keeps the set of units, hands out the lock, and reports. */
export class Agent {
  readonly #units = new Map<string, Unit>();
  readonly #lock = new Lock();
  readonly #history: History;
  #running: { done: Promise<void>; abort: AbortController } | undefined;
  /** Absent while there is no link. */
  #goal: Goal | undefined;
  #state: 'starting' | 'running' | 'stopping' = 'starting';
  #stepTimer: NodeJS.Timeout | undefined;
  #reportTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly host: Host,
    private readonly link: Link,
    private readonly about: () => Pick<Report, 'version' | 'addresses'>,
  ) {
    this.#history = new History(host.journal);
  }

  start(): void {
    for (const state of this.host.files.loadAll()) this.#units.set(state.id, new Unit(state, this.host, this.#step));
    this.#inBackground(this.host.files.emptyTrash());
    const begin = (): void => {
      if (this.#state === 'starting') this.#state = 'running';
      this.#takeGoal();
    };
    setTimeout(begin, FIRST_GOAL_MS);
    this.link.connect({
      onGoal: (goal) => {
        this.#goal = goal;
        begin();
      },
      onClose: () => {
        this.#goal = undefined;
        this.#step();
      },
    });
  }

  /** Ends a running hook so that it will simply run again, and starts no other. */
  async stop(): Promise<void> {
    this.#state = 'stopping';
    this.#running?.abort.abort();
    await this.#running?.done;
  }

  #takeGoal(): void {
    const goal = this.#goal;
    if (goal) {
      this.#retireUnlisted(goal);
      const names = new Set([...this.#units.values()].map(({ state }) => state.name));
      for (const wanted of goal.units) {
        // The name is still in use while a forced unit's hook is being killed.
        if (!this.#units.has(wanted.id) && !names.has(wanted.name)) {
          this.#units.set(
            wanted.id,
            new Unit(newUnitState(wanted.id, wanted.name, goal.machine), this.host, this.#step),
          );
        }
        this.#units.get(wanted.id)?.takeGoal(wanted, goal);
      }
      const inUse = [...this.#units.values()].flatMap(({ state }) => state.release?.archiveSha256 ?? []);
      if (!this.#running) this.host.archives.keepOnly(new Set(inUse));
    }
    this.#step();
  }

  #retireUnlisted({ units, dropped }: Goal): void {
    const [ids, names] = [new Set(units.map(({ id }) => id)), new Set(units.map(({ name }) => name))];
    for (const [id, unit] of this.#units) {
      if (ids.has(id)) continue;
      const { state } = unit;
      if (id === this.#lock.holderId) {
        if (dropped.includes(id)) this.#running?.abort.abort();
      } else if (!state.admitted) {
        this.#units.delete(id);
      } else if (dropped.includes(id) || isDead(state)) {
        this.#units.delete(id);
        this.#inBackground(this.host.files.discard(state));
      } else if (names.has(state.name)) {
        this.#units.delete(id);
        this.host.files.setAside(state);
      } else {
        unit.suspend();
      }
    }
  }

  readonly #step = (): void => {
    if (this.#state !== 'running') return;
    const now = performance.now();
    const claims: Claim[] = [];
    for (const unit of this.#units.values()) {
      if (this.#goal) unit.fetchCharm();
      const { id, name, admitted } = unit.state;
      const wanted = unit.wanted();
      if (wanted && (admitted || this.#goal)) claims.push({ id, name, admitted, ...wanted });
    }
    this.#lock.setClaims(claims);
    const granted = this.#lock.grant(now);
    this.#history.noteClaims(claims, granted, now);
    if (granted) this.#run(granted);
    const lock = this.#lock.report(now);
    const states = [...this.#units.values()].map(({ state }) => state);
    this.#history.noteStatuses(states, lock);

    const timers = [this.#lock, ...this.#units.values()].map((each) => each.nextTimer());
    const soonest = timers.reduce((best, time) => (time > now && time < best ? time : best), now + MAX_TIMER_MS);
    clearTimeout(this.#stepTimer);
    this.#stepTimer = setTimeout(this.#step, soonest - now + 1);
    if (lock?.holder.awaitsAdmission) this.#report();
    else this.#reportTimer ??= setTimeout(this.#report, REPORT_DELAY_MS);
  };

  #run({ id, hook }: Claim): void {
    const abort = new AbortController();
    const finish = (): void => {
      this.#running = undefined;
      this.#lock.release();
      this.#history.noteRelease(performance.now());
      // Parts of the goal wait for the end of a hook.
      this.#takeGoal();
    };
    this.#running = { abort, done: Promise.resolve(this.#units.get(id)?.run(hook, abort.signal)).then(finish) };
  }

  readonly #report = (): void => {
    clearTimeout(this.#reportTimer);
    this.#reportTimer = undefined;
    if (!this.#goal || this.#state !== 'running') return;
    this.link.send({
      ...this.about(),
      units: [...this.#units.values()].map((unit) => unit.report()),
      lock: this.#lock.report(performance.now()),
      dropped: this.#goal.dropped.filter((id) => !this.#units.has(id)),
    });
  };

  #inBackground(work: Promise<void>): void {
    work.catch((error: Error) => this.host.journal.log('ERROR', error.message));
  }
}
