import { expect, onTestFinished, test } from 'vitest';
import { LEASE_NAME } from '../../src/api/names.js';
import { leaseKind } from '../../src/kube/leader.js';
import { flickers, newSystemNamespace, page, proveServed, startService, valueIn } from '../support/installations.js';
import { application, cloud, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { operatorProcess } from '../support/operators.js';
import { freePort } from '../support/ports.js';
import { eventually } from '../support/wait.js';

/** Two operator processes behind a Service. `roles` points that at the standby, so agents reach the leader through it. */
async function startReplicas() {
  const model = await startModel({ cloud: false });
  await model.stopOperator();
  const namespace = await newSystemNamespace(model);
  let entrance = await freePort();
  const service = await startService(() => entrance);
  const start = async () => {
    const [port, health, log] = [await freePort(), await freePort(), [] as string[]];
    const { cluster, folder } = model;
    const process = operatorProcess(
      { kubeconfig: cluster.operatorKubeconfig, namespaces: [model.namespace], port, folder, log },
      [
        ...['--local-dir', folder, '--system-namespace', namespace, '--lease-duration', '6s', '--log-level', 'trace'],
        ...['--advertise-address', `127.0.0.1:${service.address.port}`, '--peer-address', `127.0.0.1:${port}`],
        ...['--health-listen', `127.0.0.1:${health}`, '--metrics-listen', `127.0.0.1:${health}`],
      ],
    );
    onTestFinished(() => process.stop());
    await eventually(async () => expect(await page(health, '/readyz')).toEqual({ code: 200, text: 'ok\n' }));
    const metric = async (series: string) => valueIn((await page(health, '/metrics')).text, series);
    return { ...process, port, health, log, metric };
  };
  const lease = () => model.client.get(leaseKind, { namespace, name: LEASE_NAME });
  /** On a busy host a short Lease can change hands unasked, so the tests look before they strike. */
  const roles = () =>
    eventually(async () => {
      const address = (await lease()).metadata.annotations['billet.dev/peer-address'];
      const leader = replicas.find(({ port }) => address === `127.0.0.1:${port}`)!;
      expect(await leader.metric('billet_leader')).toBe(1);
      const standby = replicas.find((each) => each !== leader)!;
      if (entrance !== standby.port) service.cut();
      entrance = standby.port;
      return { leader, standby };
    });
  const replicas = await Promise.all([start(), start()]);
  await roles();
  await model.apply(cloud());
  return { model, roles, lease };
}

test('when the leader is killed in mid-deploy the standby finishes, with no second instance and no hook run twice', async () => {
  const { model, roles } = await startReplicas();
  await model.apply(model.charm({ install: model.gate('installed') }), application('web'));
  await eventually(() => expect(model.hooks()).toEqual(['web/0 install']));
  const { leader, standby } = await roles();
  expect(await page(standby.health, '/healthz')).toMatchObject({ code: 200 });
  expect([await standby.metric('billet_leader'), await standby.metric('billet_agents_connected')]).toEqual([0, 0]);

  await model.patch('Application', 'web', { spec: { replicas: 3 } });
  await eventually(() => expect(model.instances().length).toBeGreaterThan(1));
  await leader.stop();
  const made = model.instances();
  model.open('installed');

  await model.ready('Application', 'web');
  const ids = model.history.all('Machine').map(({ status }) => String(status.instance.id));
  expect(model.instances()).toEqual(ids.sort());
  expect(ids).toHaveLength(3);
  expect(ids).toEqual(expect.arrayContaining(made));
  for (const unit of ['web/0', 'web/1', 'web/2'])
    expect(model.hooks(unit)).toEqual(['install', 'config-changed', 'start']);
}, 240_000);

test('a leader that thaws after its Lease has gone does nothing more, and one that is shut down hands over', async () => {
  const { model, roles, lease } = await startReplicas();
  await model.apply(model.charm(), application('web'));
  await model.ready('Application', 'web');
  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(1));
  await model.quiet();
  const from = model.history.seen.length;
  const { leader: first, standby: second } = await roles();

  first.child.kill('SIGSTOP');
  // These wait in the frozen leader's watches, and would have it make an instance and send a goal.
  await model.apply(machine('box'));
  await proveServed(model, 80);
  await model.ready('Machine', 'box');
  const thawedAt = first.log.length;
  first.child.kill('SIGCONT');
  await eventually(() => expect(first.log.slice(thawedAt).join()).toContain('lost the Lease'));
  const since = first.log.slice(thawedAt).map((line) => JSON.parse(line));
  const acts = since
    .slice(
      0,
      since.findIndex(({ msg }) => msg === 'lost the Lease'),
    )
    .filter(({ method = 'GET', operation }) => method !== 'GET' || operation === 'ensure');
  expect(acts).toEqual([]);
  expect(model.instances()).toHaveLength(2);
  expect([...first.log, ...second.log].map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({
      msg: 'cloud call',
      operation: 'ensure',
      queue: 'instance',
      reconcile: expect.any(String),
    }),
  );

  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(2));
  await model.quiet();
  const settled = model.history.seen.length;
  const { leader, standby } = await roles();
  const { holderIdentity } = (await lease()).spec;
  await leader.stop('SIGTERM');
  expect(await leader.exited).toEqual([0, null]);
  expect((await lease()).spec.holderIdentity).not.toBe(holderIdentity);
  await eventually(async () => expect(await standby.metric('billet_agents_connected')).toBe(2));
  await model.quiet();
  expect(model.history.seen.slice(settled)).toEqual([]);
  expect(flickers(model, from).filter((state) => !['Pending', 'Allocating'].includes(state))).toEqual([]);
  expect(model.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'config-changed']);
}, 240_000);
