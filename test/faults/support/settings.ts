import { randomInt } from 'node:crypto';
import fc from 'fast-check';
import { z } from 'zod';

const { BILLET_SOAK, SOAK_MINUTES, SOAK_SEED } = z
  .object({
    BILLET_SOAK: z.stringbool().default(false),
    SOAK_MINUTES: z.coerce.number().positive().default(20),
    SOAK_SEED: z.coerce.number().int().optional(),
  })
  .parse(process.env);

export const isSoak = BILLET_SOAK;
/** How long the soak goes on making random histories. */
export const soakMs = SOAK_MINUTES * 60_000;
export const seed = SOAK_SEED ?? (isSoak ? randomInt(2 ** 30) : 1);

/** All of `items` in the soak, and otherwise a seeded choice of `count`. */
export function share<T>(items: T[], count: number): T[] {
  if (isSoak || items.length <= count) return items;
  return fc.sample(fc.noBias(fc.subarray(items, { minLength: count, maxLength: count })), { seed, numRuns: 1 })[0]!;
}

/** A seeded die, which gives a whole number from 0 to `sides - 1` each time that it is called. */
export function die(sides: number, dieSeed = seed) {
  const rolls = fc.sample(fc.noBias(fc.nat(sides - 1)), { seed: dieSeed, numRuns: 997 });
  let next = 0;
  return () => rolls[next++ % rolls.length]!;
}
