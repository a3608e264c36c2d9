import { randomInt } from 'node:crypto';
import * as fc from 'fast-check';
import * as z from 'zod';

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

/** One value, which the seed decides. */
export async function draw<T>(arbitrary: fc.Arbitrary<T>, drawSeed = seed) {
  return (await fc.sample(fc.noBias(arbitrary), { seed: drawSeed, numRuns: 1 }))[0]!;
}

/** All of `items` in the soak, and otherwise a seeded choice of `count`. */
export async function share<T>(items: T[], count: number) {
  if (isSoak || items.length <= count) return items;
  return draw(fc.subarray(items, { minLength: count, maxLength: count }));
}

const ROLLS = await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 997 });

/** A seeded die, which gives a whole number from 0 to `sides - 1` each time that it is called. */
export function die(sides: number) {
  let next = 0;
  return () => ROLLS[next++ % ROLLS.length]! % sides;
}
