import * as z from 'zod';
import { decodeRecord } from '../../api/record.js';
import type { Task } from '../../api/task.js';
import { unitNameOf } from '../../api/unit.js';
import { secretKind } from '../../kube/objects.js';
import { jujuTaskState } from '../../model/juju-status.js';
import { MAX_TASK_OUTPUT_BYTES, TaskResult } from '../../protocol/requests.js';
import { causeOf } from '../cluster/observe.js';
import type { OpenModel } from '../cluster/open-model.js';
import { find } from '../cluster/read.js';
import { print, printData, say } from '../terminal/output.js';
import { counted, harmless } from '../terminal/text.js';
import { wallTime } from '../terminal/time.js';

export interface FormatFlags {
  format: 'plain' | 'json' | 'yaml';
  utc?: boolean;
}

export interface Report {
  task: Task;
  /** Absent until it has ended, and if it ended before it ran. */
  result?: TaskResult | undefined;
}

const Stored = z.object({ result: TaskResult.optional() });

export async function reportOf(model: OpenModel, task: Task): Promise<Report> {
  const name = task.status.resultRef?.name;
  if (name === undefined) return { task };
  const secret = await find(model, secretKind, name);
  try {
    return { task, result: decodeRecord(secret, Stored).result };
  } catch (cause) {
    const what = `task ${task.metadata.name} is ${jujuTaskState(task.status.state)}`;
    throw new Error(`${what}, but the Secret ${name} with its result is missing or damaged`, { cause });
  }
}

export function hasSucceeded({ task: { status } }: Report): boolean {
  return status.state === 'Completed' && !status.exitCode;
}

/** The shape of a task in Juju's JSON and YAML. */
export function taskDocument(report: Report, { utc }: FormatFlags): object {
  const { metadata, spec, status } = report.task;
  const { results, exitCode, stdout, stderr } = report.result ?? {};
  return {
    id: metadata.name,
    status: jujuTaskState(status.state),
    unit: spec?.unitRef && unitNameOf(spec.unitRef.name),
    machine: spec?.machineRef?.name,
    message: messageIn(report),
    log: report.result?.log.length ? logOf(report, utc) : undefined,
    results: results && {
      ...results,
      'return-code': exitCode,
      stdout: stdout || undefined,
      stderr: stderr || undefined,
    },
    timing: { enqueued: metadata.creationTimestamp, started: status.startedAt, completed: status.finishedAt },
  };
}

/** Results and stdout go to stdout; the log, stderr and any failure to stderr. */
export async function printPlain(report: Report, { utc }: FormatFlags): Promise<void> {
  const { results = {}, stdout = '', stderr = '' } = report.result ?? {};
  logOf(report, utc).forEach(say);
  if (Object.keys(results).length > 0) await printData(results, 'yaml');
  await print(harmless(stdout));
  process.stderr.write(harmless(stderr, process.stderr).replace(/[^\n]$/, '$&\n'));
  warnOfDropped(report);
  const message = messageIn(report);
  if (message) say(`Task ${report.task.metadata.name} ${jujuTaskState(report.task.status.state)}: ${message}`);
}

export function warnOfDropped({ task, result }: Report): void {
  const limit = `only the last ${MAX_TASK_OUTPUT_BYTES / 1024} KiB are kept`;
  for (const [stream, bytes] of Object.entries(result?.dropped ?? {}))
    if (bytes > 0)
      say(`warning: task ${task.metadata.name} lost the first ${counted(bytes, 'byte')} of its ${stream}; ${limit}`);
}

function messageIn({ task, result }: Report): string | undefined {
  return result?.message ?? (task.status.state === 'Completed' ? undefined : causeOf(task));
}

function logOf({ result }: Report, utc = false): string[] {
  return (result?.log ?? []).map(({ time, message }) => `${wallTime(time, utc).slice(0, 19)} ${message}`);
}
