import { expect, test } from 'vitest';
import { isPassingStep, Pacing } from '../../src/controllers/pacing.js';
import { ready, stalled, waiting } from '../../src/controllers/verdict.js';
import { buildConditions, type Verdict } from '../../src/kube/conditions.js';
import { systemClock } from '../../src/kube/clock.js';

const statusOf = (verdict?: Verdict) => ({
  conditions: verdict ? buildConditions([], verdict, [], { generation: 1, now: '' }) : [],
});
const step = waiting('Provisioning', '');

test.each([
  ['a first step', undefined, step, false, true],
  ['a further step', step, waiting('RunningHooks', ''), false, true],
  ['the first step out', ready(''), waiting('Deleting', ''), true, true],
  ['a turn to Ready', step, ready(''), false, false],
  ['the end of Ready', ready(''), step, false, false],
  ['a failure', step, waiting('HookFailed', ''), false, false],
  ['a failure in teardown', ready(''), waiting('HookFailed', ''), true, false],
  ['the end of a failure', waiting('NoCapacity', ''), step, false, false],
  ['a stall', step, stalled('InvalidSpec', ''), false, false],
  ['a pause', step, waiting('Paused', ''), false, false],
])('whether %s may be put off', (_, stored, next, isDeleting, expected) => {
  const object = { metadata: { deletionTimestamp: isDeleting ? 'now' : undefined }, status: statusOf(stored) };
  expect(isPassingStep(object as never, statusOf(next))).toBe(expected);
});

test('a step is put off only in a model that is behind, and not for ever', () => {
  let [now, backlog] = [0, 1000];
  const pacing = new Pacing({ ...systemClock, elapsed: () => now }, (model) => (model === 'busy' ? backlog : 0));
  const isPutOff = (key: string, isPassing = true) => pacing.putOff('machine', key, isPassing) !== undefined;
  expect([isPutOff('busy/a'), isPutOff('busy/b', false), isPutOff('calm/a')]).toEqual([true, false, false]);
  now = 20_000;
  expect([isPutOff('busy/a'), isPutOff('busy/b')]).toEqual([false, true]);
  [now, backlog] = [23_000, 0];
  expect(isPutOff('busy/b')).toBe(false);
});
