import type { Task, TaskSpec } from '../../api/task.js';
import { inParallel } from '../cluster/in-parallel.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { commandLine } from '../command-line.js';
import { parseTimeout } from '../duration.js';
import { stopSignal } from '../signals.js';
import { print, printData, say } from '../terminal/output.js';
import { counted } from '../terminal/text.js';
import { hasEnded, Operation } from './operation.js';
import { type ParameterFlags, readParameters } from './parameters.js';
import { pruneTasks } from './prune.js';
import { type FormatFlags, hasSucceeded, printPlain, reportOf, taskDocument, warnOfDropped } from './report.js';
import { findTargets, notStarted, type TargetFlags } from './targets.js';

const MAX_TIMEOUT_SECONDS = 604_800;

interface LaunchFlags extends ModelFlags, FormatFlags {
  wait?: string;
  background?: boolean;
}

export type RunFlags = LaunchFlags & ParameterFlags;
export type ExecFlags = LaunchFlags & TargetFlags & { app?: string[] };

export async function run(args: string[], flags: RunFlags): Promise<void> {
  const actionAt = args.findIndex((each, index) => index > 0 && !each.includes('/'));
  const [action, ...pairs] = actionAt < 0 ? [] : args.slice(actionAt);
  if (!action || action.includes('=')) throw new Error('name the units and then the action, as in: run web/0 backup');
  await launch({ unit: args.slice(0, actionAt) }, { action, params: readParameters(pairs, flags) }, flags);
}

export async function exec(words: string[], flags: ExecFlags): Promise<void> {
  const { all, unit = [], machine = [] } = flags;
  const application = [...(flags.application ?? []), ...(flags.app ?? [])];
  if (!all && unit.length + machine.length + application.length === 0)
    throw new Error('say where to run it, with --unit, --application, --machine or --all');
  if (words.join('') === '') throw new Error('the command is empty; give one after --');
  const command = commandLine(words);
  await launch({ all, unit, machine, application }, { command }, flags);
}

async function launch(where: TargetFlags, work: TaskSpec, flags: LaunchFlags): Promise<void> {
  const waitMs = flags.wait === undefined || flags.background ? Infinity : parseTimeout(flags.wait, '--wait');
  // The machine keeps the limit too, in case this process is killed.
  const timeoutSeconds = waitMs / 1000 <= MAX_TIMEOUT_SECONDS ? waitMs / 1000 : undefined;
  const model = await openModel(flags);
  const targets = await findTargets(model, where);
  const operation = new Operation(model);
  const stop = stopSignal();
  try {
    await operation.start(targets, { ...work, timeoutSeconds });
    await operation.follow(flags.background ? isAccepted : hasEnded, waitMs, stop);
  } catch (error) {
    await operation.cancel().catch(() => {});
    throw error;
  }
  const cancelled = flags.background && !stop.aborted ? [] : await operation.cancel();
  const [first] = operation.tasks.values();
  const refusal = await operation.dropInvalid();
  const failed = flags.background ? await announce(operation, flags) : await present(model, operation, flags);
  await pruneTasks(model, Date.parse(first?.metadata.creationTimestamp ?? ''));

  if (cancelled.length > 0) {
    const why = stop.aborted ? 'interrupted' : `timed out after ${flags.wait}`;
    throw new Error(`${why}, so ${titleOf(cancelled)} cancelled; see billet show-task ${cancelled[0]}`);
  }
  if (refusal !== undefined) throw notStarted(refusal);
  if (failed.some(({ status }) => status.state === 'TimedOut'))
    throw new Error(`timed out after ${flags.wait}; give a longer --wait, or --background`);
  if (failed[0])
    throw new Error(`task failed${describeFailures(failed)}; see billet show-task ${failed[0].metadata.name}`);
}

function isAccepted({ status }: Task): boolean {
  return status.observedGeneration >= 0;
}

function titleOf(names: string[]): string {
  return names.length === 1 ? `task ${names[0]} is` : `${counted(names.length, 'task')} are`;
}

function describeFailures([first, ...others]: Task[]): string {
  if (others.length > 0) return ` on ${others.length + 1} targets`;
  return first?.status.exitCode ? ` with exit code ${first.status.exitCode}` : '';
}

async function announce({ tasks }: Operation, flags: FormatFlags): Promise<Task[]> {
  const ids = [...tasks].map(([title, { metadata }]) => [title, { id: metadata.name }] as const);
  if (flags.format !== 'plain' && ids.length > 0) await printData(Object.fromEntries(ids), flags.format);
  for (const [title, { id }] of ids) say(`Scheduled task ${id} on ${title}; see billet show-task ${id}`);
  return [];
}

/** Prints the tasks that have ended, and gives those that failed. */
async function present(model: OpenModel, { tasks }: Operation, flags: FormatFlags): Promise<Task[]> {
  const reports = await inParallel(
    [...tasks].filter(([, task]) => hasEnded(task)),
    async ([title, task]) => ({ title, ...(await reportOf(model, task)) }),
  );
  if (flags.format === 'plain') {
    for (const report of reports) {
      if (tasks.size > 1) await print(`${report.title}:\n`);
      await printPlain(report, flags);
      if (tasks.size > 1) await print('\n');
    }
  } else if (reports.length > 0) {
    const documents = reports.map((report) => [report.title, taskDocument(report, flags)] as const);
    await printData(Object.fromEntries(documents), flags.format);
    reports.forEach(warnOfDropped);
  }
  return reports.filter((report) => !hasSucceeded(report)).map(({ task }) => task);
}
