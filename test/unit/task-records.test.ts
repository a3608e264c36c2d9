import { readdirSync } from 'node:fs';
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
