import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Goal, UnitGoal } from '../../protocol/goal.js';
import { type Hook, MAX_TEXT_LENGTH, type UnitReport } from '../../protocol/report.js';
import type { LostBag } from '../board.js';
import { latestCommit } from '../choice/commits.js';
import { type HookEvent, hookName } from '../choice/event.js';
import { leadingTerm } from '../choice/leadership.js';
import {
  isSettled,
  isTornDown,
  needsFiles,
  nextHook,
  settledRelations,
  takesJob,
  upkeep,
} from '../choice/next-hook.js';
import { secretHooks } from '../choice/secrets.js';
import { declaredLocation } from '../choice/storage.js';
import type { Surroundings } from '../choice/surroundings.js';
import { failed, runOf, withGoal } from '../choice/transitions.js';
import type { Host } from '../host.js';
import { describeJob, type Job } from '../jobs/job.js';
import type { Level } from '../journal/journal.js';
import { killHook } from '../process/kill-hook.js';
import { narrowRanges, sortedRanges } from '../tools/ports.js';
import { Courier } from './courier.js';
import { Lease } from './lease.js';
import { placeResource } from './resources.js';
import { type Runnable, Runner } from './runner.js';
import type { UnitState } from './state.js';
import { ToldBags } from './told-bags.js';

const FIRST_RETRY_MS = 5000;
const MAX_RETRY_MS = 300_000;
const SAVE_RETRY_MS = 1000;

/** What to do with the lock. A quiet hook is routine, and is not shown unless it gets in the way. */
export interface Work {
  hook: Hook;
  quiet: boolean;
  job?: Job;
  run(signal: AbortSignal): Promise<void>;
}

export interface Neighbourhood {
  /** Of every unit on the machine. */
  states(): UnitState[];
  onChange(): void;
}

/** One unit on this machine: its state, its timers, and what it wants the lock for. */
export class Unit {
  #state: UnitState;
  #linked = false;
  #storedSequence = 0;
  #retryAt = performance.now() + FIRST_RETRY_MS;
  #retryAskedFor = false;
  #lastUpdateStatus = performance.now();
  /** Set while the disk holds an older state. */
  #unsaved: { message: string; retryAt: number } | undefined;
  /** A goal whose charm the unit takes once this archive is here. Until then it keeps the release that it has. */
  #upgrade: { archive: string; unit: UnitGoal; goal: Goal } | undefined;
  readonly #lease: Lease;
  readonly #courier: Courier;
  readonly #toldBags: ToldBags;
  readonly #runner: Runner;

  constructor(
    state: UnitState,
    private readonly host: Host,
    private readonly machine: Neighbourhood,
  ) {
    this.#state = state;
    this.#lease = new Lease(host.operator, state.id);
    this.#courier = new Courier(host.operator, state.id, {
      onReady: () => machine.onChange(),
      onError: (message) => this.#log('ERROR', `the operator has not stored the unit's data: ${message}`),
    });
    this.#toldBags = new ToldBags(host.layout.unit(state.name).bags);
    this.#runner = new Runner(this.#services(), host);
    if (state.running) {
      const { event, contextId } = state.running;
      killHook(contextId);
      const message = `hook "${hookName(event)}" was cut short when the agent stopped`;
      this.#become(failed(state, runOf(state, event, this.#surroundings()), message));
    }
  }

  get state(): UnitState {
    return this.#state;
  }

  takeGoal(unit: UnitGoal, goal: Goal): void {
    const before = this.#state;
    [this.#linked, this.#storedSequence] = [true, unit.storedSequence];
    // A request to skip waits for the end of a run, whose result would otherwise undo it.
    const request = this.#runner.context && before.failure ? { ...unit, skipHook: undefined } : unit;
    const next = withGoal(before, request, goal, this.#surroundings());
    const archive = before.installed && !next.dying ? this.#missingArchive(next) : undefined;
    this.#upgrade = archive === undefined ? undefined : { archive, unit, goal };
    this.#become(this.#upgrade ? withGoal(before, { ...request, holdCharm: true }, goal, this.#surroundings()) : next);
    if ((before.led?.sequence ?? 0) > unit.storedSequence && !this.#state.led)
      this.#log('ERROR', 'leadership moved before the last of what it wrote as leader was stored, so that is void');
    if (this.#state.handledRetry !== before.handledRetry && this.#state.failure) this.#retryAskedFor = true;
  }

  /** `departed` and `broken` read the last that was written, even if there was no time for its `changed`. */
  keepBag({ topic, owner, bag }: LostBag): void {
    for (const { id, membersTopic, applicationTopic } of Object.values(this.#state.relations))
      if (topic === membersTopic || topic === applicationTopic) this.#toldBags.update(id, owner, bag);
  }

  unlink(): void {
    this.#linked = false;
  }

  /** A unit that the goal does not list runs nothing, and loses nothing. */
  suspend(): void {
    this.unlink();
    this.#become({ ...this.#state, paused: true });
  }

  forgetReboot(): void {
    this.#become({ ...this.#state, rebootFrom: undefined });
  }

  saveAgain(): void {
    this.#become(this.#state, true);
  }

  /** Starts what needs no lock: saving again, downloading the charm, and sending the last commit. */
  runErrands(): void {
    if (this.#unsaved && performance.now() >= this.#unsaved.retryAt) this.saveAgain();
    if (!this.#linked) return;
    const upgrade = this.#upgrade;
    if (upgrade && this.host.archives.path(upgrade.archive)) this.takeGoal(upgrade.unit, upgrade.goal);
    const { paused, sequence } = this.#state;
    // After a crash the hook would run again from what is on disk, and its writes would count twice.
    if (sequence > this.#storedSequence && !this.#unsaved) this.#courier.offer(latestCommit(this.#state));
    const archive = this.#upgrade?.archive ?? this.#missingArchive(this.#state);
    if (archive && !paused) this.host.archives.fetch(archive, () => this.machine.onChange());
  }

  /** What to queue for. `job` is the first that waits for this unit. */
  wanted(job: Job | undefined): Work | undefined {
    // What comes after an upgrade was asked for is meant for the new charm, so the first try at its download goes first.
    if (this.#upgrade && this.#linked && this.failures().fetchError === undefined) return undefined;
    const event = this.#nextHook();
    if (job && takesJob(this.#state, event))
      return { hook: describeJob(job), quiet: false, job, run: (signal) => this.#runner.runJob(job, signal) };
    if (!event || this.#awaitsArchive()) return undefined;
    const term = event.kind === 'leader-elected' ? leadingTerm(this.#state) : undefined;
    if (term !== undefined && !this.#lease.seek(term, () => this.machine.onChange())) return undefined;
    return {
      hook: hookName(event),
      quiet: !this.#retryAskedFor && (event.kind === 'update-status' || this.#state.failure !== undefined),
      run: (signal) => (term === undefined ? this.#runHook(event, signal) : this.#runElected(term, signal)),
    };
  }

  /** When, later than `after`, the passing of time alone may next give it a hook to run. */
  nextTimer(after: number): number {
    if (this.#unsaved) return this.#unsaved.retryAt;
    if (this.#state.failure) return this.#retryAt;
    const [now, world] = [performance.now(), this.#surroundings()];
    const secretTimes = secretHooks(this.#state, world).map(({ due }) => now + due - world.now);
    return Math.min(...[this.#updateAt(), ...secretTimes].filter((time) => time > after));
  }

  report(): UnitReport {
    const { id, admitted, charmDigest, configHash, workload, version, dying, led } = this.#state;
    const world = this.#surroundings();
    const fetching = this.#upgrade !== undefined || this.#awaitsArchive();
    return {
      id,
      admitted,
      phase: this.#phase(fetching, world),
      charmDigest,
      configHash,
      workload,
      version,
      ...this.failures(),
      settledRelations: settledRelations(this.#state, world),
      resigned: dying && this.#runner.context?.term === undefined && (led?.sequence ?? 0) <= world.storedSequence,
      ports: sortedRanges(this.#state.kept.ports),
      portEndpoints: narrowRanges(this.#state.kept.ports),
      handledRetry: this.#state.handledRetry,
      handledSkipHook: this.#state.handledSkipHook,
    };
  }

  failures(): Pick<UnitReport, 'failure' | 'fetchError'> {
    const { release, failure } = this.#state;
    const archive = this.#upgrade?.archive ?? (this.#awaitsArchive() ? release?.archiveSha256 : undefined);
    const fetchError = archive && this.host.archives.error(archive);
    return {
      failure: failure
        ? { hook: hookName(failure.event), message: failure.message }
        : this.#unsaved && { hook: '', message: this.#unsaved.message },
      fetchError: fetchError?.slice(0, MAX_TEXT_LENGTH),
    };
  }

  #phase(fetching: boolean, world: Surroundings): UnitReport['phase'] {
    const state = this.#state;
    if (isTornDown(state) && state.sequence <= world.storedSequence) return 'dead';
    if (this.#unsaved) return 'busy';
    if (!state.release) return 'new';
    if (fetching) return 'fetching';
    return isSettled(state, world) ? 'settled' : 'busy';
  }

  #nextHook(): HookEvent | undefined {
    const now = performance.now();
    const timers = { retryDue: this.#retryAskedFor || now >= this.#retryAt, updateStatusDue: now >= this.#updateAt() };
    return nextHook(this.#state, this.#surroundings(), timers);
  }

  /** The lease that let it queue may have run out in the line. */
  async #runElected(term: number, signal: AbortSignal): Promise<void> {
    const event = (await this.#lease.confirm(term)) && !signal.aborted ? this.#nextHook() : undefined;
    if (event?.kind === 'leader-elected' && leadingTerm(this.#state) === term) await this.#runHook(event, signal);
  }

  async #runHook(event: HookEvent, signal: AbortSignal): Promise<void> {
    this.#retryAskedFor = false;
    await this.#runner.runHook(event, signal);
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** ((this.#state.failure?.attempts ?? 1) - 1), MAX_RETRY_MS);
    this.#retryAt = performance.now() + backoff * (0.9 + Math.random() / 10);
    if (event.kind === 'update-status' || event.kind === 'start') this.#lastUpdateStatus = performance.now();
  }

  #surroundings(): Surroundings {
    const { boot, network, board } = this.host;
    const { principal } = this.#state;
    return {
      bootId: boot.id,
      now: Date.now(),
      addresses: network.addresses(),
      linked: this.#linked,
      storedSequence: this.#storedSequence,
      principalInstalled:
        principal !== undefined && this.machine.states().some(({ name, installed }) => name === principal && installed),
      topic: (name) => board.topic(name),
    };
  }

  #services(): Runnable {
    const { layout, archives, operator, isLocal } = this.host;
    const paths = layout.unit(this.#state.name);
    return {
      operator,
      toldBags: this.#toldBags,
      state: () => this.#state,
      change: (state) => this.#change(state),
      finish: (state) => {
        this.#become(state, true);
        this.runErrands();
      },
      surroundings: () => this.#surroundings(),
      confirmLease: (term, promisedMs) => this.#lease.confirm(term, promisedMs),
      neighbours: () => this.machine.states().filter(({ id }) => id !== this.#state.id),
      storageLocation: (id) => (!isLocal && declaredLocation(this.#state, id)) || join(paths.storage, id),
      placeResource: (name, resource) => placeResource(archives, paths.resources, name, resource),
      log: (level, message) => this.#log(level, message, 'juju-log'),
    };
  }

  /** What a tool sets is reported at once. It is saved when the hook ends, however it ends; a commit, before it is sent. */
  #change(state: UnitState): void {
    if (state === this.#state) return;
    if (state.sequence === this.#state.sequence) this.#state = state;
    else this.#become(state);
    this.machine.onChange();
  }

  #awaitsArchive(): boolean {
    const archive = this.#missingArchive(this.#state);
    // Teardown never hangs on a download: it goes ahead with the files that it has.
    return archive !== undefined && !(this.#state.dying && this.host.archives.error(archive) !== undefined);
  }

  #missingArchive(state: UnitState): string | undefined {
    const archive = needsFiles(state) ? state.release?.archiveSha256 : undefined;
    return archive && this.host.archives.path(archive) ? undefined : archive;
  }

  #updateAt(): number {
    return this.#lastUpdateStatus + (this.#state.release?.updateStatusSeconds ?? Infinity) * 1000;
  }

  #become(next: UnitState, mustSave = false): void {
    const before = this.#state;
    const state = (this.#state = this.#runner.context ? next : upkeep(next, this.#surroundings()));
    if (!state.failure) this.#retryAskedFor = false;
    if (state.admitted && (mustSave || !isDeepStrictEqual(state, before))) this.#save(before);
  }

  #save(before: UnitState): void {
    const state = this.#state;
    try {
      this.host.files.save(state);
      this.#unsaved = undefined;
      for (const id of Object.keys(before.relations)) if (!state.relations[id]) this.#toldBags.forget(id);
    } catch (error) {
      const message = `cannot save the unit's state: ${(error as Error).message}`.slice(0, MAX_TEXT_LENGTH);
      if (message !== this.#unsaved?.message) this.#log('ERROR', message);
      this.#unsaved = { message, retryAt: performance.now() + SAVE_RETRY_MS };
    }
  }

  #log(level: Level, message: string, source?: string): void {
    this.host.journal.log(level, message, this.#state.name, source);
  }
}
