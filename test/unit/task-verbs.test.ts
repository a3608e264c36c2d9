import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliLabels } from '../../src/api/cli-marks.js';
import { taskKind } from '../../src/api/task.js';
import { readParameters } from '../../src/cli/tasks/parameters.js';
import { expiredTasks } from '../../src/cli/tasks/prune.js';
import { folderWith } from '../support/charm-folder.js';

test('parameters are typed as YAML, nest at dots, and overlay a file with anchors', () => {
  const params = join(folderWith({ 'p.yaml': '\uFEFFa: &x {k: 1}\r\nb: *x\r\n' }), 'p.yaml');
  expect(readParameters(['a.k=[2, true]', 'constructor.c=x=y', 'd=', 'e=#1'], { params })).toEqual({
    a: { k: [2, true] },
    b: { k: 1 },
    constructor: { c: 'x=y' },
    d: '',
    e: '#1',
  });
  expect(readParameters(['a=1', 'b=[x'], { stringArgs: true })).toEqual({ a: '1', b: '[x' });
});

test.each([
  ['hunter2', /^(?!.*hunter2).*not key=value/],
  ['__proto__.a=1', /not key=value/],
  ['a=[hunter2', /^(?!.*hunter2).*--string-args/],
  ['a=9007199254740993', /too large/],
])('the parameter %s is refused', (pair, message) => {
  expect(() => readParameters([pair], {})).toThrow(message);
});

test('old tasks expire by whole operations, and never while one runs or has just ended', () => {
  const task = (operation: string, minutesAgo: number, type = 'Ready') => {
    const time = new Date(-minutesAgo * 60_000).toISOString();
    const labels = { [cliLabels.operation]: operation };
    const condition = {
      type,
      status: 'True',
      reason: '',
      message: '',
      observedGeneration: 1,
      lastTransitionTime: time,
    };
    const status = { finishedAt: type === 'Reconciling' ? undefined : time, conditions: [condition] };
    return taskKind.parse({ metadata: { name: operation, uid: '', resourceVersion: '', labels }, status });
  };
  const expired = (...tasks: ReturnType<typeof task>[]) => expiredTasks(tasks, 0).map(({ metadata }) => metadata.name);
  const old = [task('old', 20_000, 'Stalled'), task('busy', 20_000), task('busy', 20_000, 'Reconciling')];
  expect(expired(task('recent', 60), ...old)).toEqual(['old']);
  const crowd = Array.from({ length: 150 }, (_, index) => task(`new-${index}`, 1));
  expect(expired(task('recent', 60), ...crowd)).toEqual(['recent']);
  const everywhere = Array.from({ length: 2500 }, () => task('everywhere', 30));
  expect(expired(task('recent', 60), ...everywhere, task('latest', 20))).toEqual(['recent']);
});
