import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { planScale } from '../../src/controllers/application/scale.js';

const unit = (number: number, rest = {}) => ({
  number,
  machine: undefined as string | undefined,
  ran: true,
  health: 2,
  dismissed: false,
  ...rest,
});

test('scaling down takes never-run units, then those off the placement list, then unhealthy ones, then the highest', () => {
  const on = (machine: string, rest = {}) => ({ machine, ...rest });
  const units = [
    unit(0, on('a', { ran: false })),
    unit(1, on('x')),
    unit(2, on('b', { health: 1 })),
    unit(3, on('c')),
    unit(4, on('d')),
  ];
  const placement = ['a', 'b', 'c', 'd'].map((machine) => ({ machine }));
  const removed = [4, 3, 2, 1, 0].map((replicas) =>
    planScale(units, replicas, placement)
      .remove.map(({ number }) => number)
      .sort(),
  );
  expect(removed).toEqual([[0], [0, 1], [0, 1, 2], [0, 1, 2, 4], [0, 1, 2, 3, 4]]);
});

test('a corrected placement moves a unit that never ran, and no other', () => {
  const units = [unit(0, { machine: 'typo', ran: false }), unit(1, { machine: 'old' })];
  expect(planScale(units, 2, [{ machine: 'a' }, { machine: 'b' }])).toEqual({ remove: [units[0]], add: ['a'] });
});

test('one plan reaches the wanted count, the next has nothing to do, and no unit that ran goes needlessly', async () => {
  const machine = fc.constantFrom('a', 'b', 'c', undefined);
  const units = fc.array(fc.record({ machine, ran: fc.boolean(), health: fc.nat(2) }), { maxLength: 8 });
  const property = fc.property(
    units,
    fc.nat(8),
    fc.array(fc.record({ machine }), { maxLength: 8 }),
    (given, replicas, placement) => {
      const before = given.map((each, number) => unit(number, each));
      const { remove, add } = planScale(before, replicas, placement);
      const added = add.map((name, index) => unit(100 + index, { machine: name, ran: false, health: 1 }));
      const after = [...before.filter((each) => !remove.includes(each)), ...added];
      expect(after).toHaveLength(replicas);
      expect(planScale(after, replicas, placement)).toEqual({ remove: [], add: [] });
      expect(after.filter(({ ran }) => ran)).toHaveLength(Math.min(replicas, before.filter(({ ran }) => ran).length));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
