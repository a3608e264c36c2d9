import { annotations, FINALIZER, isSet } from '../../api/names.js';
import { conditionOf } from '../../api/resource.js';
import { type Task, taskKind, type TaskStatus } from '../../api/task.js';
import { timestamp } from '../../kube/clock.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { unitId, unitNameIn } from '../../model/goal.js';
import { describeWork } from '../../protocol/report.js';
import { endedWith, type TaskResult } from '../../protocol/requests.js';
import { actAndReport } from '../act-and-report.js';
import { recordTurn } from '../history.js';
import { isUnitPaused } from '../machine/unit-standing.js';
import { adoptRecord, wasRestored } from '../records/ownership.js';
import { joinedAttempt, type TaskOrder, type TaskRecord } from '../records/schemas.js';
import { sibling } from '../resources.js';
import { situationOf } from '../situation.js';
import { damageIn } from '../unit/report.js';
import { commonStatus, ready, stalled, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { dispatchTask, stateOf } from './dispatch.js';
import { finishTask } from './result.js';

/** Nothing wakes a Task when its unit's charm has loaded. */
const CHARM_RETRY_MS = 1000;

export async function reconcileTask(world: World, key: string): Promise<number | undefined> {
  const obstacle = await actAndReport(
    () => act(world, key),
    (found) => writeStatus(world, key, found),
  );
  return obstacle?.reason.startsWith('Charm') ? CHARM_RETRY_MS : undefined;
}

async function act(world: World, key: string): Promise<Verdict | undefined> {
  const { tasks, taskRecords: records } = world.resources;
  await adoptRecord(key, tasks, records, world.witnessed.tasks);
  if (world.resources.isPaused('tasks', key)) return undefined;
  // Without its record a task leaves the goal, and the agent cancels it.
  if (isDeleting(tasks.get(key) ?? records.secret(key)) || records.standing(key, tasks.get(key)) === 'condemned')
    await records.remove(key);
  const [task, record] = [tasks.get(key), records.get(key)];
  if (!task) return undefined;
  if (isDeleting(task)) return void (await tasks.release(task, FINALIZER));
  if (record?.order && hasLostTarget(world, task, record.order)) {
    await finishTask(world, key, record.id, endedWith('Failed', 'its unit or instance went away before it had ended'));
  }
  if (record || world.resources.model(task.metadata.namespace).closing) return undefined;
  if (records.secret(key) || task.status.resultRef || wasRestored(task)) {
    const reason = records.secret(key) ? 'RecordUnusable' : 'RecordMissing';
    return stalled(reason, 'it may have run, and its record is lost or a copy; it will not run again');
  }
  // Only an edit gets it checked again: it must not run unasked when some later charm has the action.
  const shown = verdictOf(task.status.conditions);
  if (shown?.reason === 'InvalidTask' && task.status.observedGeneration === task.metadata.generation) return shown;
  return task.spec ? dispatchTask(world, task, task.spec) : stalled('InvalidSpec', task.invalid);
}

function hasLostTarget({ resources }: World, task: Task, order: TaskOrder): boolean {
  const unit = order.unitId === undefined ? undefined : resources.units.get(sibling(task, unitNameIn(order.unitId)));
  const instanceKey = joinedAttempt(resources.machineRecords.get(sibling(task, order.machine)))?.key;
  return instanceKey !== order.instanceKey || (unit && unitId(unit)) !== order.unitId;
}

async function writeStatus(world: World, key: string, obstacle: Verdict | undefined): Promise<void> {
  const { tasks, taskRecords } = world.resources;
  const task = tasks.get(key);
  if (!task) return;
  const record = taskRecords.get(key);
  const now = timestamp(world.clock.now());
  const { state, verdict } = record
    ? progressOf(world, task, record)
    : { state: task.status.state ?? 'Pending', verdict: undefined };
  const hasStarted = state === 'Running' || record?.result?.exitCode !== undefined;
  const finishedAt = record?.finishedAt ? timestamp(new Date(record.finishedAt)) : task.status.finishedAt;
  const status: TaskStatus = {
    ...commonStatus(task, obstacle ?? verdict ?? waiting('TaskQueued', 'not yet handed to its machine'), {
      now,
      paused: world.resources.isPaused('tasks', key),
    }),
    state,
    exitCode: record?.result?.exitCode ?? task.status.exitCode,
    startedAt: task.status.startedAt ?? (hasStarted ? (finishedAt ?? now) : undefined),
    finishedAt,
    resultRef: record ? { name: taskRecords.secret(key)?.metadata.name ?? '' } : task.status.resultRef,
  };
  await tasks.setStatus(task, status);
  recordTurn(world, taskKind, task, status, (reason) => reason.includes('Task'));
}

function progressOf(
  world: World,
  task: Task,
  { id, order, result }: TaskRecord,
): { state: TaskStatus['state']; verdict?: Verdict } {
  const { resources, links } = world;
  if (!order) return { state: result?.state, verdict: result && verdictOn(result) };
  const machine = resources.machines.get(sibling(task, order.machine));
  const { report } = links.view({
    machine: keyOf({ namespace: task.metadata.namespace, name: order.machine }),
    instanceKey: order.instanceKey,
  });
  // Its result is on its way, or the agent is away: either way it has started, and does not go back.
  const isRunning = report?.runningTask === id || task.status.state === 'Running';
  const link = machine && conditionOf(machine, 'AgentConnected');
  if (machine && (link?.status !== 'True' || (link.reason === 'GoalTooLarge' && !isRunning)))
    return { state: isRunning ? 'Running' : 'Pending', verdict: stateOf(`Machine ${order.machine}`, machine) };
  if (isRunning) return { state: 'Running', verdict: waiting('TaskRunning', 'running') };
  if (isHeldByPause(world, task, order))
    return {
      state: 'Pending',
      verdict: waiting('Paused', `it, or what it runs on, is paused by ${annotations.paused}`),
    };
  const damage = damageIn(report, order.unitId);
  if (damage) return { state: 'Pending', verdict: waiting('StateUnreadable', damage.message) };
  const holder = report?.lock?.holder;
  if (!holder)
    return { state: task.status.state ?? 'Pending', verdict: waiting('TaskQueued', 'handed to its machine') };
  return {
    state: 'Waiting',
    verdict: waiting('WaitingForLock', `${holder.name} holds the machine lock, running ${describeWork(holder.hook)}`),
  };
}

function isHeldByPause(world: World, task: Task, order: TaskOrder): boolean {
  const situation = situationOf(world, sibling(task, order.machine));
  const unit = order.unitId && world.resources.units.get(sibling(task, unitNameIn(order.unitId)));
  return isSet(task, 'paused') || (unit ? isUnitPaused(world, situation, unit) : situation.paused);
}

function verdictOn({ state, summary, exitCode = 0 }: TaskResult): Verdict {
  if (state === 'Completed' && exitCode === 0) return ready(summary || 'it has completed');
  const message = summary || `it exited with code ${exitCode}`;
  return stalled(state === 'Completed' ? 'TaskFailed' : `Task${state}`, message);
}
