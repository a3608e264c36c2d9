import type { Goal, Release, UnitGoal } from '../protocol/goal.js';
import type { Hook } from '../protocol/report.js';
import type { UnitState } from './unit-state.js';

/** One run of a hook. The release is fixed when it begins, whatever the goal does meanwhile. */
export interface Run {
  hook: Hook;
  release: Release | undefined;
  bootId: string;
}

export function withGoal(before: UnitState, unit: UnitGoal, goal: Goal, bootId: string): UnitState {
  const application = unit.name.slice(0, unit.name.indexOf('/'));
  const offered = Object.hasOwn(goal.releases, application) ? goal.releases[application] : undefined;
  const dying = before.dying || unit.dying;
  // A unit that is leaving takes a new release only to get past a failure.
  const release = (dying && !before.failure ? undefined : offered) ?? before.release;
  const state: UnitState = {
    ...before,
    machine: goal.machine,
    release,
    dying,
    mended: before.mended || (dying && release?.charmDigest !== before.release?.charmDigest),
    admitted: before.admitted || unit.admitted,
    paused: unit.paused,
    handledRetry: unit.retry ?? before.handledRetry,
    handledSkipHook: unit.skipHook ?? before.handledSkipHook,
  };
  const skipped = state.handledSkipHook !== before.handledSkipHook ? before.failure?.hook : undefined;
  return forgetMootFailure(skipped ? succeeded(state, { hook: skipped, release: before.release, bootId }) : state);
}

/** A hook that fails half way has told the unit something, but not what. So the old value no longer counts. */
export function begun(before: UnitState, hook: Hook, contextId: string): UnitState {
  const state: UnitState = { ...before, running: { hook, contextId } };
  switch (hook) {
    case 'install':
      return state.workloadSetByCharm ? state : inMaintenance(state, 'installing the charm');
    case 'upgrade-charm':
      return { ...state, charmDigest: undefined, configHash: undefined };
    case 'config-changed':
      return { ...state, configHash: undefined };
    case 'stop':
      return state.failure ? state : inMaintenance(state, 'stopping');
    case 'remove':
      return state.failure ? state : inMaintenance(state, 'cleaning up');
    default:
      return state;
  }
}

export function succeeded(before: UnitState, { hook, release, bootId }: Run): UnitState {
  const state: UnitState = { ...before, running: undefined, failure: undefined, interrupted: false };
  switch (hook) {
    case 'install':
      return { ...state, installed: true, charmDigest: release?.charmDigest };
    case 'upgrade-charm':
      return { ...state, charmDigest: release?.charmDigest };
    case 'config-changed':
      return { ...state, configHash: release?.configHash };
    case 'start': {
      const workload = state.workloadSetByCharm ? state.workload : { state: 'Unknown' as const, message: '' };
      return { ...state, startedIn: bootId, workload };
    }
    case 'update-status':
      return state;
    case 'stop':
      return { ...state, startedIn: undefined };
    case 'remove':
      return { ...state, installed: false, workload: { state: 'Terminated', message: '' } };
  }
}

export function failed(state: UnitState, { hook, release }: Run, message: string): UnitState {
  const failure = { hook, message, attempts: (state.failure?.attempts ?? 0) + 1, target: targetOf(release) };
  return forgetMootFailure({ ...state, running: undefined, failure });
}

/** As in Juju, a hook that was told to stop is simply run again. A second time is a failure, or it could loop unseen. */
export function killed(state: UnitState, run: Run, message: string): UnitState {
  return state.interrupted ? failed(state, run, message) : { ...state, running: undefined, interrupted: true };
}

/** A failure stops counting once the charm or config has been edited, or once only teardown is left to do. */
function forgetMootFailure(state: UnitState): UnitState {
  const { failure } = state;
  if (!failure) return state;
  const blocksTeardown = state.dying && failure.hook !== 'stop' && failure.hook !== 'remove';
  return blocksTeardown || failure.target !== targetOf(state.release) ? { ...state, failure: undefined } : state;
}

function targetOf(release: Release | undefined): string {
  return `${release?.charmDigest} ${release?.configHash}`;
}

function inMaintenance(state: UnitState, message: string): UnitState {
  return { ...state, workload: { state: 'Maintenance', message } };
}
