import { expect, test } from 'vitest';
import { isFault, REASONS } from '../../src/api/reasons.js';
import { adviceFor } from '../../src/cli/inspect/advice.js';
import type { Subject } from '../../src/model/causes.js';

function commandsFor(kind: string, reason: string) {
  const metadata = { name: 'it', namespace: 'shop', labels: {} };
  const subject = { kind, object: { metadata, status: { conditions: [{ type: 'Ready', reason, message: '' }] } } };
  return adviceFor([subject as Subject]).map(({ command }) => command);
}

test('no fault passes for a normal step', () => {
  const faults = Object.keys(REASONS).filter(isFault);
  expect(faults.filter((reason) => commandsFor('Machine', reason).length === 0)).toEqual([]);
});

test.each([
  ['Cloud', 'DestroyFailed', 'annotate --overwrite bcloud/it billet.dev/force-delete=true'],
  ['Machine', 'DestroyFailed', 'annotate --overwrite bmachine/it billet.dev/keep-instance=true'],
  ['Task', 'RecordMissing', 'delete btask/it'],
])('a %s that is %s gets advice that its kind acts on', (kind, reason, command) => {
  expect(commandsFor(kind, reason)).toEqual([`kubectl -n shop ${command}`]);
});
