import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import pMap from 'p-map';
import { expect, test } from 'vitest';
import { MOVES, Player } from './support/moves.js';
import { told, withRig } from './support/rig.js';
import { draw, isSoak, seed, soakMs } from './support/settings.js';

const QUICK_HISTORIES = 6;
const ROUNDS = 3;
const MOVES_PER_ROUND = 7;
const AT_ONCE = 3;
const MAX_FAILURES = 20;

const move = fc.record({
  name: fc.constantFrom(...Object.keys(MOVES), 'scale', 'scale', 'crash'),
  n: fc.nat(23),
  pauseMs: fc.constantFrom(0, 0, 10, 50, 200),
});
const exactly = <T>(length: number, item: fc.Arbitrary<T>) => fc.array(item, { minLength: length, maxLength: length });
const history = exactly(ROUNDS, exactly(MOVES_PER_ROUND, move));

/** The seed fixes the moves. How they fall among the operator's own steps is left to chance. */
async function playHistory(historySeed: number) {
  const played: string[] = [];
  try {
    await withRig(async (rig) => {
      const player = new Player(rig);
      await rig.watch({ backlog: 3, pauseMs: 5 });
      await player.begin();
      for (const round of await draw(history, historySeed)) {
        for (const { name, n, pauseMs } of round) {
          played.push(`${name}(${n})`);
          await MOVES[name]!(player, n);
          await sleep(pauseMs);
        }
        rig.watchersProxy.expire();
        played.push('rest');
        await rig.rest();
        played.push('mend');
        await player.mend();
      }
    });
  } catch (cause) {
    throw new Error(`SOAK_SEED=${historySeed}, after ${played.join(' ')}: ${(cause as Error).message}`, { cause });
  }
}

test('the promises hold through random edits, mixed with faults of the operator, the network and the cloud', async () => {
  const failures: unknown[] = [];
  const until = performance.now() + soakMs;
  let count = 0;
  function* seeds() {
    while (failures.length < MAX_FAILURES && (isSoak ? performance.now() < until : count < QUICK_HISTORIES))
      yield seed + count++;
  }
  await pMap(seeds(), (each) => playHistory(each).catch((error) => failures.push(told(error))), {
    concurrency: AT_ONCE,
  });

  console.log(`${count} histories of ${ROUNDS * MOVES_PER_ROUND} moves each, from the seed ${seed}`);
  if (failures.length > 0) throw new AggregateError(failures, `${failures.length} of ${count} histories failed`);
  expect(count).toBeGreaterThan(0);
});
