import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { LOOPBACK_NETWORKS } from '../../src/artifacts/network-guard.js';
import { guardedDialer } from '../../src/operator/providers.js';
import { send } from '../../src/providers/shared/http.js';

test('large replies share one limit, which is free again afterwards', async () => {
  const mebibyte = Buffer.alloc(2 ** 20);
  const server = createServer(({ url = '' }, response) => {
    Readable.from(Array(parseInt(url.slice(1))).fill(mebibyte)).pipe(response, { end: !url.endsWith('held') });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = new AbortController();
  onTestFinished(() => void (stop.abort(), server.close()));
  const get = (path: string) => {
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${path}`;
    return send(guardedDialer(LOOPBACK_NETWORKS).dispatcher(), { method: 'GET', url }, stop.signal);
  };

  await expect(Promise.race([get('130-held'), get('130-held')])).rejects.toThrow('over 256 MiB');
  expect((await get('3')).text).toHaveLength(3 * 2 ** 20);
});
