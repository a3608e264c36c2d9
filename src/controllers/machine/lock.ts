import type { LockStatus } from '../../api/machine.js';
import { timestamp } from '../../kube/clock.js';
import type { LockReport } from '../../protocol/report.js';
import type { Agent } from './agent.js';

/** A hook that hangs says for how long, in steps, so that status is not written every second. */
const MILESTONES: [ms: number, label: string][] = [
  [30_000, '30s'],
  [60_000, '1m'],
  [300_000, '5m'],
  [900_000, '15m'],
  [3_600_000, '1h'],
  [21_600_000, '6h'],
  [86_400_000, '1d'],
];
/** Two reports of one hold give start times that differ by their time in transit. */
const SAME_HOLD_MS = 2000;
const MAX_WAITERS_SHOWN = 100;

export interface LockView {
  holder: LockReport['holder'];
  /** The hook that each waiting unit wants to run, by its id. */
  waiters: Map<string, string>;
  /** Such as " for over 5m", or nothing. */
  duration: string;
  nextMilestoneMs: number | undefined;
  status: LockStatus;
}

export function viewLock(
  { report, reportAgeMs }: Agent,
  previous: LockStatus | undefined,
  now: Date,
): LockView | undefined {
  if (!report?.lock) return undefined;
  const { holder, waiters } = report.lock;
  const heldMs = holder.heldMs + reportAgeMs;
  const since = now.getTime() - heldMs;
  const isSameHold =
    previous?.holder === holder.name &&
    previous.hook === holder.hook &&
    Math.abs(Date.parse(previous.since) - since) < SAME_HOLD_MS;
  const passed = MILESTONES.findLast(([ms]) => ms <= heldMs);
  const next = MILESTONES.find(([ms]) => ms > heldMs);
  return {
    holder,
    waiters: new Map(waiters.map(({ id, hook }) => [id, hook])),
    duration: passed ? ` for over ${passed[1]}` : '',
    nextMilestoneMs: next && next[0] - heldMs,
    status: {
      holder: holder.name,
      hook: holder.hook,
      since: isSameHold ? previous.since : timestamp(new Date(since)),
      waiters: waiters.slice(0, MAX_WAITERS_SHOWN).map(({ name }) => name),
    },
  };
}
