import { expect, test } from 'vitest';
import { TokenKeeper } from '../../src/providers/shared/token.js';

const signal = new AbortController().signal;

test('a token is shared until shortly before it ends, and callers that are refused together log in once', async () => {
  let [time, logins] = [0, 0];
  const keeper = new TokenKeeper(
    async () => ({ token: `token-${++logins}`, lifetimeMs: 3_600_000 }),
    () => time,
  );
  await Promise.all([keeper.grant(signal), keeper.grant(signal)]);
  time = 3_000_000;
  expect((await keeper.grant(signal)).token).toBe('token-1');
  time = 3_400_000;
  expect((await keeper.grant(signal)).token).toBe('token-2');

  const call = async ({ token }: { token: string }) => ({
    status: token === 'token-2' ? 401 : 400,
    headers: {},
    text: `bad ${token}`,
  });
  const replies = await Promise.all([keeper.send(call, signal), keeper.send(call, signal)]);
  expect(replies).toMatchObject(Array(2).fill({ status: 400, text: 'bad [redacted]' }));
  expect(logins).toBe(3);
});
