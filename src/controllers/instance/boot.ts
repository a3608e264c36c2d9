import { machineKind } from '../../api/machine.js';
import type { Instance } from '../../providers/provider.js';
import { type Attempt, endAttempt, type LateFailure, type MachineRecord } from '../records/schemas.js';
import type { Situation } from '../situation.js';
import { plain, steady } from '../verdict.js';
import type { World } from '../world.js';

const MAX_TRIES = 3;
const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 30_000;

type Cause = Pick<LateFailure, 'reason' | 'message'>;

/** Watches an instance that the cloud has accepted, until its agent joins, it fails, or its time is up. */
export async function watchBoot(
  world: World,
  { key, homeCloudKey }: Situation,
  record: MachineRecord,
  attempt: Attempt,
): Promise<number | undefined> {
  const { clock } = world;
  const state = world.progress.ofAttempt(key, record, attempt.key);
  const instance = state.sighting?.instance;
  const failure = instance && failureOf(instance);
  if (failure) return fail(world, key, attempt, failure, instance.zone);

  const seconds = world.resources.clouds.get(homeCloudKey)?.spec?.joinTimeoutSeconds;
  if (seconds === undefined || !attempt.instance) return undefined;
  const leftMs = Math.max(
    Date.parse(attempt.instance.acceptedAt) + seconds * 1000 - clock.now().getTime(),
    // An agent that was ready in time had nobody to join while the operator was away.
    attempt.instance.acceptedAt < world.startedAt ? world.links.startupGraceLeftMs : 0,
  );
  if (leftMs > 0) return leftMs;
  const message = `the agent did not join in time (${seconds} s); check that the instance boots and can reach the gateway at ${world.gateway.address}`;
  return fail(world, key, attempt, { reason: 'JoinTimeout', message }, instance?.zone);
}

function failureOf({ state, message }: Instance): Cause | undefined {
  switch (state) {
    case 'no-capacity':
      return { reason: 'NoCapacity', message: message || 'the cloud had no room for the instance' };
    case 'failed':
      return { reason: 'InstanceFailed', message: message || 'the instance failed, and the cloud gave no reason' };
    case 'stopped':
    case 'gone': {
      const what = `the instance ${state === 'gone' ? 'vanished' : 'stopped'} before its agent joined`;
      return { reason: 'InstanceFailed', message: message ? `${what}: ${message}` : what };
    }
    default:
      return undefined;
  }
}

export async function fail(
  world: World,
  key: string,
  attempt: Attempt,
  cause: Cause,
  zone: string | undefined,
): Promise<undefined> {
  let failure: LateFailure | undefined;
  await world.resources.machineRecords.update(key, (record) => {
    // The agent may have joined in the meantime, and then it wins.
    if (record.attempt?.key !== attempt.key || record.attempt.joinToken === undefined) return undefined;
    const tries = (record.failure?.tries ?? 0) + 1;
    const zones = [...new Set([...(record.failure?.zones ?? []), zone ?? attempt.candidates[0]?.zone ?? ''])];
    const hasOtherZone =
      cause.reason === 'NoCapacity' && attempt.candidates.some((each) => !zones.includes(each.zone ?? ''));
    failure = {
      reason: cause.reason,
      message: steady(record.failure?.message, plain(cause.message)),
      time: world.clock.now().toISOString(),
      inputs: attempt.inputs,
      tries,
      zones,
      gaveUp: tries >= MAX_TRIES && (!hasOtherZone || tries >= MAX_TRIES + attempt.candidates.length),
    };
    return { ...endAttempt(record), failure };
  });
  const machine = world.resources.machines.get(key);
  if (failure) world.metrics.provisioningAttempts.inc({ result: failure.reason });
  if (failure && machine) world.events.record(machineKind, machine, 'Warning', failure);
  return undefined;
}

/** How long until the next try after a late failure. */
export function pauseAfter({ time, tries }: LateFailure, now: Date): number {
  return Date.parse(time) + Math.min(FIRST_RETRY_MS * 2 ** (tries - 1), MAX_RETRY_MS) - now.getTime();
}
