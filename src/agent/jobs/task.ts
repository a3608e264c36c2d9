import type { TaskGoal } from '../../protocol/goal.js';
import { MAX_TASK_OUTPUT_BYTES, type TaskResult } from '../../protocol/requests.js';
import { describeExit, type Stream } from '../process/process.js';
import { ActionRun } from './action-run.js';
import { type Ending, exitCodeOf, type Job } from './job.js';

const MAX_TIMER_MS = 2 ** 31 - 1;

type Verdict = Pick<TaskResult, 'state' | 'summary'>;

/** One Task, from its place in the line to its result. */
export class Task implements Job {
  readonly id: string;
  readonly name: string;
  readonly unitId: string | undefined;
  readonly work: ActionRun | string;
  readonly #output = { stdout: '', stderr: '' };
  readonly #outputBytes = { stdout: 0, stderr: 0 };
  readonly #stop = new AbortController();
  #stoppedAs: Verdict | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly goal: TaskGoal,
    private readonly keeper: { onBegin(contextId: string): void; onEnd(result: TaskResult): void },
  ) {
    const { id, name, unitId, run } = goal;
    [this.id, this.name, this.unitId] = [id, `task ${name}`.slice(0, 255), unitId];
    this.work = 'command' in run ? run.command : new ActionRun(id, run.action, run.params);
  }

  begin(contextId: string): AbortSignal {
    this.keeper.onBegin(contextId);
    const seconds = this.goal.timeoutSeconds;
    const timeOut = (): void => this.stop({ state: 'TimedOut', summary: `timed out after ${seconds} s` });
    if (seconds) this.#timer = setTimeout(timeOut, Math.min(seconds * 1000, MAX_TIMER_MS));
    return this.#stop.signal;
  }

  stop(verdict: Verdict): void {
    this.#stoppedAs ??= verdict;
    this.#stop.abort();
  }

  output(stream: Stream, text: string): void {
    this.#outputBytes[stream] += Buffer.byteLength(text);
    this.#output[stream] = (this.#output[stream] + text).slice(-MAX_TASK_OUTPUT_BYTES);
  }

  end(ending: Ending): void {
    clearTimeout(this.#timer);
    const action = typeof this.work === 'string' ? undefined : this.work;
    const { state, summary } = this.#verdict(ending, action);
    const kept = { stdout: tailOf(this.#output.stdout), stderr: tailOf(this.#output.stderr) };
    const droppedOf = (stream: Stream): number => this.#outputBytes[stream] - Buffer.byteLength(kept[stream]);
    this.keeper.onEnd({
      state,
      summary: summary.slice(0, 255),
      message: action?.failure,
      exitCode: 'error' in ending ? undefined : exitCodeOf(ending),
      ...kept,
      dropped: { stdout: droppedOf('stdout'), stderr: droppedOf('stderr') },
      results: action?.results ?? {},
      log: action?.log ?? [],
    });
  }

  #verdict(ending: Ending, action: ActionRun | undefined): Verdict {
    if ('error' in ending) return { state: 'Failed', summary: `could not start: ${ending.error}` };
    // One that ended by itself just as it was stopped has its own result, and its writes stand.
    if (ending.killedBy) return this.#stoppedAs ?? { state: 'Failed', summary: describeExit(ending) };
    if (!action) return { state: 'Completed', summary: `exited with code ${ending.code}` };
    if (ending.code !== 0) return { state: 'Failed', summary: `the action ${describeExit(ending)}` };
    if (action.failure !== undefined) return { state: 'Failed', summary: 'the action reported a failure' };
    return { state: 'Completed', summary: 'the action succeeded' };
  }
}

/** The last bytes that fit, from the start of a character. */
function tailOf(text: string): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= MAX_TASK_OUTPUT_BYTES) return text;
  return bytes
    .subarray(-MAX_TASK_OUTPUT_BYTES)
    .toString()
    .replace(/^\uFFFD+/, '');
}
