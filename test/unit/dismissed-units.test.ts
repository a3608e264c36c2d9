import { expect, test } from 'vitest';
import { planScale } from '../../src/controllers/application/scale.js';

const unit = (number: number, more = {}) => ({ number, machine: undefined, ran: true, health: 2, ...more });

test('a dismissed unit goes in place of the one that scaling would pick', () => {
  const units = [unit(0, { dismissed: true }), unit(1), unit(2, { ran: false })];
  expect(planScale(units, 2, [])).toEqual({ remove: [units[0]], add: [] });
});

test('a dismissed unit goes even if replicas has been raised again', () => {
  const units = [unit(0, { dismissed: true }), unit(1)];
  expect(planScale(units, 2, [])).toEqual({ remove: [units[0]], add: [undefined] });
});
