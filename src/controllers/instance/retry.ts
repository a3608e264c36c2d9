import { type Machine, machineKind } from '../../api/machine.js';
import { annotations } from '../../api/names.js';
import { ProviderError } from '../../providers/error.js';
import { refusal } from '../cloud/session.js';
import { type Attempt, endAttempt, joinedAttempt, type MachineRecord } from '../records/schemas.js';
import { isConnected, type Situation } from '../situation.js';
import { plain } from '../verdict.js';
import type { World } from '../world.js';
import type { Progress } from './progress.js';
import { canAbandon } from './retire.js';

const LOOK_AGAIN_MS = 500;

export function newRetryOf({ standing, machine, record }: Situation): string | undefined {
  const value = standing === 'owned' ? machine?.metadata.annotations[annotations.retry] : undefined;
  return value === record?.handledRetry ? undefined : value;
}

/**
 * Acts on a new value of `billet.dev/retry`. An instance whose agent never joined holds nothing, and is replaced.
 * One that has joined may hold data, so it is restarted instead, and only if its agent is not connected.
 */
export async function handleRetry(
  world: World,
  situation: Situation,
  machine: Machine,
  value: string,
): Promise<number | undefined> {
  const { key } = situation;
  const waitMs = untilKnown(world, situation, machine);
  if (waitMs !== undefined) return waitMs;
  // Before the value is stored as handled, or a crash in between would lose the request.
  const restarted = await restartIfAway(world, situation, value);
  let joined: Attempt | undefined;
  let abandoned: Attempt | undefined;
  await world.resources.machineRecords.update(key, (record): MachineRecord => {
    joined = joinedAttempt(record);
    const progress = world.progress.of(key, record);
    for (const setback of [progress.refusal, progress.destroyFailure])
      if (setback) Object.assign(setback, { retryAt: 0, count: 0 });
    if (progress.attempt?.firewall) progress.attempt.firewall.dueAt = 0;
    if (joined || situation.leaving) return { ...record, handledRetry: value };
    const afresh = { ...endAttempt(record), handledRetry: value, failure: undefined, gone: undefined };
    if (!progress.destroyFailure || !canAbandon(record.attempt)) return afresh;
    abandoned = record.attempt;
    progress.destroyFailure = undefined;
    return { ...afresh, attempt: undefined };
  });
  const tell = (type: 'Normal' | 'Warning', message: string): undefined =>
    void world.events.record(machineKind, machine, type, { reason: 'Retry', message: plain(message) });
  if (restarted?.failure !== undefined) return tell('Warning', `cannot restart the instance: ${restarted.failure}`);
  if (restarted) return tell('Normal', 'restarted the instance');
  if (abandoned)
    tell('Warning', `gave up looking for an instance with the key ${abandoned.key}; if one was made, it stays`);
  if (!joined?.instance) return tell('Normal', 'trying again now');
  if (isConnected(world, key, joined.key)) {
    return tell(
      'Normal',
      machine.status.agent?.failedUpgrade ? 'trying the upgrade again' : 'nothing to retry: the agent is connected',
    );
  }
  return tell('Normal', 'trying again now');
}

/** Just after the operator starts, a healthy agent has yet to dial, and the Cloud's credentials have yet to be read. */
function untilKnown(world: World, { key, record, cloudKey }: Situation, machine: Machine): number | undefined {
  const attempt = joinedAttempt(record);
  if (!record || !attempt || isConnected(world, key, attempt.key)) return undefined;
  const { session, problem } = world.clouds.get(cloudKey);
  if (!session && !problem) return LOOK_AGAIN_MS;
  const isStopped = world.progress.ofAttempt(key, record, attempt.key).sighting?.instance?.state === 'stopped';
  const isExpected = world.links.view({ machine: key, instanceKey: attempt.key }).presence === 'expected';
  return isExpected && !isStopped && machine.status.agent?.state !== 'Down' ? LOOK_AGAIN_MS : undefined;
}

/** Once for each value, so that a record that cannot be stored does not keep the instance rebooting. */
async function restartIfAway(world: World, situation: Situation, value: string): Promise<Progress['restart']> {
  const { key, record } = situation;
  const attempt = joinedAttempt(record);
  if (!record || !attempt?.instance) return undefined;
  const progress = world.progress.of(key, record);
  if (progress.restart?.value === value) return progress.restart;
  if (isConnected(world, key, attempt.key)) return undefined;
  const failure = await restart(world, situation, attempt, attempt.instance.id).catch(refusal);
  world.progress.askNow.add(key);
  world.wake('poll', situation.cloudKey);
  return (progress.restart = { value, failure: failure?.message });
}

async function restart(
  world: World,
  { cloudKey }: Situation,
  { key, account }: Attempt,
  id: string,
): Promise<undefined> {
  const session = world.clouds.forExisting(cloudKey);
  if (!session) throw new ProviderError('unavailable', "the Cloud's credentials are still being read");
  await session.requireAccount(account);
  await session.restart({ id, key });
  return undefined;
}
