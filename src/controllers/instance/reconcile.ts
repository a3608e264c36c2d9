import type { Machine } from '../../api/machine.js';
import { annotations, FINALIZER } from '../../api/names.js';
import { ProviderError } from '../../providers/error.js';
import { refusal } from '../cloud/session.js';
import { followLostHost, hasLostHost, holdsContainers } from '../container/departures.js';
import { tendFirewall } from '../firewall/apply.js';
import { type Attempt, endAttempt, joinedAttempt, type MachineRecord } from '../records/schemas.js';
import { plain } from '../verdict.js';
import type { World } from '../world.js';
import { pauseAfter, watchBoot } from './boot.js';
import { accept, launch } from './launch.js';
import { retire } from './retire.js';
import { handleRetry } from './retry.js';
import { isConnected, isInstancePaused, isSameRecipe, type Situation, situationOf, sourceOf } from './situation.js';

const FIND_AGAIN_MS = 5000;

export async function reconcileInstance(world: World, key: string): Promise<number | undefined> {
  const timers = [await advance(world, key), await tendFirewall(world, key)].filter((ms) => ms !== undefined);
  return timers.length > 0 ? Math.min(...timers) : undefined;
}

/**
 * Moves one Machine's instance a step on. Each step ends by storing the record, which brings the next pass, so a crash
 * between any two leaves nothing that the record does not tell of. It writes no status.
 */
async function advance(world: World, key: string): Promise<number | undefined> {
  const situation = situationOf(world, key);
  const { machine, record, leaving } = situation;
  if (!record) return void world.progress.forget(key);
  if (situation.standing === 'restored' && !leaving) return undefined;
  const { attempt } = record;
  if (hasLostHost(world, situation)) return followLostHost(world, situation);
  const joined = joinedAttempt(record);
  if (joined && !joined.instance) return findInstance(world, situation, joined);

  const sighting = joined && world.progress.ofAttempt(key, record, joined.key).sighting;
  if (sighting?.instance?.state === 'gone' && !isConnected(world, key, sighting.instance.key))
    return markGone(world, key, sighting.instance);
  if (isInstancePaused(world, situation)) return undefined;

  const retry = situation.standing === 'owned' ? machine?.metadata.annotations[annotations.retry] : undefined;
  if (machine && retry !== undefined && retry !== record.handledRetry)
    return handleRetry(world, situation, machine, retry);

  if (leaving) {
    const inUse =
      holdsContainers(world, key) ||
      world.resources.unitsOnMachine.get(key).some(({ metadata }) => metadata.finalizers.includes(FINALIZER));
    return attempt && !inUse && !situation.keepInstance ? retire(world, situation, record, attempt) : undefined;
  }
  if (attempt?.ended) return retire(world, situation, record, attempt);
  return machine && !joined && record.gone === undefined ? provision(world, situation, machine, record) : undefined;
}

async function provision(
  world: World,
  situation: Situation,
  machine: Machine,
  record: MachineRecord,
): Promise<number | undefined> {
  const { key } = situation;
  const { attempt, failure } = record;
  const source = sourceOf(world, machine);
  // An edit starts afresh what has failed or been refused. An instance that is merely booting is left alone.
  const tried = failure?.inputs ?? (attempt?.instance ? undefined : attempt?.inputs);
  if (source.cloud && tried !== undefined && tried !== source.inputs) {
    const mayBootOn = attempt?.instance !== undefined && isSameRecipe(attempt.inputs, source.inputs);
    await world.resources.machineRecords.update(key, (latest) =>
      joinedAttempt(latest) ? undefined : { ...(mayBootOn ? latest : endAttempt(latest)), failure: undefined },
    );
    return undefined;
  }
  if (attempt?.instance) return watchBoot(world, situation, record, attempt);
  if (!source.cloud || !machine.spec || failure?.gaveUp) return undefined;
  const pauseMs = failure && !attempt ? pauseAfter(failure, world.clock.now()) : 0;
  return pauseMs > 0 ? pauseMs : launch(world, { key, machine, spec: machine.spec, record, source });
}

/** The agent joined though the answer to the create was never stored. */
async function findInstance(
  world: World,
  { key, cloudKey, leaving, record }: Situation,
  attempt: Attempt,
): Promise<number | undefined> {
  const find = async (): Promise<number | undefined> => {
    const session = world.clouds.forExisting(cloudKey);
    const [instance] = (await session?.list(attempt.key)) ?? [];
    if (instance) await accept(world, key, instance);
    return instance ? undefined : session?.timing.eagerPollMs;
  };
  if (leaving && record && world.resources.unitsOnMachine.count(key) === 0) {
    await world.resources.machineRecords.update(key, endAttempt);
    return undefined;
  }
  const outcome = await find().catch(refusal);
  return outcome instanceof ProviderError ? FIND_AGAIN_MS : outcome;
}

async function markGone(
  world: World,
  key: string,
  instance: { id: string; key: string; message: string },
): Promise<undefined> {
  const gone = plain(`instance ${instance.id} is gone${instance.message ? `: ${instance.message}` : ''}`);
  await world.resources.machineRecords.update(key, (record) =>
    joinedAttempt(record)?.key === instance.key ? { ...endAttempt(record), gone } : undefined,
  );
  return undefined;
}
