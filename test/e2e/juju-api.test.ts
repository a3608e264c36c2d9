import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { RECHECK_MS } from '../../src/gateway/access.js';
import { adminToken, type Endpoint, endpointOf, newUser } from '../support/gateway.js';
import { application, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

async function dial({ endpoint, cacert, uuid }: Endpoint, path = `/model/${uuid}/api`) {
  const socket = new WebSocket(`wss://${endpoint}${path}`, { ca: cacert });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  const replies = new Map();
  socket.on('message', (data) => replies.set(JSON.parse(String(data))['request-id'], JSON.parse(String(data))));
  let sent = 0;
  const call = (method: string, params = {}, Id?: string) => {
    const [[type, request], id] = [method.split('.'), ++sent];
    socket.send(JSON.stringify({ 'request-id': id, type, request, version: 3, params, Id }));
    return eventually(() => (expect(replies.has(id), method).toBe(true), replies.get(id)));
  };
  return { socket, call, login: (credentials: string) => call('Admin.Login', { 'auth-tag': 'user-any', credentials }) };
}

test('the AllWatcher starts at once, agrees with FullStatus, and tells of removals', async () => {
  const model = await startModel();
  const { call, login } = await dial(await endpointOf(model));
  await login(adminToken(model));
  const id = (await call('Client.WatchAll')).response['watcher-id'];
  expect((await call('AllWatcher.Next', {}, id)).response).toEqual({ deltas: [] });

  const known = new Map();
  const follow = async () => {
    for (;;) {
      const { error, response } = await call('AllWatcher.Next', {}, id);
      if (error) return error;
      for (const [kind, type, entity] of response.deltas) {
        if (type === 'remove') known.delete(`${kind} ${entity.id ?? entity.name}`);
        else known.set(`${kind} ${entity.id ?? entity.name}`, entity);
      }
    }
  };
  const following = follow();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await eventually(() => expect(known.get('application web')?.status.current).toBe('active'));

  const { machines, applications } = (await call('Client.FullStatus', { patterns: null })).response;
  const { current, message, since } = known.get('unit web/0')['workload-status'];
  expect(applications.web.units['web/0']).toMatchObject({
    machine: '0',
    'workload-status': { status: current, info: message, since },
  });
  expect(machines['0']['instance-id']).toBe(known.get('machine 0')['instance-id']);
  expect((await call('Client.FullStatus', { patterns: ['db'] })).response.applications).toEqual({});

  await model.delete('Application', 'web');
  await eventually(() => expect([...known.keys()]).toEqual([]));
  expect((await call('AllWatcher.Stop', {}, id)).response).toEqual({});
  expect(await following).toContain('watcher was stopped');
});

test('any other call gets a clear error, and nonsense ends only its own socket', async () => {
  const model = await startModel();
  const endpoint = await endpointOf(model);
  const [good, bad] = [await dial(endpoint), await dial(endpoint)];
  expect(await good.call('Client.FullStatus')).toMatchObject({ error: 'log in first', response: {} });
  await good.login(adminToken(model));
  bad.socket.send('not json');
  expect(String((await once(bad.socket, 'close'))[1])).toBe('that is not a Juju RPC request');
  expect(await good.call('Application.Deploy')).toMatchObject({
    error: expect.stringContaining('billet does not serve Application.Deploy'),
    'error-code': 'not implemented',
  });
  expect((await good.call('Client.FullStatus', { patterns: 7 })).error).toContain('bad parameter patterns');
});

test("login is the caller's own RBAC, hides which models exist, and is checked again later", async () => {
  const model = await startModel({ cloud: false });
  await model.apply(machine('box'));
  const endpoint = await endpointOf(model);
  const [viewer, stranger] = [await newUser(model, 'viewer', 'billet-viewer'), await newUser(model, 'stranger')];

  expect(await (await dial(endpoint)).login('made-up')).toMatchObject({ 'error-code': 'unauthorized access' });
  const refused = await dial(endpoint);
  const refusal = await refused.login(stranger.token);
  expect(refusal).toMatchObject({ 'error-code': 'unauthorized access' });
  expect(await (await dial({ ...endpoint, uuid: 'no-such-uuid' })).login(stranger.token)).toEqual(refusal);
  expect(await refused.call('Client.WatchAll')).toMatchObject({ error: 'log in first' });
  const controller = await dial(endpoint, '/api');
  await controller.login(stranger.token);
  const info = await controller.call('ModelManager.ModelInfo', { entities: [{ tag: `model-${endpoint.uuid}` }] });
  expect(info).toMatchObject({ error: refusal.error });

  const { socket, login } = await dial(endpoint);
  expect((await login(viewer.token)).response['server-version']).toMatch(/^3\./);
  await model.kubectl(['delete', 'rolebinding', 'viewer-billet-viewer']);
  await model.skipUntil(() => expect(socket.readyState).toBe(WebSocket.CLOSED), RECHECK_MS);
});
