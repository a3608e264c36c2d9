import { on, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GatewayClient } from '../../src/agent/gateway-client.js';
import { createAuthority } from '../../src/gateway/certificates.js';
import { CHARMS_PATH } from '../../src/protocol/link.js';
import { application, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

function agentFiles(model: Model, name: string) {
  const folder = `instances/${model.get('Machine', name).status.instance.id}/juju`;
  return { folder, boot: JSON.parse(model.read(`${folder}/boot.json`)), keyFile: model.path(`${folder}/agent.key`) };
}

async function firstGoal(client: GatewayClient) {
  const socket = client.openLink();
  for await (const [data] of on(socket, 'message'))
    if (JSON.parse(String(data)).type === 'goal') return (socket.close(), String(data));
  return undefined;
}

test("a machine's key gets its own goal and charms, and nothing of another machine's", async () => {
  const model = await startModel();
  await model.apply(model.charm(), model.charm({ stop: ': private' }, {}, 'private'), machine('a'), machine('b'));
  await model.apply(
    application('web', placedOn('a')),
    application('db', { ...placedOn('b'), charmRef: { name: 'private' }, config: { greeting: 'hush' } }),
  );
  for (const name of ['web', 'db']) await model.ready('Application', name);
  const [a, b] = [agentFiles(model, 'a'), agentFiles(model, 'b')];
  const archiveOf = ({ folder }: typeof a, unit: string) =>
    JSON.parse(model.read(`${folder}/agents/unit-${unit}/state.json`)).release.archiveSha256;
  const asA = new GatewayClient(a.boot, a.keyFile);

  const goal = await firstGoal(asA);
  expect(goal).toContain('web/0');
  expect(goal).not.toMatch(/db\/0|hush/);
  expect((await asA.open(CHARMS_PATH + archiveOf(a, 'web-0'))).resume().statusCode).toBe(200);
  await expect(asA.open(CHARMS_PATH + archiveOf(b, 'db-0'))).rejects.toThrow('404');
  await expect(firstGoal(new GatewayClient({ ...a.boot, machine: b.boot.machine }, a.keyFile))).rejects.toThrow('401');
  await expect(firstGoal(new GatewayClient(b.boot, model.path('new.key'))), 'a used join token').rejects.toThrow('401');
  const stranger = (await createAuthority('billet gateway CA', new Date())).certificate;
  await expect(firstGoal(new GatewayClient({ ...a.boot, caCertificate: stranger }, a.keyFile))).rejects.toThrow(
    /certificate/,
  );
});

test('an agent that sends nonsense, or speaks of units that are not its own, changes nothing', async () => {
  const model = await startModel({ cloud: { bootScript: 'sleep 100000' } });
  await model.apply(model.charm(), machine('a'), machine('b'), application('db', placedOn('b')));
  await model.unready('Unit', 'db-0', 'WaitingForAgent');
  await model.unready('Machine', 'a', 'WaitingForAgent');
  writeFileSync(model.path('a.key'), 'a'.repeat(64));
  const socket = new GatewayClient(agentFiles(model, 'a').boot, model.path('a.key')).openLink();
  await once(socket, 'message');

  const id = `db-0.${model.get('Unit', 'db-0').spec.incarnation}`;
  const lock = { holder: { id, name: 'db/0', hook: 'install', heldMs: 0, awaitsAdmission: true }, waiters: [] };
  const units = [
    {
      id,
      phase: 'settled',
      admitted: true,
      settledRelations: [],
      resigned: false,
      ports: [],
      workload: { state: 'Active', message: 'forged' },
    },
  ];
  socket.send(
    JSON.stringify({ type: 'report', report: { serial: 1, version: '1', addresses: [], dropped: [], units, lock } }),
  );
  await model.ready('Machine', 'a');
  socket.send('{"type":');
  await once(socket, 'close');
  await eventually(() => expect(model.operatorLog.join()).toContain('unreadable message'));
  const unit = await model.fetch('Unit', 'db-0');
  expect([unit.metadata.annotations, unit.status.agent.state]).toEqual([{}, 'Allocating']);
});
