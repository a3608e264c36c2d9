import { expect, test } from 'vitest';
import { pollCloud } from '../../src/controllers/instance/poll.js';
import { ProgressBook } from '../../src/controllers/instance/progress.js';

test('questions about one machine do not put off the poll of those that are booting', async () => {
  let now = 0;
  const asked: [number, string[]][] = [];
  const session = {
    timing: { eagerPollMs: 5000, steadyPollMs: 60_000 },
    account: async () => 'main',
    observe: async (refs: { id: string }[]) => (asked.push([now, refs.map(({ id }) => id)]), []),
  };
  const world = {
    clock: { elapsed: () => now },
    progress: new ProgressBook(() => now),
    clouds: { forExisting: () => session },
    links: { view: ({ machine }) => ({ presence: machine === 'booting' ? 'down' : 'connected' }) },
    resources: {
      attemptsInCloud: { get: () => ['booting', 'flapping'], count: () => 2 },
      machines: { get: () => ({}) },
      machineRecords: {
        ownerKey: (name: string) => name,
        read: (id: string) => ({ attempt: { key: id, account: 'main', instance: { id } } }),
        get: () => undefined,
      },
    },
  };
  for (; now <= 12_000; now += 2000) {
    world.progress.askNow.add('flapping');
    await pollCloud(world as never, 'model/default');
  }
  expect(asked.filter(([, ids]) => ids.includes('booting')).map(([at]) => at)).toEqual([0, 6000, 12_000]);
});
