import { boundAddresses } from '../machine/network.js';
import type { UnitState } from '../unit/state.js';
import type { HookEvent } from './event.js';
import { leadershipHook } from './leadership.js';
import { isLeaving, relationHook, withScopes } from './relations.js';
import { secretHooks } from './secrets.js';
import { withInitialStorage } from './storage.js';
import type { Surroundings } from './surroundings.js';

export interface Timers {
  retryDue: boolean;
  updateStatusDue: boolean;
}

/** The hook to run now, if any. It compares what a unit has been told with what it is asked for: there is no queue. */
export function nextHook(state: UnitState, world: Surroundings, timers: Timers): HookEvent | undefined {
  if (state.paused || state.rebootFrom === world.bootId) return undefined;
  const isPossible = (event: HookEvent): boolean => world.linked || !needsLink(event);
  if (state.failure) return timers.retryDue && isPossible(state.failure.event) ? state.failure.event : undefined;
  const inService = !state.dying && state.startedIn !== undefined;
  for (const event of owedHooks(state, world)) {
    if (isPossible(event)) return event;
    // Setting up and tearing down go in a fixed order.
    if (!inService) return undefined;
  }
  return inService && timers.updateStatusDue ? { kind: 'update-status' } : undefined;
}

function needsLink(event: HookEvent): boolean {
  return 'relation' in event || event.kind === 'leader-elected';
}

/** The most urgent first. */
function* owedHooks(state: UnitState, world: Surroundings): Generator<HookEvent, void> {
  const { release, startedIn } = state;
  if (state.dying) return yield* teardownHooks(state, world);
  if (!release) return;
  if (!state.installed) {
    if (state.principal === undefined || world.principalInstalled) yield* [...attachments(state), { kind: 'install' }];
    return;
  }
  // First, since the next hook of any kind brings the new files.
  if (state.charmDigest !== release.charmDigest) yield { kind: 'upgrade-charm' };
  if (startedIn !== undefined && startedIn !== world.bootId) yield { kind: 'start' };
  // A new unit hears of its relations and its leader before it starts, so it waits until they are known.
  if (startedIn === undefined && !state.relationGoals) return;
  yield* relationHooks(state, world, false);
  if (startedIn === undefined && state.leadership?.leader === undefined) return;
  const leadership = leadershipHook(state);
  if (leadership) yield leadership;
  yield* secretHooks(state, world).flatMap(({ event, due }) => (due <= world.now ? [event] : []));
  yield* attachments(state);
  if (state.configHash !== release.configHash || state.address !== boundAddresses(release, world.addresses))
    yield { kind: 'config-changed' };
  if (startedIn === undefined) yield { kind: 'start' };
  yield* relationHooks(state, world, true);
}

function* teardownHooks(state: UnitState, world: Surroundings): Generator<HookEvent, void> {
  for (const storage of Object.keys(state.attached)) yield { kind: 'storage-detaching', storage };
  yield* relationHooks(state, world, true);
  if (state.startedIn !== undefined) yield { kind: 'stop' };
  if (state.installed) yield { kind: 'remove' };
}

function* relationHooks(state: UnitState, world: Surroundings, created: boolean): Generator<HookEvent, void> {
  for (const relation of Object.values(state.relations)) {
    const event = relation.created === created && relationHook(state, relation, world);
    if (event) yield event;
  }
}

function attachments({ kept, attached }: UnitState): HookEvent[] {
  return kept.storage.flatMap((storage) => (storage in attached ? [] : [{ kind: 'storage-attached', storage }]));
}

/** The steps that need no hook. They are taken between hooks. With none to take, it returns the same object. */
export function upkeep(state: UnitState, world: Surroundings): UnitState {
  return state.paused ? state : withScopes(withInitialStorage(state), world);
}

/** It has been told everything, and all that it has written is stored. */
export function isSettled(state: UnitState, world: Surroundings): boolean {
  const { running, failure, dying, startedIn, rebootFrom, sequence } = state;
  if (dying || failure || startedIn === undefined || rebootFrom === world.bootId) return false;
  if ((running && running.event.kind !== 'update-status') || sequence > world.storedSequence) return false;
  return upkeep(state, world) === state && owedHooks(state, world).next().done === true;
}

export function settledRelations(state: UnitState, world: Surroundings): number[] {
  if (state.sequence > world.storedSequence) return [];
  const unfinished = (state.running ?? state.failure)?.event;
  return Object.values(state.relations)
    .filter((relation) => !isLeaving(state, relation) && !relationHook(state, relation, world))
    .filter(({ silent, membersTopic }) => silent || world.topic(membersTopic))
    .map(({ id }) => id)
    .filter((id) => !(unfinished && 'relation' in unfinished && unfinished.relation === id));
}

/** It has run its last hook. It is dead once its last commit is stored too. */
export function isTornDown({ dying, paused, installed, running, failure, attached, relations }: UnitState): boolean {
  const holdsNothing = Object.keys(attached).length + Object.keys(relations).length === 0;
  return dying && !paused && !installed && !running && !failure && holdsNothing;
}

export function needsFiles({ release, unpacked, dying, mended }: UnitState): boolean {
  return release !== undefined && unpacked !== release.charmDigest && (!dying || mended);
}

/** Actions and commands go ahead of retries, teardown and the routine of relations, but not of setting up. */
export function takesJob(state: UnitState, next: HookEvent | undefined): boolean {
  if (state.paused || !(state.installed || state.failure)) return false;
  if (!next || state.failure || state.dying) return true;
  return next.kind === 'update-status' || ('relation' in next && next.kind !== 'relation-created');
}
