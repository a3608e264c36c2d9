import pMap from 'p-map';
import { expect, test } from 'vitest';
import { told, withRig } from './support/rig.js';
import { isSoak, share } from './support/settings.js';
import { outcomeOf, play, playClean, STORY } from './support/story.js';

/** How many crash points of each chapter are tried outside the soak. */
const SHARE = 18;
/** The points are dealt out among this many runs of the story, since a run costs far more than a restart. */
const RUNS = isSoak ? 40 : 6;
const AT_ONCE = 3;

interface Point {
  step: string;
  /** Which of the chapter's steps of that name. */
  nth: number;
  crash: 'before' | 'after';
}

function pointsOf(steps: string[]): Point[] {
  return steps.flatMap((step, index) => {
    const nth = steps.slice(0, index + 1).filter((each) => each === step).length;
    return (['before', 'after'] as const).map((crash) => ({ step, nth, crash }));
  });
}

test('cut dead before or after any write or cloud call, the operator ends where a clean run does', async () => {
  const clean = await withRig(playClean);
  const points = await Promise.all(clean.map(({ steps }) => share(pointsOf(steps), SHARE)));
  const tried = STORY.map(() => 0);

  const run = (turn: number) =>
    withRig(async (rig) => {
      for (const [index, chapter] of STORY.entries()) {
        const dealt = points[index]!.filter((_, at) => at % RUNS === turn);
        const seen = new Map<string, number>();
        rig.troubles = (step) => {
          seen.set(step, (seen.get(step) ?? 0) + 1);
          const point = dealt.find((each) => each.step === step && each.nth === seen.get(step));
          if (point) tried[index]!++;
          return point;
        };
        const name = [chapter.name, ...dealt.map(({ crash, step, nth }) => `${crash} ${step} #${nth}`)].join(', ');
        const ends = async () => {
          await chapter.ends(rig);
          expect(await outcomeOf(rig)).toEqual(clean[index]!.outcome);
        };
        await play(rig, { ...chapter, name, ends });
      }
    }).catch(told);
  const failures = (await pMap(Array(RUNS).keys(), run, { concurrency: AT_ONCE })).filter((each) => each !== undefined);

  // A point is missed when its step does not come again, as when two writes of status merge.
  const counts = STORY.map(
    ({ name }, index) => `${name}: crashed at ${tried[index]} of ${points[index]!.length} points`,
  );
  console.log(counts.join('\n'));
  if (failures.length > 0) throw new AggregateError(failures, `${failures.length} of ${RUNS} runs failed`);
  expect(tried).not.toContain(0);
});
