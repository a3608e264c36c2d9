import type { Hook } from '../protocol/report.js';
import type { UnitState } from './unit-state.js';

/** The hook that a unit is owed, by comparing what it has been told with what it is asked for. There is no queue. */
export function owedHook(state: UnitState, bootId: string): Hook | undefined {
  const { release, failure, startedIn } = state;
  if (failure) return failure.hook;
  if (state.dying) return startedIn !== undefined ? 'stop' : state.installed ? 'remove' : undefined;
  if (!release) return undefined;
  if (!state.installed) return 'install';
  if (state.charmDigest !== release.charmDigest) return 'upgrade-charm';
  if (startedIn !== undefined && startedIn !== bootId) return 'start';
  if (state.configHash !== release.configHash) return 'config-changed';
  return startedIn === undefined ? 'start' : undefined;
}

export interface Timers {
  retryDue: boolean;
  updateStatusDue: boolean;
}

/** The hook to run now, if any. */
export function nextHook(state: UnitState, bootId: string, { retryDue, updateStatusDue }: Timers): Hook | undefined {
  if (state.paused || (state.failure && !retryDue)) return undefined;
  const idleHook = updateStatusDue && !state.dying && state.startedIn !== undefined ? 'update-status' : undefined;
  return owedHook(state, bootId) ?? idleHook;
}

export function isDead(state: UnitState): boolean {
  return state.dying && !state.paused && !state.installed && !state.running && !state.failure;
}

export function needsFiles({ release, unpacked, dying, mended }: UnitState): boolean {
  return release !== undefined && unpacked !== release.charmDigest && (!dying || mended);
}
