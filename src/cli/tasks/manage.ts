import { type Task, taskKind } from '../../api/task.js';
import { jujuTaskState } from '../../model/juju-status.js';
import { causeOf, observed, poll } from '../cluster/observe.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { find } from '../cluster/read.js';
import { parseTimeout } from '../duration.js';
import { printData, say } from '../terminal/output.js';
import { hasEnded, requestCancel } from './operation.js';
import { type FormatFlags, printPlain, reportOf, taskDocument, warnOfDropped } from './report.js';

export interface ShowTaskFlags extends ModelFlags, FormatFlags {
  wait?: string;
  watch?: boolean;
}

export async function showTask(id: string, flags: ShowTaskFlags): Promise<void> {
  const waitMs = flags.wait === undefined ? (flags.watch ? Infinity : 0) : parseTimeout(flags.wait, '--wait');
  const model = await openModel(flags);
  if (waitMs > 0 && !(await poll(async () => hasEnded(await getTask(model, id)), waitMs)))
    throw new Error(`timed out after ${flags.wait}; the task goes on, and billet cancel-task ${id} ends it`);
  const report = await reportOf(model, await getTask(model, id));
  if (flags.format !== 'plain') {
    await printData(taskDocument(report, flags), flags.format);
    return warnOfDropped(report);
  }
  await printPlain(report, flags);
  if (report.task.status.state === 'Completed')
    say(`Task ${id} completed with exit code ${report.task.status.exitCode}`);
}

export async function cancelTask(ids: string[], flags: ModelFlags): Promise<void> {
  const model = await openModel(flags);
  const tasks = await Promise.all([...new Set(ids)].map((id) => getTask(model, id)));
  const open = tasks.filter((task) => !hasEnded(task));
  for (const { metadata, status } of tasks.filter(hasEnded))
    say(`Task ${metadata.name} had already ended: it is ${jujuTaskState(status.state)}`);
  // All are asked for before any is awaited, or a queued one could start as the one before it ends.
  for (const written of await Promise.all(open.map((task) => requestCancel(model, task)))) {
    const latest = written && (await observed(model, taskKind, written));
    if (latest) say(`Task ${latest.metadata.name}: ${hasEnded(latest) ? causeOf(latest) : 'being cancelled'}`);
  }
}

async function getTask(model: OpenModel, id: string): Promise<Task> {
  const task = await find(model, taskKind, id);
  if (!task) throw new Error(`task "${id}" not found; see kubectl -n ${model.namespace} get btask`);
  return task;
}
