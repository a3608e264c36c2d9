import type { Goal, Release, UnitGoal } from '../../protocol/goal.js';
import { digestOf, lookUp, without } from '../dictionaries.js';
import { boundAddresses } from '../machine/network.js';
import type { UnitState } from '../unit/state.js';
import { type HookEvent, isTeardown, ownerOf } from './event.js';
import { leadershipNews, leadingTerm, namedTerm } from './leadership.js';
import { glimpsed, isLeaving, remoteBag, toldOfRelation, withAddresses, withRelationGoals } from './relations.js';
import { localSecret, toldOfSecret } from './secrets.js';
import { declaredLocation } from './storage.js';
import type { Surroundings } from './surroundings.js';

/** One run of a hook. What it tells the unit is fixed when it begins, whatever the goal does meanwhile. */
export interface Run {
  event: HookEvent;
  release: Release | undefined;
  /** Stands for the bag, the leadership or the address that the hook is run for. */
  news: string | undefined;
}

export function runOf(state: UnitState, event: HookEvent, world: Surroundings): Run {
  return { event, release: state.release, news: newsOf(state, event, world) };
}

function newsOf(state: UnitState, event: HookEvent, world: Surroundings): string | undefined {
  if (event.kind === 'config-changed') return boundAddresses(state.release, world.addresses);
  if (!('relation' in event)) return event.kind.startsWith('leader-') ? leadershipNews(state) : undefined;
  const relation = state.relations[event.relation];
  const bag = relation && remoteBag(relation, event.unit, world);
  return bag && digestOf(bag);
}

export function withGoal(before: UnitState, unit: UnitGoal, goal: Goal, world: Surroundings): UnitState {
  const application = ownerOf(unit.name);
  const dying = before.dying || unit.dying;
  const release = releaseFor({ ...before, dying }, unit, lookUp(goal.releases, application));
  let state: UnitState = {
    ...withRelationGoals(before, unit.relations),
    machine: { ...before.machine, ...goal.machine },
    release,
    dying,
    applicationDying: unit.applicationDying,
    mended: before.mended || (dying && release?.charmDigest !== before.release?.charmDigest),
    admitted: before.admitted || unit.admitted,
    paused: unit.paused,
    principal: unit.principal ?? before.principal,
    leadership: lookUp(goal.leadership, application) ?? before.leadership,
    secretRevisions: { ...(unit.mayLackSecrets && before.secretRevisions), ...unit.secretRevisions },
    revisionsInUse: unit.revisionsInUse,
    handledRetry: unit.retry ?? before.handledRetry,
    handledSkipHook: unit.skipHook ?? before.handledSkipHook,
    // A disk that has gone back in time must not have its commits taken for repeats.
    sequence: unit.storedSequence > before.sequence ? unit.storedSequence + 1 : before.sequence,
  };
  if (state.led && state.led.term !== namedTerm(state)) state = { ...state, led: undefined };
  const skipped = state.handledSkipHook !== before.handledSkipHook ? before.failure : undefined;
  const run = skipped && { event: skipped.event, release: before.release, news: skipped.news };
  return forgetMootFailure(run ? succeeded(state, run, world) : state);
}

function releaseFor(state: UnitState, { holdCharm }: UnitGoal, offered: Release | undefined): Release | undefined {
  // A unit that is leaving takes a new release only to get past a failure.
  if (!offered || (state.dying && !state.failure)) return state.release;
  const waitsItsTurn = holdCharm && state.installed && offered.charmDigest !== state.release?.charmDigest;
  return waitsItsTurn ? state.release : offered;
}

/** A hook that fails half way has told the unit something, but not what. So the old value no longer counts. */
export function begun(before: UnitState, event: HookEvent, contextId: string): UnitState {
  const state: UnitState = { ...before, running: { event, contextId } };
  switch (event.kind) {
    case 'install':
      return state.workloadSetByCharm ? state : inMaintenance(state, 'installing the charm');
    case 'upgrade-charm':
      return { ...state, charmDigest: undefined, configHash: undefined };
    case 'config-changed':
      return { ...state, configHash: undefined };
    case 'leader-elected':
    case 'leader-settings-changed':
      return { ...state, toldLeadership: undefined };
    case 'relation-changed':
      return glimpsed(state, event.relation, event.unit);
    case 'stop':
      return state.failure ? state : inMaintenance(state, 'stopping');
    case 'remove':
      return state.failure ? state : inMaintenance(state, 'cleaning up');
    default:
      return state;
  }
}

export function succeeded(before: UnitState, { event, release, news }: Run, world: Surroundings): UnitState {
  const state: UnitState = { ...before, running: undefined, failure: undefined, interrupted: false };
  if ('relation' in event) return toldOfRelation(state, event, news);
  if ('secret' in event) return toldOfSecret(state, event, world.now);
  switch (event.kind) {
    case 'storage-attached':
      return { ...state, attached: { ...state.attached, [event.storage]: declaredLocation(state, event.storage) } };
    case 'storage-detaching':
      return { ...state, attached: without(state.attached, event.storage) };
    case 'install':
      return { ...state, installed: true, charmDigest: release?.charmDigest };
    case 'upgrade-charm':
      return { ...state, charmDigest: release?.charmDigest };
    case 'leader-elected':
    case 'leader-settings-changed':
      return { ...state, toldLeadership: news };
    case 'config-changed': {
      const moved = state.address !== undefined && state.address !== news;
      return { ...(moved ? withAddresses(state, world) : state), configHash: release?.configHash, address: news };
    }
    case 'start': {
      const workload = state.workloadSetByCharm ? state.workload : { state: 'Unknown' as const, message: '' };
      return { ...state, startedIn: world.bootId, workload };
    }
    case 'update-status':
      return state;
    case 'stop':
      return { ...state, startedIn: undefined };
    case 'remove': {
      const workload = { state: 'Terminated' as const, message: '' };
      return { ...state, installed: false, workload, kept: { ...state.kept, ports: {} } };
    }
  }
}

export function failed(state: UnitState, { event, release, news }: Run, message: string): UnitState {
  const failure = { event, news, message, attempts: (state.failure?.attempts ?? 0) + 1, target: targetOf(release) };
  return forgetMootFailure({ ...state, running: undefined, failure });
}

/** As in Juju, a hook that was told to stop is simply run again. A second time is a failure, or it could loop unseen. */
export function killed(state: UnitState, run: Run, message: string): UnitState {
  return state.interrupted ? failed(state, run, message) : { ...state, running: undefined, interrupted: true };
}

/** A failure stops counting once the charm or config has been edited, or once its hook has lost its occasion. */
function forgetMootFailure(state: UnitState): UnitState {
  const { failure } = state;
  if (!failure) return state;
  const { event } = failure;
  if (!hasLostOccasion(state, event))
    return failure.target === targetOf(state.release) ? state : { ...state, failure: undefined };
  // The `changed` that follows a `joined` would be picked again, and fail again.
  const excused = event.kind === 'relation-changed' && !state.running ? toldOfRelation(state, event) : state;
  return { ...excused, failure: undefined };
}

function hasLostOccasion(state: UnitState, event: HookEvent): boolean {
  if (isTeardown(event)) return false;
  if (state.dying) return true;
  if ('relation' in event) {
    const relation = state.relations[event.relation];
    return !relation || isLeaving(state, relation);
  }
  const leads = leadingTerm(state) !== undefined;
  if ('secret' in event && event.kind !== 'secret-changed')
    return !(event.secret in state.kept.own.secrets || (leads && localSecret(state, event.secret)));
  return event.kind === (leads ? 'leader-settings-changed' : 'leader-elected');
}

function targetOf(release: Release | undefined): string {
  return `${release?.charmDigest} ${release?.configHash}`;
}

function inMaintenance(state: UnitState, message: string): UnitState {
  return { ...state, workload: { state: 'Maintenance', message } };
}
