import { annotations } from '../../api/names.js';
import { ProviderError } from '../../providers/error.js';
import { refusal } from '../cloud/session.js';
import { holdsContainers } from '../container/departures.js';
import { hasNewRetry } from '../records/ownership.js';
import { type Attempt, endAttempt, type MachineRecord } from '../records/schemas.js';
import { plain, steady } from '../verdict.js';
import type { World } from '../world.js';
import { accept } from './launch.js';
import { markGone, mayBeLagging } from './retire.js';
import { isInstancePaused, type Situation, situationOf } from './situation.js';

const FIND_AGAIN_MS = 5000;
const UNLISTED = `the cloud lists no instance with its key; ${annotations.retry} takes it as gone`;

/** For an attempt whose agent joined though the answer to the create was never stored. */
export async function findInstance(
  world: World,
  situation: Situation,
  record: MachineRecord,
  attempt: Attempt,
): Promise<number | undefined> {
  const { key, cloudKey, leaving } = situation;
  const isEmpty = world.resources.unitsOnMachine.count(key) === 0 && !holdsContainers(world, key);
  if (leaving && isEmpty && !isInstancePaused(world, situation))
    return void (await world.resources.machineRecords.update(key, endAttempt));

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
    // It may hold data, and there is no id to ask about, so only its owner may give it up.
    return isGivenUp(world, key, attempt) ? markGone(world, key, attempt.key, 'its instance is gone') : FIND_AGAIN_MS;
  };
  const outcome = await find().catch(refusal);
  if (!(outcome instanceof ProviderError)) return outcome;
  noteError(outcome.message);
  return FIND_AGAIN_MS;
}

function isGivenUp(world: World, key: string, attempt: Attempt): boolean {
  const situation = situationOf(world, key);
  const { machine, record } = situation;
  const isDown = world.links.view({ machine: key, instanceKey: attempt.key }).presence === 'down';
  return isDown && !isInstancePaused(world, situation) && machine !== undefined && hasNewRetry(machine, record);
}
