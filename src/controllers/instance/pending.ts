import type { Launch } from '../../providers/provider.js';
import { type Attempt, changeAttempt } from '../records/schemas.js';
import type { World } from '../world.js';

/** Keeps a provider's `Launch.pending` in the Machine's record. */
export function pendingIdOf(
  { resources: { machineRecords } }: World,
  machine: string,
  { key }: Attempt,
): Launch['pending'] {
  const stored = (): Attempt | undefined => {
    const attempt = machineRecords.get(machine)?.attempt;
    return attempt?.key === key ? attempt : undefined;
  };
  return {
    get: () => stored()?.pendingId,
    async set(pendingId) {
      await machineRecords.update(
        machine,
        changeAttempt(key, () => ({ pendingId })),
      );
      if (!stored()) throw new Error('the attempt has ended');
    },
  };
}
