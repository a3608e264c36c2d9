import { expect, test } from 'vitest';
import { sharedIn } from '../../src/model/commits.js';
import { EMPTY_SHARED } from '../../src/protocol/data.js';

const shared = (by: string) => ({ ...EMPTY_SHARED, leaderSettings: { by } });

test.each([
  ['the leader in its term', 'web-0.new', 2, 'leader'],
  ['the leader in an earlier term', 'web-0.new', 1, 'earlier leaders'],
  ['an earlier unit of that name', 'web-0.old', 2, 'earlier leaders'],
])("an application's data, beside a commit of %s", (_, unitId, term, writer) => {
  const commit = { sequence: 1, own: { bags: {}, secrets: {}, tracked: {} }, shared: { term, data: shared('leader') } };
  const record = { leader: 'web-0.new', term: 2, shared: shared('earlier leaders') };
  const recordOf = (name: string) => (name === 'web-0' ? { unitId, commit } : undefined);
  expect(sharedIn(record, recordOf)).toEqual(shared(writer));
  const known = writer === 'leader' ? shared(writer) : undefined;
  expect(sharedIn({ ...record, leaderHasWritten: true }, recordOf)).toEqual(known);
});
