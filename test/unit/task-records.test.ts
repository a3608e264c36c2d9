import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { TaskRecords } from '../../src/agent/jobs/task-records.js';
import { endedWith } from '../../src/protocol/requests.js';
import { scratchFolder } from '../support/scratch.js';

test('an agent that runs on forgets a task after 30 days, unless it still has the result', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const skipDays = (days: number) => vi.setSystemTime(Date.now() + days * 86_400_000);
  const folder = scratchFolder();
  const records = new TaskRecords(folder);
  records.put({ id: 'unsent', result: endedWith('Failed', '') });
  records.put({ id: 'old' });
  skipDays(20);
  records.put({ id: 'recent' });
  skipDays(20);
  records.put({ id: 'new' });
  expect(readdirSync(folder).sort()).toEqual(['new.json', 'recent.json', 'unsent.json']);
  for (const each of [records, new TaskRecords(folder)]) {
    expect([each.get('old'), each.get('recent')?.id]).toEqual([undefined, 'recent']);
    expect(each.open().map(({ id }) => id)).toEqual(['unsent']);
  }
});

test('a task whose record is damaged counts as one that has run', () => {
  const folder = scratchFolder();
  new TaskRecords(folder).put({ id: 'a/b', contextId: 'running' });
  for (const file of [...readdirSync(folder), '100%.json']) writeFileSync(join(folder, file), '{"id": "a');
  const records = new TaskRecords(folder);
  expect([records.get('a/b')?.id, records.open()]).toEqual(['a/b', []]);
});
