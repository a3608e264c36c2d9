import { expect, inject, test } from 'vitest';
import { CLAIMS } from '../../src/api/shards.js';
import { configMapKind } from '../../src/kube/objects.js';
import { adminToken, collect, endpointOf, request } from '../support/gateway.js';
import { flickers, newSystemNamespace, operatorFor, proveServed } from '../support/installations.js';
import { application, charmFrom, cloud } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { CLI } from '../support/operators.js';
import { freePort } from '../support/ports.js';
import { run } from '../support/run.js';
import { eventually } from '../support/wait.js';

test('two shards serve only their own namespaces, through overlapping selectors and a label that moves', async () => {
  const [one, two] = await Promise.all([startModel({ cloud: false }), startModel({ cloud: false })]);
  const label = (model: Model, value: string | null) =>
    model.patch('Namespace', model.namespace, { metadata: { labels: { [one.namespace]: value } } });
  const prepareShard = async (name: string) => {
    const [systemNamespace, port] = await Promise.all([newSystemNamespace(one, name), freePort()]);
    const settings = {
      systemNamespace,
      namespaces: undefined,
      namespaceSelector: `${one.namespace} in (${name}, both)`,
      listen: { host: '127.0.0.1', port },
      cacheFolder: one.path(`charms-${name}`),
    };
    return { systemNamespace, address: `127.0.0.1:${port}`, start: () => operatorFor([one, two], settings) };
  };
  const [shardA, shardB] = await Promise.all([prepareShard('a'), prepareShard('b')]);
  for (const model of [one, two]) {
    await model.stopOperator();
    await model.apply(cloud(), model.charm(), application('web'));
  }
  let a = await shardA.start();
  const b = await shardB.start();
  const holdings = (expected: number[]) =>
    eventually(async () => {
      const counts = [a, b].map((shard) => shard.metric('billet_machines{state="Running"}'));
      const links = [a, b].map((shard) => shard.metric('billet_agents_connected'));
      expect((await Promise.all([...counts, ...links])).map((count) => count ?? 0)).toEqual([...expected, ...expected]);
    });

  await label(one, 'a');
  await one.ready('Application', 'web');
  expect(two.get('Application', 'web').status.observedGeneration).toBe(-1);
  await label(two, 'b');
  await two.ready('Application', 'web');
  await holdings([1, 1]);
  const [endpoint, other] = await Promise.all([endpointOf(one), endpointOf(two)]);
  expect([endpoint.endpoint, other.endpoint]).toEqual([shardA.address, shardB.address]);
  const token = adminToken(one);
  expect((await request(other, `/v1/models/${one.namespace}/watch`, { token })).resume().statusCode).toBe(404);
  const stream = collect(await request(endpoint, `/v1/models/${one.namespace}/watch`, { token }));
  const [from, pids] = [one.history.seen.length, one.instances().map((id) => one.pidOf(id))];

  // Both select it, and the one that holds it keeps it.
  await label(one, 'both');
  await eventually(async () => expect(await b.metric('billet_namespaces_waiting')).toBe(1));
  await holdings([1, 1]);
  await eventually(async () =>
    expect((await one.kubectl(['get', 'events', '-n', shardB.systemNamespace])).stdout).toContain(
      `the shard in ${shardA.systemNamespace} holds the namespace ${one.namespace}`,
    ),
  );

  // It moves, and its agent follows to another address and another CA.
  await label(one, 'b');
  await holdings([0, 2]);
  await eventually(() => expect(stream.closed).toBe(true));
  expect(stream.lines.map(({ type }) => type)).not.toContain('remove');
  await proveServed(one, 80);
  expect(await endpointOf(one)).toEqual({ ...other, uuid: endpoint.uuid });

  // Nobody selects it, and then a shard does that has restarted meanwhile.
  await label(one, null);
  await holdings([0, 1]);
  await a.stop();
  await label(one, 'a');
  a = await shardA.start();
  await holdings([1, 1]);
  await proveServed(one, 81);

  expect(one.instances().map((id) => one.pidOf(id))).toEqual(pids);
  expect(one.hooks('web/0')).toEqual(['install', 'config-changed', 'start', 'config-changed', 'config-changed']);
  expect(flickers(one, from)).toEqual([]);
  expect(JSON.stringify((await one.client.get(configMapKind, CLAIMS)).data)).not.toContain(two.namespace);
}, 240_000);

test.each([
  [['--namespace-selector', 'a b c'], /^error: --namespace-selector: .*such as billet.dev\/shard=a\n$/],
  [['--namespace-selector', 'a=b', '--watch-namespaces', 'c'], /cannot be used with/],
  [['--peer-address', ':17070'], /other replicas cannot dial/],
  [['--lease-duration', '2h'], /from 1s to 1m/],
])('the operator refuses %j', async (flags, message) => {
  const { kubeconfig } = inject('cluster');
  const args = [CLI, 'operator', '--kubeconfig', kubeconfig, '--listen', '127.0.0.1:0', ...flags];
  expect(await run(process.execPath, args)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});

test("a shard's cap on uploads is for all its models together", async () => {
  const [one, two] = await Promise.all([startModel({ cloud: false }), startModel({ cloud: false })]);
  for (const model of [one, two]) {
    await model.stopOperator();
    await model.patch('Namespace', model.namespace, { metadata: { labels: { [one.namespace]: 'a' } } });
  }
  const systemNamespace = await newSystemNamespace(one);
  await operatorFor([one, two], { systemNamespace, namespaces: undefined, namespaceSelector: one.namespace });
  const announce = (model: Model, name: string, mebibytes: number) => {
    const metadata = { name, annotations: { 'billet.dev/discard': 'uploading' } };
    return model.apply({ ...charmFrom({ upload: { sha256: '0'.repeat(64), size: mebibytes * 2 ** 20 } }), metadata });
  };
  for (const model of [one, two]) {
    await announce(model, 'big', 256);
    await model.unready('Charm', 'big', 'CharmLoading');
  }
  await announce(two, 'more', 1);
  await two.unready('Charm', 'more', 'QuotaExceeded', '512 MiB');
});
