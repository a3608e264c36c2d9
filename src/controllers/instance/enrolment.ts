import { createHash, timingSafeEqual } from 'node:crypto';
import type { AgentId } from '../../links/links.js';
import { fingerprint } from '../fingerprint.js';
import { type Attempt, changeAttempt, joinedAttempt } from '../records/schemas.js';
import { situationOf } from '../situation.js';
import type { World } from '../world.js';

/** Who has `key`. The join token stores the key of the agent that it was made for, and is then void. */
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
  if (!attempt || !matches(attempt.agentKeyHash ?? '', keyHash)) return undefined;
  // It only sharpens the message for an agent that is down, and the next connection tries again.
  noteAuthority(world, machine, attempt).catch(() => {});
  return { machine, instanceKey: attempt.key };
}

/** An agent that connects is told of the present CA, whichever it was born with. */
async function noteAuthority({ resources, gateway }: World, machine: string, attempt: Attempt): Promise<void> {
  const authority = fingerprint(gateway.caCertificate);
  if (attempt.authority === authority) return;
  await resources.machineRecords.update(
    machine,
    changeAttempt(attempt.key, () => ({ authority })),
  );
}

export function matches(expected: string, given: string): boolean {
  return timingSafeEqual(sha256(expected), sha256(given));
}

function sha256(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
