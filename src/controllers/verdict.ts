import { stripVTControlCharacters } from 'node:util';
import type { LastFailure } from '../api/fields.js';
import { annotations } from '../api/names.js';
import { isFault, type Reason } from '../api/reasons.js';
import { buildConditions, type Cause, finding, type Finding, type Verdict, verdictOf } from '../kube/conditions.js';
import { isStale, messageOf } from '../kube/errors.js';
import type { Condition, KubeObject } from '../kube/objects.js';

const MAX_MESSAGE_LENGTH = 4096;

/** One line of plain text: what a cloud or a hook says must not reach a terminal as commands. */
export function plain(text: string): string {
  const line = stripVTControlCharacters(text.slice(0, 4 * MAX_MESSAGE_LENGTH))
    .trim()
    .replace(/[\r\n]+/g, ' | ')
    .replace(/\p{Cc}/gu, ' ');
  return (line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH - 1)}…` : line).toWellFormed();
}

function verdict(state: Verdict['state'], reason: Reason, message: string): Verdict {
  return { state, reason, message: plain(message) };
}

export const ready = (message: string): Verdict => verdict('Ready', 'Ready', message);
export const waiting = (reason: Reason, message: string): Verdict => verdict('Reconciling', reason, message);
export const stalled = (reason: Reason, message: string): Verdict => verdict('Stalled', reason, message);

/** The same verdict, as told by an object that waits for `subject`. */
export function via(subject: string, { state, reason, message }: Verdict): Verdict {
  return { state, reason, message: plain(`${subject}: ${message}`) };
}

/** Of several faults the gravest is shown. What is no fault has 0. */
export function gravityOf(verdict: Verdict | undefined): number {
  if (verdict?.state === 'Stalled') return 3;
  if (!verdict || !isFault(verdict.reason)) return 0;
  return verdict.reason === 'WorkloadBlocked' ? 1 : 2;
}

/** What to show for an error that stopped a pass. A stale write is no news: the next pass mends it. */
export function refusedWrite(error: unknown): Verdict | undefined {
  return error === undefined || isStale(error) ? undefined : waiting('WriteRefused', messageOf(error));
}

const VOLATILE = [
  // Such as EC2's "encoded authorization failure message".
  /[\w-]{100,}/g,
  /\b(request|correlation|trace|tracking|operation)[ _-]?id\W{0,4}[\w-]+/gi,
  /\breq-[\w-]+/gi,
  /\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi,
  /\b(?=[a-z]{0,64}\d)([0-9a-f]{8,}|[0-9a-z]{16,})\b/gi,
  /(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?/g,
];

/** `message`, unless it differs from `previous` only in ids and times. Then status need not change. */
export function steady(previous: string | undefined, message: string): string {
  const mask = (text: string): string => VOLATILE.reduce((masked, pattern) => masked.replace(pattern, '#'), text);
  return previous !== undefined && mask(previous) === mask(message) ? previous : message;
}

interface WithConditions extends KubeObject {
  status: { conditions: Condition[] };
}

const PAUSED = `paused by ${annotations.paused}`;

/** The part of status that every kind shares. */
export function commonStatus(
  object: WithConditions,
  given: Verdict,
  { now, paused = false, others = [] }: { now: string; paused?: boolean; others?: Finding[] },
): { observedGeneration: number; conditions: Condition[] } {
  const { generation } = object.metadata;
  const heldBack = paused && given.state === 'Reconciling' && given.reason !== 'Paused';
  const shown = heldBack ? waiting('Paused', `${PAUSED}; ${given.message}`) : given;
  const findings = paused ? [...others, finding('Paused', true, { reason: 'Paused', message: PAUSED })] : others;
  return {
    observedGeneration: generation,
    conditions: buildConditions(object.status.conditions, shown, findings, { generation, now }),
  };
}

/** A status field with a state. Its time moves only when the state does. */
export function withTransition<Field extends { state: string; message: string }>(
  previous: { state: string; lastTransitionTime: string } | undefined,
  field: Field,
  now: string,
): Field & { lastTransitionTime: string } {
  const lastTransitionTime = previous?.state === field.state ? previous.lastTransitionTime : now;
  return { ...field, message: plain(field.message), lastTransitionTime };
}

/** A failure that goes on keeps its time; one that comes back after a recovery gets a new one. */
export function lastFailureOf(
  { status }: { status: { conditions: Condition[]; lastFailure?: LastFailure | undefined } },
  failure: Cause | undefined,
  now: string,
): LastFailure | undefined {
  const last = status.lastFailure;
  if (!failure) return last;
  const goesOn = last?.reason === failure.reason && last.message === failure.message;
  return goesOn && verdictOf(status.conditions)?.state !== 'Ready'
    ? last
    : { reason: failure.reason, message: failure.message, time: now };
}
