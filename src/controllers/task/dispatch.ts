import type { Task, TaskSpec } from '../../api/task.js';
import { jujuName, ranOn } from '../../api/unit.js';
import { checkParams } from '../../charm/action-params.js';
import { CharmError } from '../../charm/error.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { type Condition, isDeleting, keyOf } from '../../kube/objects.js';
import { unitId } from '../../model/goal.js';
import { documentBytes } from '../../protocol/data.js';
import { endedWith } from '../../protocol/requests.js';
import { randomId } from '../fingerprint.js';
import { joinedAttempt, type TaskOrder, type TaskRecord } from '../records/schemas.js';
import { applicationKeyOf, sibling } from '../resources.js';
import { situationOf } from '../situation.js';
import { stalled, via, waiting } from '../verdict.js';
import type { World } from '../world.js';

const MAX_PARAMS_BYTES = 256 * 1024;

/** Stores the record, which hands the task to its machine and keeps it from running twice. Returns what it waits for. */
export async function dispatchTask(world: World, task: Task, spec: TaskSpec): Promise<Verdict | undefined> {
  const order = spec.cancel
    ? undefined
    : spec.unitRef
      ? onUnit(world, task, spec, spec.unitRef.name)
      : onMachine(world, task, spec);
  if (order && 'state' in order) return order;
  const { namespace, uid: ownerUid } = task.metadata;
  const now = world.clock.now().toISOString();
  const outcome = order
    ? { order }
    : { result: endedWith('Cancelled', 'cancelled before it started'), finishedAt: now };
  const record: TaskRecord = { format: 1, namespace, ownerUid, id: randomId(16), queuedAt: now, ...outcome };
  await world.resources.taskRecords.write(keyOf(task.metadata), (stored) => (stored ? undefined : record));
  return undefined;
}

/** What an object that the task waits for says of itself. */
export function stateOf(subject: string, object: { status: { conditions: Condition[] } }): Verdict {
  const verdict = verdictOf(object.status.conditions);
  return via(
    subject,
    verdict && verdict.state !== 'Ready'
      ? { ...verdict, state: 'Reconciling' }
      : waiting('TaskQueued', 'not yet able to run it'),
  );
}

function onMachine(
  world: World,
  task: Task,
  { machineRef, command = '', timeoutSeconds }: TaskSpec,
): TaskOrder | Verdict {
  const { name, machine, record, leaving, paused } = situationOf(world, sibling(task, machineRef?.name ?? ''));
  if (!machine) return waiting('MachineNotFound', `Machine "${name}" not found`);
  const attempt = joinedAttempt(record);
  return attempt && !leaving && !paused
    ? { machine: name, instanceKey: attempt.key, run: { command }, timeoutSeconds }
    : stateOf(`Machine ${name}`, machine);
}

function onUnit({ resources, releases }: World, task: Task, spec: TaskSpec, name: string): TaskOrder | Verdict {
  const unit = resources.units.get(sibling(task, name));
  if (!unit?.spec) return waiting('UnitNotFound', `Unit "${name}" not found`);
  let run: TaskOrder['run'] = { command: spec.command ?? '' };
  if (spec.action !== undefined) {
    const application = resources.applications.get(applicationKeyOf(unit));
    const { content, problem } = application ? releases.of(application) : {};
    if (!content) return problem ? { ...problem, state: 'Reconciling' } : stateOf(jujuName(unit), unit);
    try {
      if (documentBytes(spec.params ?? {}) > MAX_PARAMS_BYTES) throw new CharmError('params are larger than 256 KiB');
      run = { action: spec.action, params: checkParams(content.actions, spec.action, spec.params ?? {}) };
    } catch (error) {
      if (!(error instanceof CharmError)) throw error;
      return stalled('InvalidTask', error.message);
    }
  }
  const instanceKey = ranOn(unit);
  if (instanceKey === undefined || isDeleting(unit)) return stateOf(jujuName(unit), unit);
  return {
    machine: unit.spec.machineRef.name,
    instanceKey,
    unitId: unitId(unit),
    run,
    timeoutSeconds: spec.timeoutSeconds,
  };
}
