import { situationOf } from '../situation.js';
import type { World } from '../world.js';
import { fail } from './boot.js';
import { matches } from './enrolment.js';

const STDERR_SHOWN = 2048;

/** The instance that has this join token, for as long as its agent has not joined. */
export function bootingInstance(
  world: World,
  machine: string,
  joinToken: string,
): { fail(report: string): Promise<void> } | undefined {
  const { record, leaving, cloudKey } = situationOf(world, machine);
  const attempt = record?.attempt;
  if (!record || attempt?.joinToken === undefined || leaving || !matches(attempt.joinToken, joinToken))
    return undefined;
  return {
    async fail(report) {
      const session = world.clouds.forExisting(cloudKey);
      // The script tries again.
      if (!session) throw new Error("the Cloud's credentials are still being read");
      const [summary = '', ...lines] = session.scrub(report).split('\n');
      const stderr = lines.join('\n').trim();
      const tail = stderr.length > STDERR_SHOWN ? stderr.slice(-STDERR_SHOWN).replace(/^\S{0,200}/, '…') : stderr;
      const message = [summary, tail].filter(Boolean).join(': ');
      const zone = world.progress.ofAttempt(machine, record, attempt.key).sighting?.instance?.zone;
      await fail(world, machine, attempt, { reason: 'InstanceFailed', message }, zone);
    },
  };
}
