import { cliLabels } from '../../api/cli-marks.js';
import { type Task, taskKind } from '../../api/task.js';
import { ignoring } from '../../kube/errors.js';
import type { OpenModel } from '../cluster/open-model.js';
import { listAll } from '../cluster/read.js';
import { deleteAll } from '../cluster/write.js';
import { hasEnded } from './operation.js';

const KEPT_OPERATIONS = 100;
/** Each is in the operator's memory with its result, and one operation may have a task for every machine. */
const KEPT_TASKS = 2000;
const MAX_AGE_MS = 7 * 24 * 3600_000;
/** Whoever started a task may still be about to read its result. */
const MIN_AGE_MS = 10 * 60_000;

/** Deletes old Tasks that the command line made. `now` is by the cluster's clock. Without the right to, it does nothing. */
export async function pruneTasks(model: OpenModel, now: number): Promise<void> {
  const expired = expiredTasks(await listAll(model, taskKind, cliLabels.operation), now);
  await deleteAll(model, taskKind, expired).catch(ignoring(403));
}

/** An operation goes as a whole, and only once all its tasks have ended. */
export function expiredTasks(tasks: Task[], now: number): Task[] {
  const ageOf = (task: Task): number =>
    hasEnded(task) ? now - Date.parse(task.status.finishedAt ?? task.metadata.creationTimestamp ?? '') : 0;
  const youngestFirst = [...Map.groupBy(tasks, ({ metadata }) => metadata.labels[cliLabels.operation]).values()]
    .map((tasks) => ({ tasks, age: tasks.reduce((least, task) => Math.min(least, ageOf(task)), Infinity) }))
    .sort((a, b) => a.age - b.age);
  let younger = 0;
  return youngestFirst.flatMap((operation, rank) => {
    const hasRoom = rank < KEPT_OPERATIONS && younger < KEPT_TASKS;
    younger += operation.tasks.length;
    return operation.age > (hasRoom ? MAX_AGE_MS : MIN_AGE_MS) ? operation.tasks : [];
  });
}
