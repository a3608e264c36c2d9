import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { placementAt } from '../../src/api/placement.js';
import { withMoreUnits, withoutUnits } from '../../src/cli/change/rescale.js';
import { planScale } from '../../src/controllers/application/scale.js';

const machine = fc.constantFrom('a', 'b', 'lxd:a', 'lxd:', undefined);

/** An Application whose units the operator would leave as they are. */
const settled = fc
  .tuple(
    fc.array(fc.record({ machine, ran: fc.boolean() }), { maxLength: 6 }),
    fc.array(machine.map(placementAt), { maxLength: 6 }),
  )
  .map(([given, placement]) => ({
    units: given.map((unit, number) => ({ ...unit, number, health: 2 })),
    placement,
  }))
  .filter(({ units, placement }) => planScale(units, units.length, placement).remove.length === 0)
  .map(({ units, placement }) => ({
    units,
    layout: { replicas: units.length, placement, units: units.map((unit) => unit.machine) },
  }));

test('remove-unit makes the operator remove the named units and no others, and add none', async () => {
  await fc.assert(
    fc.property(settled, fc.array(fc.boolean(), { minLength: 6 }), ({ units, layout }, named) => {
      const marked = units.map((unit) => ({ ...unit, dismissed: named[unit.number]! }));
      const leaving = marked.filter(({ dismissed }) => dismissed);
      const { replicas, placement } = withoutUnits(
        layout,
        leaving.map((unit) => unit.machine),
      );
      expect(planScale(marked, replicas, placement)).toEqual({ remove: leaving, add: [] });
    }),
    { seed: 4, numRuns: 3000 },
  );
});

test('add-unit --to makes the operator add units just there, and remove none', async () => {
  const to = fc.array(fc.constantFrom('x', 'y', 'a', 'lxd:a', 'lxd:'), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.property(settled, to, fc.nat(2), ({ units, layout }, machines, more) => {
      const { replicas, placement } = withMoreUnits(layout, machines.length + more, machines.map(placementAt));
      const { remove, add } = planScale(units, replicas, placement);
      expect(remove).toEqual([]);
      expect(add.toSorted()).toEqual([...machines, ...Array(more)].toSorted());
    }),
    { seed: 4, numRuns: 3000 },
  );
});

test('a unit that waits for its Machine keeps its place', () => {
  const layout = { replicas: 2, placement: [{ machine: 'a' }, { machine: 'b' }, { machine: 'spare' }], units: ['a'] };
  expect(withoutUnits(layout, ['a'])).toEqual({ replicas: 1, placement: [{ machine: 'b' }] });
  expect(withMoreUnits(layout, 1, [{ machine: 'c' }]).placement.map(({ machine }) => machine)).toEqual(['a', 'b', 'c']);
});
