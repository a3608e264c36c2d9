import { latestRevision, type OwnedSecret } from '../../protocol/data.js';
import { lookUp } from '../dictionaries.js';
import type { UnitState } from '../unit/state.js';
import { withOwn, withShared } from './commits.js';
import type { SecretEvent } from './event.js';
import { leadingTerm, sharedData } from './leadership.js';
import type { Surroundings } from './surroundings.js';

const HOUR_MS = 3_600_000;
const ROTATION_HOURS = { hourly: 1, daily: 24, weekly: 168, monthly: 720, quarterly: 2160, yearly: 8760 };
/** An owner that did not act on `secret-rotate` or `secret-expired` hears again after this long. */
const REMINDER_MS = 300_000;

export function nextRotation(policy: OwnedSecret['rotate'], now: number): string | undefined {
  if (policy === undefined || policy === 'never') return undefined;
  return new Date(now + ROTATION_HOURS[policy] * HOUR_MS).toISOString();
}

/** A secret of the unit or of its application. */
export function localSecret(state: UnitState, id: string): OwnedSecret | undefined {
  return lookUp(state.kept.own.secrets, id) ?? lookUp(sharedData(state).secrets, id);
}

/** Each secret hook that the unit is owed or will be, with the time from which it is. */
export function secretHooks(state: UnitState, world: Surroundings): { event: SecretEvent; due: number }[] {
  const managed = { ...(world.linked && leadingTerm(state) !== undefined && sharedData(state).secrets) };
  const owned = Object.entries({ ...managed, ...state.kept.own.secrets });
  const once = [...changes(state), ...owned.flatMap(([id, secret]) => removals(state, id, secret, world))];
  return [
    ...owned.flatMap(([id, secret]) => deadlines(state, id, secret)),
    ...once.filter((event) => !(noticeOf(event) in state.secretNotices)).map((event) => ({ event, due: 0 })),
  ];
}

function changes(state: UnitState): SecretEvent[] {
  return Object.entries(state.kept.held).flatMap(([secret, held]) => {
    const revision = knownRevision(state, secret);
    return revision > held.revision ? [{ kind: 'secret-changed', secret, revision }] : [];
  });
}

function knownRevision(state: UnitState, id: string): number {
  const local = localSecret(state, id);
  return local ? latestRevision(local) : (lookUp(state.secretRevisions, id) ?? 0);
}

function removals(state: UnitState, id: string, secret: OwnedSecret, world: Surroundings): SecretEvent[] {
  const inUse = lookUp(state.revisionsInUse, id);
  // Until the new revision is stored, a reader may still take up the one before.
  if (!inUse || world.storedSequence < state.sequence) return [];
  const needed = new Set([...inUse, latestRevision(secret), lookUp(state.kept.held, id)?.revision]);
  return secret.revisions.flatMap(({ revision }) =>
    needed.has(revision) ? [] : [{ kind: 'secret-remove', secret: id, revision }],
  );
}

function deadlines(state: UnitState, id: string, secret: OwnedSecret): { event: SecretEvent; due: number }[] {
  const expiries = secret.revisions.flatMap(({ revision, expires }) => {
    const event: SecretEvent = { kind: 'secret-expired', secret: id, revision };
    const reminder = (state.secretNotices[noticeOf(event)] ?? -Infinity) + REMINDER_MS;
    return expires === undefined ? [] : [{ event, due: Math.max(Date.parse(expires), reminder) }];
  });
  if (secret.nextRotation === undefined) return expiries;
  const event: SecretEvent = { kind: 'secret-rotate', secret: id, revision: latestRevision(secret) };
  return [{ event, due: Date.parse(secret.nextRotation) }, ...expiries];
}

function noticeOf({ kind, secret, revision }: SecretEvent): string {
  return `${kind} ${secret} ${revision}`;
}

/** Records that a secret hook is done. */
export function toldOfSecret(state: UnitState, event: SecretEvent, now: number): UnitState {
  if (event.kind === 'secret-rotate') return rotated(state, event, now);
  const revisions = new Map<string, Set<number>>();
  const revisionsOf = (id: string): Set<number> =>
    new Set(localSecret(state, id)?.revisions.map((each) => each.revision));
  const notices = Object.entries({ ...state.secretNotices, [noticeOf(event)]: now }).filter(([notice]) => {
    const [kind, id = '', revision] = notice.split(' ');
    if (kind === 'secret-changed') return id in state.kept.held && Number(revision) >= knownRevision(state, id);
    return revisions.getOrInsertComputed(id, revisionsOf).has(Number(revision));
  });
  return { ...state, secretNotices: Object.fromEntries(notices) };
}

function rotated(state: UnitState, { secret: id, revision }: SecretEvent, now: number): UnitState {
  const secret = localSecret(state, id);
  if (secret?.nextRotation === undefined || Date.parse(secret.nextRotation) > now) return state;
  const next =
    latestRevision(secret) > revision ? nextRotation(secret.rotate, now) : new Date(now + REMINDER_MS).toISOString();
  const change = { [id]: { ...secret, nextRotation: next } };
  return id in state.kept.own.secrets
    ? withOwn(state, { secrets: { ...state.kept.own.secrets, ...change } })
    : withShared(state, leadingTerm(state), { secrets: { ...sharedData(state).secrets, ...change } });
}
