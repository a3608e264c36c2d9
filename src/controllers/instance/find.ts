import { annotations } from '../../api/names.js';
import { ProviderError } from '../../providers/error.js';
import { refusal } from '../cloud/session.js';
import { type Attempt, endAttempt, type MachineRecord } from '../records/schemas.js';
import { isConnected, isInstancePaused, type Situation } from '../situation.js';
import { plain, steady } from '../verdict.js';
import type { World } from '../world.js';
import { accept } from './launch.js';
import { isInUse, markGone, mayBeLagging } from './retire.js';
import { newRetryOf } from './retry.js';

const FIND_AGAIN_MS = 5000;
const UNLISTED = `the cloud lists no instance with its key; ${annotations.retry} takes it as gone`;

/** For an attempt whose agent joined though the answer to the create was never stored. */
export async function findInstance(
  world: World,
  situation: Situation,
  record: MachineRecord,
  attempt: Attempt,
): Promise<number | undefined> {
  const { key, cloudKey, leaving, machine } = situation;
  const { machineRecords } = world.resources;
  const isPaused = isInstancePaused(world, situation);
  if (leaving && !isInUse(world, key) && !isPaused) return void (await machineRecords.update(key, endAttempt));
  // It may hold data, and there is no id to ask about. So it is given up only in answer to a status that offers that.
  const retry = newRetryOf(situation);
  const isOffered = machine?.status.instance?.message === UNLISTED && !isConnected(world, key, attempt.key);
  if (retry !== undefined && !isOffered)
    return void (await machineRecords.update(key, (latest) => ({ ...latest, handledRetry: retry })));

  const state = world.progress.ofAttempt(key, record, attempt.key);
  const noteError = (message: string): void => {
    const error = steady(state.sighting?.error, plain(message));
    if (error !== state.sighting?.error) world.wake('machine', key);
    state.sighting = { error };
  };
  const find = async (): Promise<number | undefined> => {
    const session = world.clouds.forExisting(cloudKey);
    if (!session) return undefined;
    await session.requireAccount(attempt.account);
    const [instance] = await session.list(attempt.key);
    if (instance) return void (await accept(world, key, instance));
    if (mayBeLagging(world, attempt, state, session.timing.lagMs)) return session.timing.eagerPollMs;
    noteError(UNLISTED);
    const { presence } = world.links.view({ machine: key, instanceKey: attempt.key });
    const isGivenUp = retry !== undefined && presence === 'down' && !isPaused;
    return isGivenUp ? markGone(world, key, attempt.key, 'its instance is gone') : FIND_AGAIN_MS;
  };
  const outcome = await find().catch(refusal);
  if (!(outcome instanceof ProviderError)) return outcome;
  noteError(outcome.message);
  return FIND_AGAIN_MS;
}
