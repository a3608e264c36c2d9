import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';
import { expect, test } from 'vitest';
import { type Authority, AUTHORITY_SECRET, ROTATE_ANNOTATION, settleAuthority } from '../../src/gateway/authority.js';
import { secretKind, secretText } from '../../src/kube/objects.js';
import { flickers, newSystemNamespace, operatorFor, proveServed, startService } from '../support/installations.js';
import { application, cloud } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

/** A model with no operator yet, and a system namespace with no CA yet. */
async function setUp() {
  const model = await startModel({ cloud: false });
  await model.stopOperator();
  const systemNamespace = await newSystemNamespace(model);
  await model.apply(cloud(), model.charm(), application('web'));
  const address = { namespace: systemNamespace, name: AUTHORITY_SECRET };
  const secret = () => model.client.get(secretKind, address);
  return {
    model,
    systemNamespace,
    secret,
    authority: async () => secretText(await secret())['tls.crt']!,
    patchSecret: (patch: object) => model.client.patch(secretKind, address, patch),
    agentConfig: () => JSON.parse(model.read(`instances/${model.instances()[0]}/juju/boot.json`)),
  };
}

async function servedCertificate(port: number) {
  const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  const { raw } = socket.getPeerCertificate();
  socket.destroy();
  return new X509Certificate(raw);
}

test('certificates renew with no restart, and an agent learns a new CA and address before the old ones go (S15)', async () => {
  const { model, systemNamespace, authority, patchSecret, agentConfig } = await setUp();
  const [oldWay, newWay] = [await startService(() => model.port), await startService(() => model.port)];
  const operator = await operatorFor([model], { systemNamespace, advertise: oldWay.address, certificateMs: 4000 });
  await model.ready('Application', 'web');
  const agent = model.pidOf(model.instances()[0]!);

  process.kill(-agent, 'SIGSTOP');
  const expiry = Date.parse((await servedCertificate(model.port)).validTo);
  await eventually(async () => {
    expect(Date.now()).toBeGreaterThan(expiry);
    expect(Date.parse((await servedCertificate(model.port)).validTo)).toBeGreaterThan(Date.now());
  });
  // It sleeps through two rotations.
  for (let round = 0; round < 2; round++) {
    const before = await authority();
    await patchSecret({ metadata: { annotations: { [ROTATE_ANNOTATION]: 'true' } } });
    await eventually(async () => expect(await authority()).not.toBe(before));
  }
  process.kill(-agent, 'SIGCONT');
  const caCertificate = await authority();
  await eventually(() => expect(agentConfig()).toMatchObject({ caCertificate }));
  await proveServed(model, 80);

  const from = model.history.seen.length;
  await operator.stop();
  await patchSecret({ data: { 'lineage.json': null } });
  await operatorFor([model], { systemNamespace, advertise: newWay.address });
  const gateway = `127.0.0.1:${newWay.address.port}`;
  await eventually(() => expect(agentConfig()).toMatchObject({ gateway, fallback: expect.anything() }));
  oldWay.close();
  await proveServed(model, 81);
  expect(agentConfig()).not.toHaveProperty('fallback');
  expect(flickers(model, from)).toEqual([]);
}, 240_000);

test("when the gateway's keys are lost each Machine says so, and its agent rejoins once they are back (S13)", async () => {
  const { model, systemNamespace, secret, authority, patchSecret } = await setUp();
  const operator = await operatorFor([model], { systemNamespace });
  await model.ready('Application', 'web');
  const { name } = model.machineOf('web-0').metadata;
  const [backup, pid] = [await secret(), model.pidOf(model.instances()[0]!)];

  await model.client.delete(secretKind, backup);
  await eventually(async () => expect((await secret()).data, 'put back by the running operator').toEqual(backup.data));

  await operator.stop();
  await model.client.delete(secretKind, await secret());
  await operatorFor([model], { systemNamespace });
  await model.skipUntil(() => expect(model.get('Machine', name).status.agent.state).toBe('Down'), 5000);
  await model.unready('Machine', name, 'AgentDown', /keys were lost; restore the Secret billet-gateway-ca/);
  await model.apply(application('meanwhile'));
  await model.ready('Application', 'meanwhile');

  await patchSecret({ data: { 'tls.crt': backup.data['tls.crt'], 'tls.key': backup.data['tls.key'] } });
  await proveServed(model, 80);
  await model.patch('Application', 'meanwhile', { spec: { config: { port: 80 } } });
  await model.ready('Application', 'meanwhile');
  expect(await authority()).toBe(secretText(backup)['tls.crt']);
  expect(model.pidOf(model.get('Machine', name).status.instance.id)).toBe(pid);
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'config-changed']);
}, 240_000);

test('a backup of a rotated CA keeps its installation, and is vouched for by the CA that stood in', async () => {
  const { model, systemNamespace, secret, patchSecret } = await setUp();
  const settle = (inUse?: Authority) => settleAuthority(model.client, systemNamespace, new Date(), inUse);
  const first = await settle();
  await patchSecret({ metadata: { annotations: { [ROTATE_ANNOTATION]: 'true' } } });
  const { certificate } = await settle(first);
  const backup = await secret();
  await model.client.delete(secretKind, backup);
  const standIn = await settle();
  await patchSecret({ data: backup.data });
  const former = [{ certificate: standIn.certificate }];
  expect(await settle(standIn)).toMatchObject({ certificate, founder: first.certificate, former });
});

// The operator's clock is the one that is moved, since an agent's own reaches into OpenSSL.
test.each([1, -1])('an agent whose clock is %d h off a fresh operator joins and leads (S17)', async (hours) => {
  const { model, systemNamespace } = await setUp();
  const now = () => new Date(Date.now() - hours * 3_600_000);
  const clock = { now, elapsed: model.clock.elapsed, after: model.clock.after.bind(model.clock) };
  await model.apply(model.charm({ start: 'status-set active "leads: $(is-leader)"' }));
  const began = now().getTime() - 60_000;
  await operatorFor([model], { systemNamespace, clock });
  await model.ready('Application', 'web');
  expect((await model.ready('Unit', 'web-0')).status.workload.message).toMatch(/leads: true/i);

  const statuses = JSON.stringify(model.history.seen.map(({ object }) => object.status));
  const times = statuses.match(/\d{4}-\d\d-\d\dT[\d:.]+Z/g)!.map(Date.parse);
  expect(
    times.filter((time) => time < began || time > now().getTime()),
    "not by the operator's clock",
  ).toEqual([]);
});
