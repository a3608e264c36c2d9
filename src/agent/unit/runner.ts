import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { MAX_TEXT_LENGTH } from '../../protocol/report.js';
import { withWrites } from '../choice/commits.js';
import { type HookEvent, hookName } from '../choice/event.js';
import { needsFiles } from '../choice/next-hook.js';
import { remoteBag } from '../choice/relations.js';
import { begun, failed, killed, type Run, runOf, succeeded } from '../choice/transitions.js';
import type { Host } from '../host.js';
import { anyOf, type Ending, type Job, runJobProcess } from '../jobs/job.js';
import type { Level } from '../journal/journal.js';
import { type Outcome, runHookProcess } from '../process/hook-process.js';
import type { Place } from '../process/process.js';
import { type Services, ToolContext } from '../tools/context.js';
import { hookEnvironment } from './environment.js';
import type { UnitState } from './state.js';
import type { ToldBags } from './told-bags.js';

/** What running code needs of a unit, beyond what its tools do. */
export interface Runnable extends Services {
  toldBags: ToldBags;
  /** Ends a run with the state that it leaves. */
  finish(state: UnitState): void;
}

export function newContextId(name: string): string {
  return `${name.replaceAll('/', '-').slice(0, 128)}-${randomBytes(8).toString('hex')}`;
}

/** Runs one hook or job of a unit, with its tools, and works out the state that follows. */
export class Runner {
  /** Of what is running now. */
  context: ToolContext | undefined;

  constructor(
    private readonly unit: Runnable,
    private readonly host: Host,
  ) {}

  async runHook(event: HookEvent, signal: AbortSignal): Promise<void> {
    const { unit } = this;
    const hook = hookName(event);
    const run = runOf(unit.state(), event, unit.surroundings());
    const context = (this.context = new ToolContext(unit, { event }));
    const outcome = await this.#execute(run, context, signal).catch((error: Error): Outcome => ({
      result: 'failed',
      message: `hook "${hook}" could not run: ${error.message}`,
    }));
    if (context.reboot === 'now') {
      this.#finish(context, { ...unit.state(), running: undefined }, true);
    } else if (outcome.result === 'succeeded') {
      this.#log('INFO', `ran ${hook} hook`);
      this.#finish(context, succeeded(withWrites(unit.state(), context.writes()), run, unit.surroundings()), true);
    } else {
      this.#log('ERROR', outcome.message);
      const after = outcome.result === 'killed' ? killed : failed;
      this.#finish(context, after(unit.state(), run, outcome.message.slice(0, MAX_TEXT_LENGTH)), false);
    }
  }

  /** A job uses the files that the unit has, and never puts it in error. */
  async runJob(job: Job, signal: AbortSignal): Promise<void> {
    const { unit } = this;
    let ending: Ending;
    try {
      const action = typeof job.work === 'string' ? undefined : job.work;
      const context = (this.context = new ToolContext(unit, { action, focus: job.focus?.(unit.state()) }));
      const contextId = newContextId(`${unit.state().name}-${action ? 'action' : 'command'}`);
      ending = await this.#withTools(context, contextId, signal, (place) => runJobProcess(job, place));
    } catch (error) {
      ending = { error: (error as Error).message };
    }
    const { context } = this;
    const ok = 'code' in ending && ending.code === 0;
    if (context) this.#finish(context, ok ? withWrites(unit.state(), context.writes()) : unit.state(), ok);
    job.end(ending);
  }

  async #execute({ event, release }: Run, context: ToolContext, signal: AbortSignal): Promise<Outcome> {
    const { unit, host } = this;
    const [hook, before] = [hookName(event), unit.state()];
    const contextId = newContextId(`${before.name}-${hook}`);
    const archive = needsFiles(before) && release ? host.archives.path(release.archiveSha256) : undefined;
    unit.change({ ...begun(before, event, contextId), ...(archive && { unpacked: undefined }) });
    // Unlike other saves, this one must succeed: a hook that ran unrecorded could be lost in a crash.
    host.files.save(unit.state());
    this.#prepare(event);
    if (archive) {
      await host.files.unpack(before.name, archive);
      unit.change({ ...unit.state(), unpacked: release?.charmDigest });
    }
    return this.#withTools(context, contextId, signal, (place) =>
      runHookProcess(hook, place, context.redactor, (stream, line) =>
        this.#log(stream === 'stdout' ? 'DEBUG' : 'WARNING', context.redactor.forLog(line), hook),
      ),
    );
  }

  #prepare(event: HookEvent): void {
    const { unit } = this;
    if (event.kind === 'storage-attached') mkdirSync(unit.storageLocation(event.storage), { recursive: true });
    if (!('relation' in event)) return;
    const [relation, world] = [unit.state().relations[event.relation], unit.surroundings()];
    if (!relation) return;
    const { id, members, remoteApplication } = relation;
    const [owner, bag] = [event.unit ?? remoteApplication, remoteBag(relation, event.unit, world)];
    if (bag) unit.toldBags.write(id, owner, bag);
    if (event.kind === 'relation-departed')
      unit.toldBags.retire(id, owner, [remoteApplication, ...Object.keys(members)], world.now);
  }

  #withTools<T>(
    context: ToolContext,
    contextId: string,
    signal: AbortSignal,
    work: (place: Place) => Promise<T>,
  ): Promise<T> {
    const { layout, tools, pipes, gateway, groupSignals } = this.host;
    const place = {
      contextId,
      folder: layout.unit(context.state.name).charm,
      pipes,
      groupSignals,
      environment: hookEnvironment(context, { layout, gateway, contextId }),
      signal: anyOf(signal, context.interruption.signal),
    };
    return tools.during(contextId, context, () => work(place));
  }

  #finish({ reboot, wasDeniedLead }: ToolContext, state: UnitState, ok: boolean): void {
    this.context = undefined;
    this.unit.finish({
      ...state,
      ...((reboot === 'now' || (reboot && ok)) && { rebootFrom: this.host.boot.id }),
      // The charm has acted as a follower, so it must hear again that it leads.
      ...(wasDeniedLead && { toldLeadership: undefined }),
    });
  }

  #log(level: Level, message: string, source?: string): void {
    this.host.journal.log(level, message, this.unit.state().name, source);
  }
}
