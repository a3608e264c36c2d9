import type { Machine } from '../../api/machine.js';
import { followLostHost, hasLostHost } from '../container/departures.js';
import { tendFirewall } from '../firewall/apply.js';
import { endAttempt, joinedAttempt, type MachineRecord } from '../records/schemas.js';
import { isConnected, isInstancePaused, type Situation, situationOf } from '../situation.js';
import type { World } from '../world.js';
import { pauseAfter, watchBoot } from './boot.js';
import { findInstance } from './find.js';
import { launch } from './launch.js';
import { isInUse, markGone, retire } from './retire.js';
import { handleRetry, newRetryOf } from './retry.js';
import { isSameRecipe, sourceOf } from './source.js';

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
  if (joined && !joined.instance) return findInstance(world, situation, record, joined);

  const seen = joined && world.progress.ofAttempt(key, record, joined.key).sighting?.instance;
  if (seen?.state === 'gone' && !isConnected(world, key, seen.key))
    return markGone(world, key, seen.key, `instance ${seen.id} is gone${seen.message ? `: ${seen.message}` : ''}`);
  if (isInstancePaused(world, situation)) return undefined;

  const retry = newRetryOf(situation);
  if (machine && retry !== undefined) return handleRetry(world, situation, machine, retry);

  if (leaving) {
    const mustStay = isInUse(world, key) || situation.keepInstance;
    return attempt && !mustStay ? retire(world, situation, record, attempt) : undefined;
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
