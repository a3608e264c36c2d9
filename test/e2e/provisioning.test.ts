import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { GatewayClient } from '../../src/agent/gateway-client.js';
import { conditionOf } from '../../src/api/resource.js';
import { ProviderError } from '../../src/providers/error.js';
import { application, cloud, machine, placedOn, secret } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

const agentStates = (model: Model, name: string) =>
  model.history.versions('Machine', name).map(({ status }) => status.agent?.state);
const isStalled = (model: Model, kind: string, name: string) => () =>
  expect(conditionOf(model.get(kind, name), 'Stalled')?.status).toBe('True');

test('a space that does not exist fails at once with no instance, and removing the constraint heals it', async () => {
  const model = await startModel({ cloud: { spaces: [{ name: 'db' }] } });
  await model.apply(
    model.charm(),
    machine('box', { constraints: { spaces: ['db', 'nope'] } }),
    application('web', placedOn('box')),
  );
  const message = 'space "nope" not found';
  const box = await model.until('Machine', 'box', 'Stalled', { reason: 'CannotProvision', message });
  expect(box.status).toMatchObject({ instance: { state: 'ProvisioningError', message }, agent: { state: 'Error' } });
  await model.until('Application', 'web', 'Stalled', { message: `web/0: Machine box: ${message}` });
  expect(model.instances()).toEqual([]);

  await model.apply(machine('box'));
  await model.ready('Application', 'web');
  expect((await model.ready('Machine', 'box')).status.lastFailure).toMatchObject({
    reason: 'CannotProvision',
    message,
  });
  expect(agentStates(model, 'box')).not.toContain('Down');
});

test("a corrected Application heals its made Machine, and is never Stalled for the old spec's fault", async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web', { constraints: { cores: 9999, arch: 's390x' } }));
  await model.until('Application', 'web', 'Stalled', { reason: 'CannotProvision', message: 'cannot be met' });
  await model.apply(application('web', { constraints: { cores: 1 } }));
  await model.ready('Application', 'web');
  expect(model.machineOf('web-0').spec.constraints).toEqual({ cores: 1 });
  const corrected = model.history.versions('Application').filter(({ status }) => status.observedGeneration === 2);
  expect(corrected.map((each) => conditionOf(each, 'Stalled')!.status)).not.toContain('True');

  const instances = model.instances();
  await model.apply(application('web', { constraints: { cores: 9999 }, placement: [{ machine: 'elsewhere' }] }));
  await model.ready('Application', 'web');
  expect([model.names('Unit'), model.instances()]).toEqual([['web-0'], instances]);
});

test('of twelve machines one fails late: its cause shows at every level, and a retry brings it up', async () => {
  const model = await startModel({ memory: {} });
  const cause = 'AllocationFailed: no host has room for this size';
  model.memory.faults.failLate = ({ machine }) =>
    machine.startsWith('web-7-') ? { state: 'failed', message: cause } : undefined;
  await model.apply(model.charm(), application('web', { replicas: 12 }));
  await model.unready('Application', 'web', 'InstanceFailed', new RegExp(`web/7: Machine web-7-\\w+: ${cause}`));
  await eventually(() => expect(model.get('Application', 'web').status.readyReplicas).toBe(11));
  await model.skipUntil(isStalled(model, 'Application', 'web'), 200);
  const { name } = model.machineOf('web-7').metadata;
  expect((await model.until('Machine', name, 'Stalled')).status).toMatchObject({
    instance: { state: 'ProvisioningError', message: cause },
    agent: { state: 'Error' },
  });
  expect(model.get('Unit', 'web-7').status).toMatchObject({
    agent: { state: 'Allocating', message: expect.stringContaining(cause) },
  });
  expect(model.memory.made).toBe(11 + 3);
  const states = model.history.versions('Machine', name).map(({ status }) => status.instance?.state);
  expect(new Set(states.slice(states.indexOf('ProvisioningError'))), 'the cause stayed during the retries').toEqual(
    new Set(['ProvisioningError']),
  );

  model.memory.faults = {};
  await model.annotate('Machine', name, 'retry', '1');
  await model.ready('Application', 'web');
  expect((await model.ready('Machine', name)).status).toMatchObject({
    handledRetry: '1',
    lastFailure: { message: cause },
  });
  expect(model.memory.instances.size).toBe(12);
  expect(agentStates(model, name)).not.toContain('Down');
  await eventually(async () =>
    expect(await model.events()).toContainEqual(
      expect.objectContaining({ reason: 'InstanceFailed', message: cause, count: 3 }),
    ),
  );
});

test('under a quota that never lifts, calls thin out and writes stop, whatever request ids the cloud quotes (S1)', async () => {
  const model = await startModel({ memory: { agents: false } });
  model.memory.faults.refuse = (operation) =>
    operation === 'ensure'
      ? new ProviderError('quota', `VcpuLimitExceeded: over the limit (RequestID: ${randomUUID()})`)
      : undefined;
  await model.apply(model.charm(), application('web', { replicas: 50 }));
  for (let unit = 0; unit < 50; unit++)
    await model.unready('Unit', `web-${unit}`, 'QuotaExceeded', 'VcpuLimitExceeded: over the limit');
  await model.unready('Application', 'web', 'QuotaExceeded');
  await model.quiet(300);

  const statuses = model.history.seen.length;
  const callsIn = async (seconds: number) => {
    const before = model.memory.calls.ensure;
    for (let second = 0; second < seconds; second += 5) await sleep(25, model.clock.skip(5000));
    return model.memory.calls.ensure - before;
  };
  const [early, late] = [await callsIn(300), await callsIn(300)];
  expect(early).toBeGreaterThan(2 * 50);
  expect(late).toBeLessThanOrEqual(2 * 50);
  expect(model.history.seen.length).toBe(statuses);
  expect(
    (await model.events()).filter(({ involvedObject }) => involvedObject.kind === 'Machine').length,
  ).toBeLessThanOrEqual(50);
  expect(await model.metrics.provisioningAttempts.get()).toMatchObject({
    values: [{ labels: { result: 'QuotaExceeded' }, value: model.memory.calls.ensure }],
  });
});

test('an instance that vanishes before its agent joins gets three tries, then Stalled, then a retry (S2)', async () => {
  const model = await startModel();
  await model.apply(
    cloud({ bootScript: model.gate('boot') }),
    model.charm(),
    machine('box'),
    application('web', placedOn('box')),
  );
  const lost: string[] = [];
  while (lost.length < 3) {
    const id = await model.skipUntil(() => {
      const { id } = model.get('Machine', 'box').status.instance;
      expect([undefined, ...lost]).not.toContain(id);
      return id;
    }, 100);
    lost.push(id);
    process.kill(-model.pidOf(id), 'SIGKILL');
    rmSync(model.path(`instances/${id}`), { recursive: true });
    await model.unready('Application', 'web', 'InstanceFailed', /before its agent joined/);
  }
  await model.until('Application', 'web', 'Stalled', { reason: 'InstanceFailed' });
  model.open('boot');
  await model.annotate('Machine', 'box', 'retry', 'now');
  await model.ready('Application', 'web');
  expect(agentStates(model, 'box')).not.toContain('Down');
});

test('a boot script that fails shows its stderr, and correcting the Cloud heals it', async () => {
  const model = await startModel({
    cloud: { bootScript: 'echo noise\r\necho "mirror unreachable" >&2\r\nexit 4\r\n' },
  });
  await model.apply(machine('box'));
  await model.skipUntil(isStalled(model, 'Machine', 'box'), 200);
  expect(model.get('Machine', 'box').status.instance.message).toBe(
    'the boot script failed with exit code 4: mirror unreachable',
  );
  await eventually(() => expect(model.instances()).toEqual([]));
  await model.apply(cloud({ bootScript: 'true' }));
  await model.ready('Machine', 'box');
});

test('a slow boot may join until its deadline, over a restart; a later one is replaced, and cannot join (S3)', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(cloud({ bootScript: model.gate('slow'), joinTimeoutSeconds: 3000 }), machine('slow'));
  await model.apply(
    cloud({ bootScript: model.gate('never'), joinTimeoutSeconds: 3000 }, 'other'),
    machine('late', { cloudRef: { name: 'other' } }),
  );
  await model.unready('Machine', 'slow', 'WaitingForAgent');
  const { id } = (await model.unready('Machine', 'late', 'WaitingForAgent')).status.instance;
  const boot = JSON.parse(model.read(`instances/${id}/juju/boot.json`));
  model.clock.skip(2_900_000);
  await model.restartOperator();
  model.open('slow');
  expect((await model.ready('Machine', 'slow')).status.lastFailure).toBeUndefined();

  model.clock.skip(101_000);
  await model.unready('Machine', 'late', 'JoinTimeout', 'did not join in time');
  await eventually(() => expect(model.instances()).not.toContain(id));
  const socket = new GatewayClient(boot, model.path('late.key')).openLink();
  expect(await new Promise((resolve) => socket.on('error', resolve))).toMatchObject({
    message: expect.stringContaining('401'),
  });
});

test('refused credentials show on the Cloud, mark nothing Gone, and heal when the Secret is edited (S4)', async () => {
  const model = await startModel({ memory: {}, cloud: { credentialsRef: { name: 'login' } } });
  model.memory.accounts = { 'first-key': 'main' };
  await model.unready('Cloud', 'default', 'CredentialsNotFound', 'Secret "login" not found');
  await model.apply(secret('login', { key: 'first-key' }), machine('one'));
  await model.ready('Machine', 'one');
  await model.until('Cloud', 'default', 'CredentialsValid');

  model.memory.accounts = { 'second-key': 'main', 'stranger-key': 'another' };
  await model.apply(machine('two'));
  await model.unready('Machine', 'two', 'CredentialsRefused', 'AuthFailure: the key "[redacted]" is not valid');
  await model.until('Cloud', 'default', 'CredentialsValid', { status: 'False', reason: 'CredentialsRefused' });
  // Long enough that only the edit, and not the backoff, can explain what follows.
  await model.skipUntil(
    async () => expect((await model.metrics.provisioningAttempts.get()).values.at(-1)!.value).toBeGreaterThan(9),
    8000,
  );
  await model.apply(secret('login', { key: 'second-key' }));
  await model.ready('Machine', 'two');
  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(2));

  await model.apply(secret('login', { key: 'stranger-key' }));
  await eventually(() => expect(model.get('Cloud', 'default').status.instances).toBe(0));
  await model.memory.setPower(model.get('Machine', 'one').status.instance.id, false);
  await model.skipUntil(() =>
    expect(model.get('Machine', 'one').status.instance).toMatchObject({
      state: 'Unknown',
      message: expect.stringContaining('in the account "main"'),
    }),
  );
  expect(model.history.versions('Machine').map(({ status }) => status.instance?.state)).not.toContain('Gone');
});

test('neither credentials nor the join token reach status, Events or logs, and the rest of the message does (S5)', async () => {
  const marker = 'MARKER/s3cr3t+value';
  const model = await startModel({ memory: { agents: false }, cloud: { credentialsRef: { name: 'login' } } });
  let token = '';
  model.memory.faults.refuse = (_, launch) => {
    if (!launch) return undefined;
    token = JSON.parse(launch.agentConfig).joinToken;
    const encoded = Buffer.from(`#cloud-config ${launch.agentConfig}`).toString('base64');
    return new ProviderError(
      'quota',
      `bad request key=${marker} url=?k=${encodeURIComponent(marker)} token=${token} userData=${encoded} try later`,
    );
  };
  await model.apply(secret('login', { key: marker }), model.charm(), application('web'));
  await model.unready(
    'Application',
    'web',
    'QuotaExceeded',
    /bad request key=\[redacted\] .* userData=\[redacted\] try later$/,
  );

  const local = await startModel({ cloud: { bootScript: 'env >&2; cat juju/boot.json >&2; exit 1' } });
  await local.apply(machine('box'));
  await local.unready('Machine', 'box', 'InstanceFailed', 'LANG=C.UTF-8');
  for (const each of [model, local]) {
    await eventually(async () => expect((await each.events()).map(({ type }) => type)).toContain('Warning'));
    const published = JSON.stringify([each.history.seen, await each.events(), each.operatorLog]);
    expect(published).not.toMatch(new RegExp(`MARKER|${token}|billet-join-`));
  }
});

test('other zones are tried when one has no capacity, whether it says so at once or late', async () => {
  const zones = ['a', 'b', 'c', 'd', 'e'];
  const model = await startModel({ memory: { zones } });
  model.memory.faults = {
    refuse: (_, launch) =>
      launch?.machine === 'early' && launch.candidate.zone !== 'c'
        ? new ProviderError('capacity', 'no room')
        : undefined,
    failLate: ({ machine, candidate }) =>
      machine === 'late' && candidate.zone !== 'c' ? { state: 'no-capacity', message: 'No valid host' } : undefined,
  };
  await model.apply(machine('early'));
  expect((await model.ready('Machine', 'early')).status).toMatchObject({ instance: { zone: 'c' } });
  // The zone that has a Machine already is tried last.
  await model.apply(machine('late'));
  await model.skipUntil(() =>
    expect(model.get('Machine', 'late').status.instance).toMatchObject({ state: 'Running', zone: 'c' }),
  );
  expect([model.memory.made, model.memory.instances.size]).toEqual([1 + 5, 2]);
});

test('a lost reply, lagging lists and a restart make no second instance, and leak none', async () => {
  const model = await startModel({ memory: { zones: ['a', 'b'], lagMs: 600_000, agents: false } });
  model.memory.faults = {
    refuse: (_, launch) => (launch?.candidate.zone === 'a' ? new ProviderError('capacity', 'no room in a') : undefined),
    beforeReply: (operation) => (operation === 'ensure' ? Promise.reject(new Error('socket hang up')) : undefined),
  };
  await model.apply(machine('kept'), machine('dropped'));
  for (const name of ['kept', 'dropped']) await model.unready('Machine', name, 'CloudUnavailable', 'socket hang up');
  await model.stopOperator();
  model.memory.faults = {};
  await model.delete('Machine', 'dropped');
  await model.startOperator();
  await model.unready('Machine', 'dropped', 'Deleting');
  await model.quiet(300);
  expect(model.memory.instances.size).toBe(2);

  model.clock.skip(600_000);
  await model.gone('Machine', 'dropped');
  const kept = await model.unready('Machine', 'kept', 'WaitingForAgent');
  expect([model.memory.made, [...model.memory.instances.keys()]]).toEqual([2, [kept.status.instance.id]]);
});

test("a throttling cloud's Retry-After is honoured", async () => {
  const model = await startModel({ memory: {} });
  await model.ready('Cloud', 'default');
  model.memory.faults.refuse = () => new ProviderError('throttled', 'RequestLimitExceeded', { retryAfterMs: 200_000 });
  await model.apply(machine('box'));
  await model.unready('Machine', 'box', 'Throttled', 'RequestLimitExceeded');
  model.memory.faults = {};
  const calls = { ...model.memory.calls };
  model.clock.skip(100_000);
  await model.apply(machine('second'));
  await model.unready('Machine', 'second', 'Throttled');
  expect(model.memory.calls).toEqual(calls);
  model.clock.skip(101_000);
  await model.ready('Machine', 'box');
});

test('a Machine refused by maxInstances starts when another goes', async () => {
  const model = await startModel({ cloud: { local: { maxInstances: 1 } } });
  await model.apply(machine('first'));
  await model.ready('Machine', 'first');
  await model.apply(machine('second'));
  await model.until('Machine', 'second', 'Reconciling', { reason: 'QuotaExceeded', message: 'maxInstances of 1' });
  await model.delete('Machine', 'first');
  await model.ready('Machine', 'second');
});

test('a twin with a live key is destroyed, and an instance that no Machine claims is only reported', async () => {
  const model = await startModel({ memory: {} });
  await model.apply(machine('box'));
  const { id } = (await model.ready('Machine', 'box')).status.instance;
  const original = model.memory.instances.get(id)!;
  model.memory.instances.set('twin', { ...original, id: 'twin', addresses: ['127.9.9.9'] });
  model.memory.instances.set('stray', { ...original, id: 'stray', key: 'unknown' });
  await model.skipUntil(() => expect(model.get('Cloud', 'default').status.unclaimedInstances).toBeDefined(), 2000);
  await model.until('Cloud', 'default', 'Ready', { message: 'no Machine claims the instance stray' });
  await eventually(() =>
    expect(model.get('Cloud', 'default').status).toMatchObject({ instances: 2, unclaimedInstances: ['stray'] }),
  );
  expect([...model.memory.instances.keys()]).toEqual([id, 'stray']);
});
