import { createHash, timingSafeEqual } from 'node:crypto';
import type { AgentId } from '../../links/links.js';
import { joinedAttempt } from '../records/schemas.js';
import type { World } from '../world.js';
import { situationOf } from './situation.js';

/** Who has `key`. The join token is good for one thing, once: storing the key of the agent that it was made for. */
export async function identifyAgent(
  world: World,
  machine: string,
  key: string,
  joinToken: string | undefined,
): Promise<AgentId | undefined> {
  const { record, leaving } = situationOf(world, machine);
  const keyHash = sha256(key).toString('hex');
  const expected = record?.attempt?.joinToken;
  if (expected !== undefined && joinToken !== undefined && !leaving && matches(expected, joinToken)) {
    await world.resources.machineRecords.update(machine, (latest) => {
      if (latest.attempt?.joinToken !== expected) return undefined;
      world.links.expect({ machine, instanceKey: latest.attempt.key });
      world.metrics.provisioningAttempts.inc({ result: 'Joined' });
      return {
        ...latest,
        failure: undefined,
        attempt: { ...latest.attempt, joinToken: undefined, agentKeyHash: keyHash },
      };
    });
  }
  const attempt = joinedAttempt(situationOf(world, machine).record);
  return attempt && matches(attempt.agentKeyHash ?? '', keyHash) ? { machine, instanceKey: attempt.key } : undefined;
}

export function matches(expected: string, given: string): boolean {
  return timingSafeEqual(sha256(expected), sha256(given));
}

function sha256(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
