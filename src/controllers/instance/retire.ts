import { type Machine, machineKind } from '../../api/machine.js';
import { annotations, FINALIZER } from '../../api/names.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { keyOf } from '../../kube/objects.js';
import { ProviderError } from '../../providers/error.js';
import { retryWait } from '../cloud/retry-wait.js';
import { refusal } from '../cloud/session.js';
import { holdsContainers } from '../container/departures.js';
import { type Attempt, endAttempt, joinedAttempt, type MachineRecord } from '../records/schemas.js';
import type { Situation } from '../situation.js';
import { plain, steady, waiting } from '../verdict.js';
import type { World } from '../world.js';
import type { AttemptProgress, Progress } from './progress.js';

/** Units or containers have yet to be torn down there. */
export function isInUse(world: World, key: string): boolean {
  const units = world.resources.unitsOnMachine.get(key);
  return holdsContainers(world, key) || units.some(({ metadata }) => metadata.finalizers.includes(FINALIZER));
}

/** Destroys whatever an attempt has made, and forgets the attempt only once the cloud says that it is gone. */
export async function retire(
  world: World,
  situation: Situation,
  record: MachineRecord,
  attempt: Attempt,
): Promise<number | undefined> {
  const { key, machine, cloudKey } = situation;
  const progress = world.progress.of(key, record);
  const pauseMs = (progress.destroyFailure?.retryAt ?? 0) - world.clock.elapsed();
  if (pauseMs > 0) return pauseMs;

  const state = world.progress.ofAttempt(key, record, attempt.key);
  const mayExist = attempt.instance !== undefined || state.unsure;
  const outcome = await (mayExist ? destroy : sweepRefused)(world, situation, attempt, state).catch(refusal);
  if (outcome === undefined) return undefined;
  const shown = destroyFailureOf(progress, machine);
  progress.triedDestroy = true;
  if (outcome instanceof ProviderError) {
    const remedy =
      canAbandon(attempt) && !situation.leaving
        ? `; none may have been made, and ${annotations.retry} goes on without it`
        : '';
    const verdict = waiting('DestroyFailed', `cannot destroy the instance: ${outcome.message}${remedy}`);
    verdict.message = steady(shown?.message, verdict.message);
    const count = (progress.destroyFailure?.count ?? 0) + 1;
    const wait = retryWait(count, outcome);
    progress.destroyFailure = { verdict, count, retryAt: world.clock.elapsed() + wait };
    world.wake('machine', key, { urgent: true });
    return wait;
  }
  if (shown) world.wake('machine', key);
  progress.destroyFailure = undefined;
  if (outcome !== 'gone') return outcome;

  await world.resources.machineRecords.update(key, (latest) =>
    latest.attempt?.key === attempt.key ? { ...latest, attempt: undefined } : undefined,
  );
  if (!attempt.instance) return undefined;
  offerRoom(world, cloudKey);
  if (machine && !situation.leaving) {
    world.events.record(machineKind, machine, 'Normal', {
      reason: 'InstanceDestroyed',
      message: `destroyed instance ${attempt.instance.id}`,
    });
  }
  return undefined;
}

/** Ends an attempt whose agent had joined, and leaves the Machine `Gone` for this cause. */
export async function markGone(world: World, key: string, attemptKey: string, cause: string): Promise<undefined> {
  await world.resources.machineRecords.update(key, (record) =>
    joinedAttempt(record)?.key === attemptKey ? { ...endAttempt(record), gone: plain(cause) } : undefined,
  );
  return undefined;
}

/** It is kept in memory alone. After a restart, the one in status stands until the cloud has been asked again. */
export function destroyFailureOf(progress: Progress, machine: Machine | undefined): Verdict | undefined {
  if (progress.triedDestroy) return progress.destroyFailure?.verdict;
  const last = machine?.status.lastFailure;
  const goesOn =
    last?.reason === 'DestroyFailed' && verdictOf(machine?.status.conditions ?? [])?.message.includes(last.message);
  return goesOn ? waiting('DestroyFailed', last.message) : undefined;
}

/** The attempt is over, and no instance is known to have come of it. */
export function canAbandon(attempt: Attempt | undefined): boolean {
  return attempt?.ended === true && !attempt.instance;
}

/** Returns `gone`, or when to look again. */
async function destroy(
  world: World,
  { cloudKey }: Situation,
  attempt: Attempt,
  state: AttemptProgress,
): Promise<'gone' | number | undefined> {
  const session = world.clouds.forExisting(cloudKey);
  if (!session) return undefined;
  await session.requireAccount(attempt.account);
  const listed = await session.list(attempt.key);
  state.seen ||= listed.length > 0;
  const known = attempt.instance?.id ?? attempt.pendingId;
  const ids = new Set([...listed.map(({ id }) => id), ...(known === undefined ? [] : [known])]);
  const refs = [...ids].map((id) => ({ id, key: attempt.key }));
  for (const ref of refs) await session.destroy(ref);
  const remains = refs.length > 0 && (await session.observe(refs)).some((instance) => instance.state !== 'gone');
  if (remains || mayBeLagging(world, attempt, state, session.timing.lagMs)) return session.timing.eagerPollMs;
  await session.sweep(attempt.key);
  return 'gone';
}

/** The attempt has made no instance. If the Cloud has moved to another account since, that must not hold it up. */
async function sweepRefused(
  { clouds, events }: World,
  { cloudKey, machine }: Situation,
  { key, account }: Attempt,
  state: AttemptProgress,
): Promise<'gone' | undefined> {
  if (!state.needsSweep) return 'gone';
  const session = clouds.forExisting(cloudKey);
  if (!session) return undefined;
  if ((await session.account()) === account) {
    await session.sweep(key);
  } else if (machine) {
    const message = `the Cloud has left the account "${account}"; whatever a refused create left there has the key ${key}`;
    events.record(machineKind, machine, 'Warning', waiting('DestroyFailed', message));
  }
  return 'gone';
}

/** A cloud that does not show the instance may simply not show it yet. */
export function mayBeLagging({ clock }: World, { instance }: Attempt, state: AttemptProgress, lagMs: number): boolean {
  const ageMs = instance
    ? clock.now().getTime() - Date.parse(instance.acceptedAt)
    : clock.elapsed() - state.unsureSince;
  return !state.seen && lagMs > 0 && ageMs < lagMs;
}

/** One instance has gone, so one Machine that was refused for lack of room need not wait out its backoff. */
function offerRoom({ resources, progress, wake }: World, cloudKey: string): void {
  for (const machine of resources.machinesFailingIn.get(cloudKey)) {
    const key = keyOf(machine.metadata);
    const record = resources.machineRecords.get(key);
    const refused = record && progress.of(key, record).refusal;
    if (!refused || refused.retryAt === 0 || !['QuotaExceeded', 'NoCapacity'].includes(refused.verdict.reason))
      continue;
    refused.retryAt = 0;
    return wake('instance', key);
  }
}
