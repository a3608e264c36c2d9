import type { Condition } from './objects.js';

export interface Cause {
  reason: string;
  message: string;
}

/** Where an object stands. One value, so that Ready, Reconciling and Stalled cannot contradict each other. */
export interface Verdict extends Cause {
  state: 'Ready' | 'Reconciling' | 'Stalled';
}

export interface Finding extends Cause {
  type: string;
  status: Condition['status'];
}

export function finding(type: string, holds: boolean, { reason, message }: Cause): Finding {
  return { type, status: holds ? 'True' : 'False', reason, message };
}

/** The three kstatus conditions for `verdict`, then `others`. A transition time moves only when its status does. */
export function buildConditions(
  previous: readonly Condition[],
  verdict: Verdict,
  others: Finding[],
  { generation, now }: { generation: number; now: string },
): Condition[] {
  const quiet = { reason: verdict.reason, message: '' };
  const findings = [
    finding('Ready', verdict.state === 'Ready', verdict),
    ...(['Reconciling', 'Stalled'] as const).map((type) =>
      finding(type, verdict.state === type, verdict.state === type ? verdict : quiet),
    ),
    ...others,
  ];
  return findings.map(({ type, status, reason, message }) => {
    const before = previous.find((each) => each.type === type);
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : now;
    return { type, status, reason, message, observedGeneration: generation, lastTransitionTime };
  });
}

/** The verdict that `conditions` were built from. */
export function verdictOf(conditions: readonly Condition[]): Verdict | undefined {
  const ready = conditions.find(({ type }) => type === 'Ready');
  const isStalled = conditions.some(({ type, status }) => type === 'Stalled' && status === 'True');
  const state = ready?.status === 'True' ? 'Ready' : isStalled ? 'Stalled' : 'Reconciling';
  return ready && { state, reason: ready.reason, message: ready.message };
}
