import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Goal, UnitGoal } from '../protocol/goal.js';
import { type Hook, MAX_TEXT_LENGTH, type UnitReport } from '../protocol/report.js';
import type { Archives } from './archives.js';
import { hookEnvironment } from './environment.js';
import { type Outcome, runHookProcess } from './hook-process.js';
import type { Journal, Level } from './journal.js';
import { killHook } from './kill-hook.js';
import type { Layout } from './layout.js';
import { isDead, needsFiles, nextHook, owedHook } from './next-hook.js';
import type { ToolContext } from './tools/context.js';
import type { ToolServer } from './tools/server.js';
import { begun, failed, killed, type Run, succeeded, withGoal } from './transitions.js';
import type { UnitFiles } from './unit-files.js';
import type { UnitState } from './unit-state.js';

const FIRST_RETRY_MS = 5000;
const MAX_RETRY_MS = 300_000;

/** What every unit on the machine shares. */
export interface Host {
  layout: Layout;
  files: UnitFiles;
  archives: Archives;
  tools: ToolServer;
  journal: Journal;
  gateway: string;
  bootId: string;
}

/** One unit on this machine: its state, its timers, and running one hook for it. */
export class Unit {
  #state: UnitState;
  #retryAt = performance.now() + FIRST_RETRY_MS;
  #retryAskedFor = false;
  #lastUpdateStatus = performance.now();

  constructor(
    state: UnitState,
    private readonly host: Host,
    private readonly onChange: () => void,
  ) {
    this.#state = state;
    if (state.running) {
      const { hook, contextId } = state.running;
      killHook(contextId);
      this.#become(failed(state, this.#runOf(hook), `hook "${hook}" was cut short when the agent stopped`));
    }
  }

  get state(): UnitState {
    return this.#state;
  }

  takeGoal(unit: UnitGoal, goal: Goal): void {
    const before = this.#state;
    // A request to skip waits for the end of a run, whose result would otherwise undo it.
    const request = before.running && before.failure ? { ...unit, skipHook: undefined } : unit;
    this.#become(withGoal(before, request, goal, this.host.bootId));
    if (this.#state.handledRetry !== before.handledRetry && before.failure) this.#retryAskedFor = true;
  }

  /** A unit that the goal does not list runs nothing, and loses nothing. */
  suspend(): void {
    this.#become({ ...this.#state, paused: true });
  }

  /** The hook to queue for. A quiet one is routine, and is not shown unless it gets in the way. */
  wanted(): { hook: Hook; quiet: boolean } | undefined {
    const now = performance.now();
    const timers = { retryDue: this.#retryAskedFor || now >= this.#retryAt, updateStatusDue: now >= this.#updateAt() };
    const hook = nextHook(this.#state, this.host.bootId, timers);
    if (!hook || this.#awaitsArchive()) return undefined;
    return { hook, quiet: !this.#retryAskedFor && (hook === 'update-status' || this.#state.failure !== undefined) };
  }

  fetchCharm(): void {
    const { release, paused } = this.#state;
    if (release && !paused && needsFiles(this.#state)) this.host.archives.fetch(release.archiveSha256, this.onChange);
  }

  /** When the passing of time alone will next give it a hook to run. */
  nextTimer(): number {
    return this.#state.failure ? this.#retryAt : this.#updateAt();
  }

  async run(hook: Hook, signal: AbortSignal): Promise<void> {
    const run = this.#runOf(hook);
    this.#retryAskedFor = false;
    const outcome = await this.#execute(run, signal).catch((error: Error): Outcome => ({
      result: 'failed',
      message: `hook "${hook}" could not run: ${error.message}`,
    }));
    if (outcome.result === 'succeeded') {
      this.#log('INFO', `ran ${hook} hook`);
      this.#become(succeeded(this.#state, run));
    } else {
      this.#log('ERROR', outcome.message);
      const after = outcome.result === 'killed' ? killed : failed;
      this.#become(after(this.#state, run, outcome.message.slice(0, MAX_TEXT_LENGTH)));
    }
    const backoff = Math.min(FIRST_RETRY_MS * 2 ** ((this.#state.failure?.attempts ?? 1) - 1), MAX_RETRY_MS);
    this.#retryAt = performance.now() + backoff * (0.9 + Math.random() / 10);
    if (hook === 'update-status' || hook === 'start') this.#lastUpdateStatus = performance.now();
  }

  report(): UnitReport {
    const { id, admitted, release, failure, charmDigest, configHash, workload, version } = this.#state;
    const fetching = this.#awaitsArchive();
    const fetchError = fetching && release ? this.host.archives.error(release.archiveSha256) : undefined;
    return {
      id,
      admitted,
      phase: this.#phase(fetching),
      charmDigest,
      configHash,
      workload,
      version,
      failure: failure && { hook: failure.hook, message: failure.message },
      fetchError: fetchError?.slice(0, MAX_TEXT_LENGTH),
      handledRetry: this.#state.handledRetry,
      handledSkipHook: this.#state.handledSkipHook,
    };
  }

  #phase(fetching: boolean): UnitReport['phase'] {
    const state = this.#state;
    if (isDead(state)) return 'dead';
    if (!state.release) return 'new';
    if (fetching) return 'fetching';
    const working = state.running !== undefined && state.running.hook !== 'update-status';
    return working || state.dying || owedHook(state, this.host.bootId) ? 'busy' : 'settled';
  }

  async #execute({ hook, release }: Run, signal: AbortSignal): Promise<Outcome> {
    const { layout, files, archives, tools, gateway } = this.host;
    const contextId = `${this.#state.name.replace('/', '-')}-${hook}-${randomBytes(8).toString('hex')}`;
    const archive = needsFiles(this.#state) && release ? archives.path(release.archiveSha256) : undefined;
    // Unlike later saves, this one must succeed: a hook that ran unrecorded could be lost in a crash.
    this.#state = { ...begun(this.#state, hook, contextId), ...(archive && { unpacked: undefined }) };
    files.save(this.#state);
    if (archive) {
      await files.unpack(this.#state.name, archive);
      this.#state = { ...this.#state, unpacked: release?.charmDigest };
    }
    return tools.during(contextId, this.#toolContext(release?.config ?? {}), () =>
      runHookProcess({
        hook,
        contextId,
        signal,
        charmFolder: layout.unit(this.#state.name).charm,
        runFolder: layout.run,
        environment: hookEnvironment(this.#state, hook, { layout, gateway, contextId }),
        onOutput: (stream, line) => this.#log(stream === 'stdout' ? 'DEBUG' : 'WARNING', line, hook),
      }),
    );
  }

  /** What a tool sets is reported at once, and saved when the hook ends, however it ends. */
  #toolContext(config: ToolContext['config']): ToolContext {
    const set = (change: Partial<UnitState>): void => {
      this.#state = { ...this.#state, ...change };
      this.onChange();
    };
    return {
      config,
      workload: () => this.#state.workload,
      setWorkload: (workload) => set({ workload, workloadSetByCharm: true }),
      setVersion: (version) => set({ version }),
      log: (level, message) => this.#log(level, message, 'juju-log'),
    };
  }

  #awaitsArchive(): boolean {
    const { release, dying } = this.#state;
    if (!release || !needsFiles(this.#state) || this.host.archives.path(release.archiveSha256)) return false;
    // Teardown never hangs on a download: it goes ahead with the files that it has.
    return !(dying && this.host.archives.error(release.archiveSha256) !== undefined);
  }

  #updateAt(): number {
    return this.#lastUpdateStatus + (this.#state.release?.updateStatusSeconds ?? Infinity) * 1000;
  }

  #runOf(hook: Hook): Run {
    return { hook, release: this.#state.release, bootId: this.host.bootId };
  }

  #become(state: UnitState): void {
    const changed = !isDeepStrictEqual(state, this.#state);
    this.#state = state;
    if (!state.failure) this.#retryAskedFor = false;
    try {
      if (changed && state.admitted) this.host.files.save(state);
    } catch (error) {
      // The next hook tries again before it starts, and fails with this cause.
      this.#log('ERROR', `cannot save the unit's state: ${(error as Error).message}`);
    }
  }

  #log(level: Level, message: string, source?: string): void {
    this.host.journal.log(level, message, this.#state.name, source);
  }
}
