import type { Goal } from '../protocol/goal.js';
import type { Report } from '../protocol/report.js';
import type { LostBag } from './board.js';
import { isTornDown } from './choice/next-hook.js';
import type { Host } from './host.js';
import { ExecServer } from './jobs/exec-server.js';
import { machineWork } from './jobs/machine-work.js';
import type { Tasks } from './jobs/tasks.js';
import { History } from './journal/history.js';
import type { Link } from './link.js';
import { type Claim, Lock } from './lock.js';
import { relayToLxd } from './machine/lxd.js';
import { installJujud } from './machine/programs.js';
import { ReportPace } from './report-pace.js';
import { newUnitState, type UnitState } from './unit/state.js';
import { Unit, type Work } from './unit/unit.js';
import { UnreadableUnits } from './unit/unreadable.js';
import type { Installation } from './upgrade/installation.js';

/** After a boot, what is on disk may be out of date, so hooks wait this long for a goal before they go by that. */
const FIRST_GOAL_MS = 10_000;
const MAX_TIMER_MS = 3_600_000;

/** Works towards the goal: keeps the set of units, hands out the lock, and reports. */
export class Agent {
  readonly #units = new Map<string, Unit>();
  readonly #unreadable: UnreadableUnits;
  readonly #lock = new Lock();
  readonly #pace = new ReportPace();
  readonly #history: History;
  readonly #execs: ExecServer;
  #running: { done: Promise<void>; abort: AbortController } | undefined;
  /** Absent while there is no link. */
  #goal: Goal | undefined;
  #serial = 0;
  #state: 'starting' | 'running' | 'rebooting' | 'stopping' = 'starting';
  #stepTimer: NodeJS.Timeout | undefined;
  #reportTimer: NodeJS.Timeout | undefined;
  #stepIsDue = false;
  /** While it is set, a free lock goes to nobody but a caller of `juju-exec`, who would otherwise be cut off. */
  #onIdle: (() => void) | undefined;

  constructor(
    private readonly host: Host,
    private readonly link: Link,
    private readonly tasks: Tasks,
    private readonly version: Report['version'],
  ) {
    this.#unreadable = new UnreadableUnits(host.files);
    this.#history = new History(host.journal);
    this.#execs = new ExecServer(this.#states, this.#stepSoon);
  }

  /** A build on trial runs no hook until it has heard the operator, and gives way if it can read less than the last. */
  async start({ isOnTrial, unreadableBefore }: Pick<Installation, 'isOnTrial' | 'unreadableBefore'>): Promise<void> {
    const { files, layout, board, login } = this.host;
    for (const name of files.names()) {
      const mustLoad = isOnTrial && !unreadableBefore.includes(name);
      for (const state of mustLoad ? [files.load(name)] : this.#unreadable.load([name])) this.#add(state);
    }
    this.#inBackground(files.emptyTrash());
    await this.#execs.listen(layout.run);
    const begin = (): void => {
      if (this.#state === 'starting') this.#state = 'running';
      this.#takeGoal();
    };
    if (!isOnTrial) setTimeout(begin, FIRST_GOAL_MS);
    void login?.keepCurrent(this.#stepSoon);
    this.link.connect({
      onGoal: (goal, serial) => {
        if (!this.#goal) this.#inBackground(installJujud(layout, goal.machine.id));
        [this.#goal, this.#serial] = [goal, serial];
        for (const state of this.#unreadable.load()) this.#add(state);
        for (const unit of this.#unreadable.takeGoal(goal)) this.#inBackground(files.discard(unit));
        this.#keepBags(board.keepNamedBy(goal));
        login?.want(goal.authorizedKeys);
        begin();
      },
      onBoard: (update, serial) => {
        this.#serial = serial;
        this.#keepBags(board.apply(update));
        this.#stepSoon();
      },
      onLxdCall: (call) => relayToLxd(this.host, call),
      onClose: () => {
        this.#goal = undefined;
        for (const unit of this.#units.values()) unit.unlink();
        board.onLinkClosed();
        this.tasks.onLinkClosed();
        this.#step();
      },
    });
  }

  /** Stops at the next moment when nothing runs. If `prepare` then throws, or `signal` aborts first, it goes on. */
  async stopWhenIdle(prepare: (unreadable: string[]) => void, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      signal.addEventListener('abort', () => resolve());
      this.#stepSoon();
    });
    this.#onIdle = undefined;
    this.#stepSoon();
    signal.throwIfAborted();
    // A file may have been damaged since it was read, which is no fault of the next build's.
    for (const unit of this.#units.values()) unit.saveAgain();
    prepare(this.#unreadable.names());
    this.#report();
    this.#state = 'stopping';
  }

  /** Ends a running hook so that it will simply run again, and starts no other. */
  async stop(): Promise<void> {
    this.#state = 'stopping';
    this.tasks.onAgentStopping();
    this.#running?.abort.abort();
    await this.#running?.done;
  }

  /** With `ranId`, the goal is one that every other unit has taken already. */
  #takeGoal(ranId?: string): void {
    const goal = this.#goal;
    if (goal) {
      this.#retireUnlisted(goal);
      const names = new Set(this.#states().map(({ name }) => name));
      for (const wanted of goal.units) {
        if (ranId !== undefined && wanted.id !== ranId && this.#units.has(wanted.id)) continue;
        // The name is still in use while a forced unit's hook is being killed.
        if (!this.#units.has(wanted.id) && !names.has(wanted.name) && !this.#unreadable.has(wanted.name))
          this.#add(newUnitState(wanted.id, wanted.name, goal.machine));
        this.#units.get(wanted.id)?.takeGoal(wanted, goal);
      }
      this.tasks.takeGoal(goal.tasks);
      const releases = [...this.#states().map(({ release }) => release), ...Object.values(goal.releases)];
      const inUse = releases.flatMap((release) => release?.archiveSha256 ?? []);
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
      } else if (dropped.includes(id) || isTornDown(state)) {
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

  #keepBags(bags: LostBag[]): void {
    for (const lost of bags) for (const unit of this.#units.values()) unit.keepBag(lost);
  }

  #add(state: UnitState): void {
    this.#units.set(state.id, new Unit(state, this.host, { states: this.#states, onChange: this.#stepSoon }));
  }

  readonly #states = (): UnitState[] => [...this.#units.values()].map(({ state }) => state);

  /** A burst of changes shares one step. */
  readonly #stepSoon = (): void => {
    if (!this.#stepIsDue) setImmediate(() => this.#stepIsDue && this.#step());
    this.#stepIsDue = true;
  };

  readonly #step = (): void => {
    this.#stepIsDue = false;
    if (this.#state === 'starting' || this.#state === 'stopping') return;
    const now = performance.now();
    for (const unit of this.#units.values()) unit.runErrands();
    this.#rebootIfAsked();
    const all = this.#state === 'rebooting' ? [] : this.#claims();
    const claims =
      this.#onIdle && !this.#running ? all.filter(({ job }) => job && this.#execs.waiting().includes(job)) : all;
    if (claims.length === 0 && !this.#running && this.#state === 'running') this.#onIdle?.();
    this.#lock.setClaims(claims);
    const grantedId = this.#lock.grant(now)?.id;
    const granted = claims.find(({ id }) => id === grantedId);
    this.#history.noteClaims(claims, granted, now);
    if (granted) this.#run(granted);
    const lock = this.#lock.report(now);
    this.#history.noteStatuses(this.#states(), lock);

    const timers = [this.#lock, ...this.#units.values()].map((each) => each.nextTimer(now));
    const soonest = timers.reduce((best, time) => (time > now && time < best ? time : best), now + MAX_TIMER_MS);
    clearTimeout(this.#stepTimer);
    this.#stepTimer = setTimeout(this.#step, soonest - now + 1);
    if (lock?.holder.awaitsAdmission) this.#reportUnlessPassing();
    else this.#reportTimer ??= setTimeout(this.#reportUnlessPassing, this.#pace.book(performance.now()));
  };

  #claims(): (Claim & Work)[] {
    this.#execs.refuseFor((id) => this.#states().every((state) => state.id !== id || isTornDown(state)));
    const jobs = [...this.tasks.waiting(), ...this.#execs.waiting()];
    const ofUnits = [...this.#units.values()].flatMap((unit) => {
      const { id, name, admitted } = unit.state;
      const work = id === this.#lock.holderId ? undefined : unit.wanted(jobs.find(({ unitId }) => unitId === id));
      return work && (admitted || this.#goal) ? [{ id, name, admitted, ...work }] : [];
    });
    const ofMachine = jobs.filter(({ unitId }) => unitId === undefined).map((job) => machineWork(job, this.host));
    return [...ofUnits, ...ofMachine];
  }

  #rebootIfAsked(): void {
    const { boot, journal } = this.host;
    const askers = [...this.#units.values()].filter(({ state }) => state.rebootFrom === boot.id);
    if (askers.length === 0 || this.#running || this.#state !== 'running') return;
    this.#state = 'rebooting';
    journal.log('INFO', `rebooting, as ${askers[0]?.state.name} has asked`);
    const giveUp = (error: Error): void => {
      journal.log('ERROR', `cannot reboot: ${error.message}`);
      for (const unit of askers) unit.forgetReboot();
    };
    const resume = (): void => {
      if (this.#state === 'rebooting') this.#state = 'running';
      this.#step();
    };
    void boot.reboot().catch(giveUp).then(resume);
  }

  #run(work: Claim & Work): void {
    const abort = new AbortController();
    if (work.job) for (const queue of [this.tasks, this.#execs]) queue.claim(work.job);
    const finish = (): void => {
      this.#running = undefined;
      this.#lock.release();
      this.#history.noteRelease(performance.now());
      // Parts of the goal wait for the end of a hook.
      this.#takeGoal(work.id);
    };
    this.#running = { abort, done: work.run(abort.signal).then(finish) };
  }

  readonly #reportUnlessPassing = (): void => {
    const now = performance.now();
    const failures = JSON.stringify([...this.#units.values()].map((unit) => unit.failures()));
    const waitMs = this.#pace.putOff(now, this.#lock.report(now), failures);
    if (waitMs > 0) this.#reportTimer = setTimeout(this.#reportUnlessPassing, waitMs);
    else this.#report();
  };

  #report(): void {
    clearTimeout(this.#reportTimer);
    this.#reportTimer = undefined;
    if (!this.#goal || this.#state === 'stopping') return;
    this.link.send({
      serial: this.#serial,
      version: this.version,
      addresses: this.host.network.addresses().map(({ value }) => value),
      ...this.host.login?.report,
      units: [...this.#units.values()].map((unit) => unit.report()),
      unreadable: this.#unreadable.report(),
      lock: this.#lock.report(performance.now()),
      runningTask: this.tasks.runningId,
      dropped: this.#goal.dropped.filter((id) => !this.#units.has(id)),
    });
  }

  #inBackground(work: Promise<void>): void {
    work.catch((error: Error) => this.host.journal.log('ERROR', error.message));
  }
}
