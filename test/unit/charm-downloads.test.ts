import { once } from 'node:events';
import { readdirSync, readlinkSync } from 'node:fs';
import { createServer, get } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { agentRoutes } from '../../src/gateway/agent-routes.js';
import { CHARMS_PATH, MACHINE_HEADER } from '../../src/protocol/link.js';

const openFiles = () =>
  readdirSync('/proc/self/fd', { withFileTypes: true }).flatMap(({ name }) => {
    try {
      return readlinkSync(`/proc/self/fd/${name}`);
    } catch {
      // The one that read the folder.
      return [];
    }
  });

test('an archive is closed though its agent has gone while it was being opened', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const headers = { authorization: `Bearer ${'a'.repeat(64)}`, [MACHINE_HEADER]: 'model/box' };
  const { port } = server.address() as AddressInfo;
  get({ host: '127.0.0.1', port, path: CHARMS_PATH, headers }).on('error', () => {});
  const [request, response] = await once(server, 'request');

  const gate = {
    identify: async () => ({ machine: 'model/box' }) as never,
    archiveFor: () => (response.destroy(), import.meta.filename),
  };
  const route = agentRoutes(gate, {} as never).find((each) => each.matches(CHARMS_PATH))!;
  await expect(route.request!(request, response)).rejects.toThrow();
  expect(openFiles()).not.toContain(import.meta.filename);
});
