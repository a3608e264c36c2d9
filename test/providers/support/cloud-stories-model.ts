import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { NO_EFFECT } from '../../../src/api/expose.js';
import { conditionOf } from '../../../src/api/resource.js';
import { type ModelEvent, watchModel } from '../../../src/index.js';
import { application, machine, secret } from '../../support/manifests.js';
import type { Model } from '../../support/model.js';
import { isDelta } from '../../support/streams.js';
import { eventually } from '../../support/wait.js';
import { type CloudUnderTest, startOnFake } from './cloud-stories-rig.js';

/** Only bounds a hang: a dozen agents may be booting on a busy host. */
const HANG_MS = 240_000;
const everywhere = () => true;

/** The stories that run through a real API server and operator. */
export function modelStories(subject: CloudUnderTest) {
  test('an agent starts from the user data, its unit gets Ready, and then nothing is left', async () => {
    const scene = await startOnFake(subject, everywhere);
    const { model, cloud } = scene;
    await model.apply(application('web'));
    await reach(scene, 'Application', 'web', 'Ready');
    const [instance] = await cloud.instances();
    await skipUntil(scene, () =>
      expect(model.machineOf('web-0').status.instance).toMatchObject({
        state: 'Running',
        id: instance!.id,
        zone: instance!.zone,
        hardware: { cores: expect.any(Number) },
        addresses: expect.arrayContaining([expect.any(String)]),
      }),
    );
    await model.delete('Application', 'web');
    await expectNothingLeft(scene);
  });

  test("of twelve machines one fails late: the cloud's words show at every level, and a retry brings it up", async () => {
    const scene = await startOnFake(subject, everywhere);
    const { model, cloud } = scene;
    const stream = follow(model);
    const cause = expect.stringMatching(subject.words.lateFailure);
    cloud.faults.failLate = (name) => name.startsWith('web-7-');
    await model.apply(application('web', { replicas: 12 }));
    await eventually(() => expect(model.get('Application', 'web').status.readyReplicas).toBe(11), HANG_MS);
    await reach(scene, 'Application', 'web', 'Stalled', { message: cause });
    await reach(scene, 'Unit', 'web-7', 'Ready', { status: 'False', message: cause });
    const { metadata } = model.machineOf('web-7');
    await reach(scene, 'Machine', metadata.name, 'Stalled');
    const { status } = model.machineOf('web-7');
    expect(status).toMatchObject({
      instance: { state: 'ProvisioningError', message: cause },
      agent: { state: 'Error' },
    });
    await eventually(() => {
      const last = (kind: string, name: string) => stream.findLast((each) => each.kind === kind && each.name === name);
      expect(last('machine', metadata.name)?.entity).toMatchObject({ instance: { message: cause } });
      expect(JSON.stringify(last('unit', 'web-7'))).toEqual(cause);
      expect(JSON.stringify(last('application', 'web'))).toEqual(cause);
    });
    await skipUntil(scene, async () => expect(await cloud.instances()).toHaveLength(11));
    const zones = new Set((await cloud.instances()).map(({ zone }) => zone));
    expect([...zones], 'the zones in use').toEqual(expect.arrayContaining(subject.zones));

    cloud.faults = {};
    await model.annotate('Machine', metadata.name, 'retry', '1');
    await reach(scene, 'Application', 'web', 'Ready');
    expect((await model.ready('Machine', metadata.name)).status).toMatchObject({
      handledRetry: '1',
      lastFailure: { message: cause },
    });
    expect(await cloud.instances()).toHaveLength(12);
    await model.delete('Application', 'web');
    await expectNothingLeft(scene);
  });

  test('expose opens the ports that a unit has opened and closes them, or says that there is no firewall', async () => {
    const scene = await startOnFake(subject, everywhere);
    const { model, cloud } = scene;
    await model.apply(application('web'));
    await reach(scene, 'Application', 'web', 'Ready');
    const { id } = (await cloud.instances())[0]!;
    const expose = (value: object | null) => model.patch('Application', 'web', { spec: { expose: value } });
    if (!subject.hasFirewall) {
      await expose({});
      await model.until('Application', 'web', 'Ready', { message: NO_EFFECT });
      return;
    }
    expect(await cloud.ingress!(id)).toEqual([]);
    for (const cidr of ['192.0.2.0/24', '198.51.100.0/24', undefined]) {
      await expose(cidr ? { cidrs: [cidr] } : null);
      await model.ready('Application', 'web');
      const rules = cidr ? [{ protocol: 'tcp', ports: { from: 8080, to: 8080 }, cidr }] : [];
      await eventually(async () => expect(await cloud.ingress!(id)).toEqual(rules));
    }
    await expose({});
    await eventually(async () => expect(await cloud.ingress!(id)).not.toEqual([]));
    await model.delete('Application', 'web');
    await expectNothingLeft(scene);
  });

  test('all that was made for a failed instance is deleted while its Machine is still Stalled', async () => {
    const scene = await startOnFake(subject);
    const { model, cloud } = scene;
    await model.apply(machine('good'));
    await running(scene, 'good');
    const before = await cloud.resources();
    cloud.faults.failLate = everywhere;
    await model.apply(machine('bad'));
    await reach(scene, 'Machine', 'bad', 'Stalled');
    await skipUntil(scene, async () => expect(await cloud.resources()).toEqual(before));
  });

  test('the reply to a create is lost and the operator is killed: one instance remains', async () => {
    const scene = await startOnFake(subject, undefined, { ownProcess: true });
    const { model, cloud } = scene;
    cloud.faults = { loseReply: 'hold', lagMs: 10_000 };
    await model.apply(machine('box'));
    await eventually(async () => expect(await cloud.instances()).toHaveLength(1));
    await model.stopOperator();
    const made = await cloud.instances();

    delete cloud.faults.loseReply;
    model.options.ownProcess = false;
    await model.startOperator();
    expect((await running(scene, 'box')).id).toBe(made[0]!.id);
    expect(await cloud.instances()).toEqual(made);
    await model.delete('Machine', 'box');
    await expectNothingLeft(scene);
  });

  test('the reply to a create is lost and the operator asks again: one instance remains', async () => {
    const scene = await startOnFake(subject);
    const { model, cloud } = scene;
    cloud.faults = { loseReply: 'drop', lagMs: 10_000 };
    await model.apply(machine('box'));
    await eventually(() => expect(model.get('Machine', 'box').status.lastFailure?.reason).toBe('CloudUnavailable'));
    delete cloud.faults.loseReply;
    const { id } = await running(scene, 'box');
    await skipUntil(scene, async () => expect(await cloud.instances()).toMatchObject([{ id }]));
  });

  test('partial lists, failed lists and revoked credentials destroy nothing, and a new Secret heals (S4)', async () => {
    const scene = await startOnFake(subject, (name) => name === 'joined');
    const { model, cloud } = scene;
    for (const name of ['oldest', 'booting', 'joined']) {
      await model.apply(machine(name));
      await running(scene, name);
    }
    // The core would not believe a "gone" of an instance whose agent is connected, or that is very new.
    await cloud.halt((await model.ready('Machine', 'joined')).status.instance.id);
    await reach(scene, 'Machine', 'joined', 'AgentConnected', { status: 'False' });
    model.clock.skip(600_000);
    const before = await cloud.resources();

    for (const lists of ['partial', 'failed'] as const) {
      cloud.faults = { lists };
      await passPolls(scene, 4);
    }
    cloud.faults = {};
    cloud.revoke();
    await passPolls(scene, 4);
    await model.apply(machine('new'));
    const refused = {
      status: 'False',
      reason: 'CredentialsRefused',
      message: expect.stringMatching(subject.words.revoked),
    };
    await reach(scene, 'Cloud', 'default', 'CredentialsValid', refused);
    await reach(scene, 'Machine', 'new', 'Ready', refused);
    expect(await cloud.resources()).toEqual(before);

    await model.apply(secret('login', cloud.credentials()));
    await reach(scene, 'Cloud', 'default', 'CredentialsValid');
    for (const name of ['new', 'oldest', 'booting', 'joined']) await running(scene, name);
    expect(cloud.calls('destroy')).toBe(0);
    expect(model.history.versions('Machine').map(({ status }) => status.instance?.state)).not.toContain('Gone');

    await cloud.terminate({ id: model.get('Machine', 'joined').status.instance.id, key: '' });
    await skipUntil(scene, () => expect(model.get('Machine', 'joined').status.instance.state).toBe('Gone'));
  });

  test('a zone with no capacity is passed over, and nothing of the try is left', async () => {
    const scene = await startOnFake(subject, everywhere);
    const { model, cloud } = scene;
    for (const [fullZone, other] of [subject.zones, subject.zones.toReversed()]) {
      cloud.faults.fullZone = fullZone;
      await model.apply(machine('box', { constraints: { zones: subject.zones } }));
      await reach(scene, 'Machine', 'box', 'Ready');
      expect(await cloud.instances()).toMatchObject([{ zone: other }]);
      await model.delete('Machine', 'box');
      await skipUntil(scene, () => expect(model.names('Machine')).toEqual([]));
    }
    await expectNothingLeft(scene);
  });

  if (subject.quota)
    test('under a quota that never lifts, calls thin out and writes stop (S1)', async () => {
      const scene = await startOnFake(subject);
      const { model, cloud } = scene;
      cloud.faults.refuseCreate = 'quota';
      await model.apply(application('web', { replicas: 3 }));
      for (const name of ['web-0', 'web-1', 'web-2']) await model.unready('Unit', name, 'QuotaExceeded', subject.quota);
      await model.unready('Application', 'web', 'QuotaExceeded', subject.quota);
      await model.quiet(300);
      const statuses = () => ['Machine', 'Unit', 'Application'].map((kind) => model.history.versions(kind).length);
      const written = statuses();
      await skipUntil(scene, () => expect(cloud.calls('create')).toBeGreaterThanOrEqual(3 * 12), 60_000);

      const before = cloud.calls('create');
      for (let second = 0; second < 300; second += 15) await sleep(20, model.clock.skip(15_000));
      expect(cloud.calls('create') - before, 'the creates of five minutes').toBeLessThanOrEqual(3 * 4);
      expect(statuses()).toEqual(written);
      await model.delete('Application', 'web');
      await expectNothingLeft(scene);
    });

  test('no secret that the cloud quotes reaches status, Events or logs, and the rest does (S5)', async () => {
    const scene = await startOnFake(subject);
    const { model, cloud } = scene;
    cloud.faults.refuseCreate = 'quote';
    await model.apply(application('web'));
    await model.unready('Application', 'web', 'CannotProvision', /you sent \[redacted\] and .*so think again/);
    await eventually(async () => expect((await model.events()).map(({ type }) => type)).toContain('Warning'));
    const published = JSON.stringify([model.history.seen, await model.events(), model.operatorLog]);
    for (const each of cloud.quoted) expect(published).not.toContain(each.slice(0, 24));
    expect(published).not.toContain('billet-join-');
  });
}

type Scene = Awaited<ReturnType<typeof startOnFake>>;

/** No time is skipped while an agent boots: it takes real time, and would be counted as down. */
function skipUntil<T>({ model, cloud }: Scene, check: () => T | Promise<T>, stepMs = 500) {
  const isBooting = (name: string) =>
    model.names('Machine').includes(name) && !model.get('Machine', name).status.agent?.version;
  return eventually(() => {
    if (![...cloud.booted.values()].some(isBooting)) model.clock.skip(stepMs);
    return check();
  }, HANG_MS);
}

function reach(scene: Scene, kind: string, name: string, type: string, expected: object = {}) {
  const { model } = scene;
  return skipUntil(scene, () =>
    expect(conditionOf(model.get(kind, name), type)).toMatchObject({ status: 'True', ...expected }),
  );
}

function running(scene: Scene, name: string) {
  const { model } = scene;
  return skipUntil(scene, () => {
    const { instance } = model.get('Machine', name).status;
    expect(instance?.state, `${name}: ${instance?.message}`).toBe('Running');
    return instance;
  });
}

async function expectNothingLeft(scene: Scene) {
  const { model, cloud } = scene;
  await skipUntil(scene, () => expect(model.names('Machine')).toEqual([]), 2000);
  expect(await cloud.instances()).toEqual([]);
  await model.delete('Cloud', 'default');
  await skipUntil(scene, () => expect(model.names('Cloud')).toEqual([]), 2000);
  expect(await cloud.resources()).toEqual([]);
}

async function passPolls(scene: Scene, count: number) {
  const { model } = scene;
  const polls = async () => {
    const { values } = await model.metrics.cloudCalls.get();
    // With credentials refused, a poll may get no further than asking for the account.
    const counted = values.filter(({ labels }) => labels.operation === 'observe' || labels.result === 'auth');
    return counted.reduce((sum, { value }) => sum + value, 0);
  };
  const before = await polls();
  await skipUntil(scene, async () => expect(await polls()).toBeGreaterThanOrEqual(before + count), 5000);
}

/** The deltas of the model's watch stream, as they come. */
function follow({ cluster, namespace }: Model) {
  const deltas: Extract<ModelEvent, { entity: unknown }>[] = [];
  const stop = new AbortController();
  const options = { kubeconfig: cluster.kubeconfig, namespace, systemNamespace: namespace, signal: stop.signal };
  const ended = (async () => {
    for await (const event of watchModel(options)) if (isDelta(event)) deltas.push(event);
  })();
  onTestFinished(() => (stop.abort(), ended));
  return deltas;
}
