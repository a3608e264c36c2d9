import { expect, test } from 'vitest';
import { LxdRecipe } from '../../src/api/clouds/lxd.js';
import { MachineRecord } from '../../src/controllers/records/schemas.js';
import type { Transport } from '../../src/providers/lxd/api.js';
import { LxdOnHost } from '../../src/providers/lxd/on-host.js';
import { retryAfterOf } from '../../src/providers/shared/http.js';

const signal = new AbortController().signal;

const EMPTY = { status: 200, text: JSON.stringify({ type: 'sync', metadata: {} }) };
const refusal = (status: number, error: string) => ({
  status,
  text: JSON.stringify({ type: 'error', error, error_code: status }),
});

function lxdOver(transport: Transport) {
  const owner = { namespace: 'model', cloud: 'default' };
  const options = { owner, installation: '', transport, recipe: LxdRecipe.parse({}) };
  return new LxdOnHost(options, { instanceKey: 'host', zone: () => undefined });
}

test("LXD's 404 means gone only to a client that can still see the project", async () => {
  let visible = ['/1.0/operations', '/1.0/projects/default'];
  const lxd = lxdOver(async ({ path }) => (visible.includes(path.split('?')[0]!) ? EMPTY : refusal(404, 'Not Found')));
  const observe = () => lxd.observe([{ id: 'billet-abc', key: 'abc' }], signal);
  expect(await observe()).toMatchObject([{ state: 'gone' }]);
  visible = ['/1.0/operations'];
  await expect(observe()).rejects.toThrow('this client may not see it');
});

test('a refusal that follows a create on LXD does not say that nothing was made', async () => {
  let isMade = false;
  const lxd = lxdOver(async ({ method, path }) => {
    if (isMade) return refusal(403, 'not authorized');
    isMade = method === 'POST';
    return path.startsWith('/1.0/instances/') ? refusal(404, 'Not Found') : EMPTY;
  });
  const launch = { key: 'abc', machine: 'box', candidate: { settings: {} }, agentConfig: '', userData: '' };
  await expect(lxd.ensure(launch, signal)).rejects.toMatchObject({ kind: 'unavailable', message: 'not authorized' });
});

test('Retry-After is honoured for an hour at most', () => {
  const waits = ['30', '9999999999'].map((value) => retryAfterOf({ headers: { 'retry-after': value } }));
  expect(waits).toEqual([30_000, 3_600_000]);
});

test("a record is refused if its attempt's key could name another resource", () => {
  const { key } = MachineRecord.shape.attempt.unwrap().shape;
  expect(['0123456789abcdef', 'x/../data', ''].map((each) => key.safeParse(each).success)).toEqual([
    true,
    false,
    false,
  ]);
});
