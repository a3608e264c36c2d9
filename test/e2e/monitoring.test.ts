import { expect, onTestFinished, test, vi } from 'vitest';
import { Connection } from '../../src/kube/connection.js';
import { operatorFor } from '../support/installations.js';
import { application, cloud, machine, placedOn, secret } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

test('metrics describe the fleet, and only records and named Secrets are cached', async () => {
  const model = await startModel({ cloud: false });
  await model.stopOperator();
  const sent = vi.spyOn(Connection.prototype, 'send');
  onTestFinished(() => sent.mockRestore());
  const { metric } = await operatorFor([model], {});
  await model.apply(
    secret('login', { token: 'a' }),
    secret('unrelated', { token: 'b' }),
    cloud({ credentialsRef: { name: 'login' } }),
    model.charm({ install: model.gate('installed') }),
    machine('box'),
    machine('impossible', { constraints: { spaces: ['nope'] } }),
    application('web', placedOn('box', 2)),
  );
  const shows = (expected: Record<string, number>) =>
    eventually(async () => {
      for (const [series, value] of Object.entries(expected)) expect(await metric(series), series).toBe(value);
    });
  await shows({
    billet_leader: 1,
    billet_agents_connected: 1,
    'billet_machines{state="Running"}': 1,
    'billet_machines{state="Gone"}': 0,
    'billet_machine_agents{state="Error"}': 1,
    'billet_units{state="Executing"}': 1,
    'billet_units{state="Waiting"}': 1,
    'billet_objects{kind="Machine",state="Stalled"}': 1,
    'billet_faults{kind="Machine",reason="CannotProvision"}': 1,
    'billet_queue_depth{queue="machine"}': 0,
  });
  expect(await metric('billet_lock_held_seconds')).toBeGreaterThan(0);
  model.open('installed');
  await shows({ 'billet_unit_workloads{state="Active"}': 2, billet_lock_held_seconds: 0 });

  const lists = sent.mock.calls.flatMap(([{ path }]) =>
    path.includes('/secrets?') ? new URL(path, 'http://api') : [],
  );
  const selectors = lists.map(
    ({ searchParams }) => searchParams.get('labelSelector') ?? searchParams.get('fieldSelector'),
  );
  expect(new Set(selectors)).toEqual(
    new Set(['billet.dev/record', 'metadata.name=login', 'metadata.name=billet-gateway-ca']),
  );
});
