import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Charmhub } from '../../src/artifacts/charmhub.js';
import { download } from '../../src/artifacts/download.js';
import { mayDial, parseNetworks } from '../../src/artifacts/network-guard.js';
import { guardedDialer } from '../../src/operator/providers.js';
import { send } from '../../src/providers/shared/http.js';
import { serve } from '../support/zip.js';

test('only public addresses and allowed networks pass', () => {
  const inside = [
    '127.0.0.1',
    '10.1.2.3',
    '192.168.0.1',
    '169.254.0.9',
    '100.64.0.1',
    '0.0.0.0',
    '::1',
    'fd00::1',
    'fe80::1',
    '::ffff:10.1.2.3',
    '64:ff9b::a00:1',
  ];
  expect(inside.filter((address) => mayDial(address, []))).toEqual([]);
  expect(inside.filter((address) => mayDial(address, parseNetworks(['10.0.0.0/8'])))).toEqual([
    '10.1.2.3',
    '::ffff:10.1.2.3',
  ]);
  expect(['93.184.216.34', '2606:2800:220:1::1'].map((address) => mayDial(address, []))).toEqual([true, true]);
  expect(() => parseNetworks(['10.0.0.0'])).toThrow('CIDR');
});

/** Only the second server's address is allowed. It answers `/away` with a redirect to the first. */
async function twoServers() {
  const reached: string[] = [];
  const forbidden = await serve(({ url }, response) => response.end(`${reached.push(url!)}`));
  const allowed = await serve(
    ({ url }, response) =>
      url!.startsWith('/away') ? response.writeHead(307, { location: forbidden }).end() : response.end('charm'),
    '127.0.0.2',
  );
  const direct = [forbidden, forbidden.replace('127.0.0.1', 'localhost')];
  return { allowed, direct, away: `${allowed}/away`, reached, dialer: guardedDialer(['127.0.0.2/32']) };
}

const { signal } = new AbortController();

test('for charms, resources and Charmhub, a name is checked by what it resolves to, and so is each redirect', async () => {
  const { allowed, direct, away, reached, dialer } = await twoServers();
  const get = (url: string) => buffer(download(url, dialer.dispatcher(), signal));
  expect(String(await get(allowed))).toBe('charm');
  for (const url of [...direct, away]) {
    await expect(get(url)).rejects.toThrow('--allow-networks');
    await expect(new Charmhub(url, dialer.dispatcher()).revision('a', 1, {}, signal)).rejects.toThrow(
      '--allow-networks',
    );
  }
  expect(reached).toEqual([]);
});

test("a cloud's endpoint is checked in the same way, and its redirects are not followed", async () => {
  const { allowed, direct, away, reached, dialer } = await twoServers();
  const get = (url: string) => send(dialer.dispatcher(), { method: 'GET', url }, signal);
  expect([(await get(allowed)).status, (await get(away)).status]).toEqual([200, 307]);
  for (const url of direct) {
    await expect(get(url)).rejects.toMatchObject({
      kind: 'invalid',
      message: expect.stringContaining('--allow-networks'),
    });
    await expect(dialer.resolve(new URL(url).hostname)).rejects.toThrow('--allow-networks');
  }
  expect(reached).toEqual([]);
});

test('the login in a URL is decoded, and a bare % in it stays', async () => {
  const url = await serve(({ headers }, response) => response.end(atob(headers.authorization!.split(' ')[1]!)));
  const dispatcher = guardedDialer(['127.0.0.0/8']).dispatcher();
  const body = download(url.replace('//', '//a%40b:100%@'), dispatcher, signal);
  expect(String(await buffer(body))).toBe('a@b:100%');
});
