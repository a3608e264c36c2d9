import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { download } from '../../src/artifacts/download.js';
import { guardedDispatcher, mayDial, parseNetworks } from '../../src/artifacts/network-guard.js';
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

test('a name is checked by what it resolves to, and so is each redirect', async () => {
  let reached = 0;
  const forbidden = await serve((_, response) => response.end(`${++reached}`));
  const allowed = await serve(
    ({ url }, response) =>
      url === '/away' ? response.writeHead(302, { location: forbidden }).end() : response.end('charm'),
    '127.0.0.2',
  );
  const get = (url: string) =>
    buffer(download(url, guardedDispatcher(parseNetworks(['127.0.0.2/32'])), new AbortController().signal));
  expect(String(await get(allowed))).toBe('charm');
  for (const url of [forbidden, forbidden.replace('127.0.0.1', 'localhost'), `${allowed}/away`])
    await expect(get(url)).rejects.toThrow('--allow-networks');
  expect(reached).toBe(0);
});
