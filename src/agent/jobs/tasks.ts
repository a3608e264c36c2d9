import type { TaskGoal } from '../../protocol/goal.js';
import { endedWith, type TaskResult } from '../../protocol/requests.js';
import type { Journal } from '../journal/journal.js';
import type { Operator } from '../link.js';
import { killHook } from '../process/kill-hook.js';
import type { Job } from './job.js';
import type { TaskRecord, TaskRecords } from './task-records.js';
import { Task } from './task.js';

const RETRY_MS = 1000;
const CUT_SHORT = { state: 'Failed', summary: 'was cut short when the agent stopped, and is not run again' } as const;
const CANCELLED = { state: 'Cancelled', summary: 'was cancelled' } as const;

/** Sees that each task of the goal runs at most once, and that its result reaches the operator. */
export class Tasks {
  readonly #waiting = new Map<string, Task>();
  #running: Task | undefined;
  /** The ids in the goal. Absent while there is no link. */
  #listed: Set<string> | undefined;
  /** Results that are on their way, or were acknowledged on this link. */
  readonly #sent = new Map<string, 'sending' | 'acknowledged'>();

  constructor(
    private readonly records: TaskRecords,
    private readonly operator: Operator,
    private readonly journal: Journal,
  ) {
    for (const { id, contextId } of records.open()) {
      if (contextId === undefined) continue;
      killHook(contextId);
      this.#record({ id, result: endedWith(CUT_SHORT.state, CUT_SHORT.summary) });
    }
  }

  get runningId(): string | undefined {
    return this.#running?.id;
  }

  /** None starts without a link, since it may have been cancelled. */
  waiting(): Job[] {
    return this.#listed ? [...this.#waiting.values()] : [];
  }

  /** Says that `job` has the lock. */
  claim(job: Job): void {
    this.#running = this.#waiting.get(job.id);
    this.#waiting.delete(job.id);
  }

  takeGoal(goals: TaskGoal[]): void {
    const listed = (this.#listed = new Set(goals.map(({ id }) => id)));
    for (const id of this.#waiting.keys()) if (!listed.has(id)) this.#waiting.delete(id);
    if (this.#running && !listed.has(this.#running.id)) this.#running.stop(CANCELLED);
    for (const goal of goals) this.#take(goal);
    this.#deliver();
  }

  onLinkClosed(): void {
    this.#listed = undefined;
    this.#sent.clear();
  }

  onAgentStopping(): void {
    this.#running?.stop(CUT_SHORT);
  }

  #take(goal: TaskGoal): void {
    const { id, cancel } = goal;
    const record = this.records.get(id);
    if (id === this.#running?.id) {
      if (cancel) this.#running.stop(CANCELLED);
    } else if (record) {
      const summary = 'has run before, and its result is no longer on the machine';
      if (!record.result) this.#record({ id, result: endedWith('Failed', summary) });
    } else if (cancel) {
      this.#waiting.delete(id);
      this.#record({ id, result: endedWith('Cancelled', 'was cancelled before it started') });
    } else if (goal.paused) {
      this.#waiting.delete(id);
    } else if (!this.#waiting.has(id)) {
      const onBegin = (contextId: string): void => this.records.put({ id, contextId });
      this.#waiting.set(id, new Task(goal, { onBegin, onEnd: (result) => this.#finish(id, result) }));
    }
  }

  #finish(id: string, result: TaskResult): void {
    this.#running = undefined;
    this.#record({ id, result });
    this.#deliver();
  }

  #deliver(): void {
    if (!this.#listed) return;
    for (const { id, result } of this.records.open()) {
      if (!result) continue;
      if (!this.#sent.has(id)) {
        void this.#send(id, result);
      } else if (this.#sent.get(id) === 'acknowledged' && !this.#listed.has(id)) {
        this.#sent.delete(id);
        this.#record({ id });
      }
    }
  }

  async #send(taskId: string, result: TaskResult): Promise<void> {
    this.#sent.set(taskId, 'sending');
    try {
      await this.operator.ask({ ask: 'task-result', taskId, result });
      this.#sent.set(taskId, 'acknowledged');
      this.#deliver();
    } catch {
      setTimeout(() => {
        if (this.#sent.get(taskId) === 'sending') this.#sent.delete(taskId);
        this.#deliver();
      }, RETRY_MS);
    }
  }

  #record(record: Omit<TaskRecord, 'time'>): void {
    try {
      this.records.put(record);
    } catch (error) {
      this.journal.log('ERROR', `cannot save the result of a task: ${(error as Error).message}`);
    }
  }
}
