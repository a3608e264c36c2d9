import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CLAIMS, holderOf } from '../../src/api/shards.js';
import { configMapKind } from '../../src/kube/objects.js';
import { whenAborted } from '../../src/kube/scope.js';
import { whileCrdsFit } from '../../src/operator/crd-check.js';
import { packagePath } from '../../src/operator/package-files.js';
import { startCluster } from '../support/cluster.js';
import { newSystemNamespace, operatorFor, page, valueIn } from '../support/installations.js';
import { cloud } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { operatorProcess } from '../support/operators.js';
import { freePort } from '../support/ports.js';
import { eventually } from '../support/wait.js';

// These change what every operator of a cluster sees.
let own: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => void (own = await startCluster()));
afterAll(() => own.stop());

test('an operator stands aside, and says so, while the CRDs are older than it is', async () => {
  const model = await startModel({ cluster: own.cluster, cloud: false });
  await model.stopOperator();
  const { cluster, namespace, port, folder, operatorLog: log, client, clock, metrics } = model;
  const [stop, terms] = [new AbortController(), [] as AbortSignal[]];
  onTestFinished(() => stop.abort());
  const check = { client, clock, metrics, log: pino({ enabled: false }), notify: () => {} };
  void whileCrdsFit(check, stop.signal, (fit) => (terms.push(fit), whenAborted(fit)));
  await eventually(() => expect(terms).toHaveLength(1));

  const path = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/lastFailure';
  const downgrade = ['patch', 'crd/machines.billet.dev', '--type=json', '-p', JSON.stringify([{ op: 'remove', path }])];
  expect(await model.kubectl(downgrade)).toMatchObject({ code: 0 });
  await model.skipUntil(() => expect(terms[0]!.aborted, 'one that was running stops').toBe(true), 60_000);
  stop.abort();

  await model.apply(cloud());
  const health = await freePort();
  const operator = operatorProcess(
    { kubeconfig: cluster.operatorKubeconfig, namespaces: [namespace], port, folder, log },
    [...['--local-dir', folder, '--health-listen', `127.0.0.1:${health}`, '--metrics-listen', `127.0.0.1:${health}`]],
  );
  onTestFinished(() => operator.stop('SIGTERM'));
  const cause = 'machines.billet.dev lacks the field status.lastFailure';
  await eventually(async () =>
    expect((await model.kubectl(['get', 'events', '-n', 'billet-system'])).stdout).toContain(cause),
  );
  expect(await page(health, '/readyz')).toEqual({ code: 503, text: expect.stringContaining(cause) });
  expect(valueIn((await page(health, '/metrics')).text, 'billet_crds_outdated')).toBe(1);
  expect(log.join()).toContain(cause);
  expect((await model.kubectl(['get', 'leases', '-n', 'billet-system'])).stdout).toBe('');
  expect(model.get('Cloud', 'default').status.observedGeneration).toBe(-1);

  await model.kubectl([
    'apply',
    '--server-side',
    '--force-conflicts',
    '-f',
    packagePath('crds/machines.billet.dev.yaml'),
  ]);
  await model.ready('Cloud', 'default');
  expect((await page(health, '/readyz')).code).toBe(200);
}, 240_000);

test.each([
  ['every namespace', undefined],
  ['a selector', 'narrowed'],
])('an operator that goes from %s to a list of namespaces no longer holds up a shard', async (_, selector) => {
  const model = await startModel({ cluster: own.cluster, cloud: false });
  await model.stopOperator();
  await model.patch('Namespace', model.namespace, { metadata: { labels: { narrowed: model.namespace } } });
  const [first, second] = await Promise.all([newSystemNamespace(model, 'a'), newSystemNamespace(model, 'b')]);
  const common = { namespaces: undefined, leaderElect: true, leaseMs: 60_000, listen: { host: '127.0.0.1', port: 0 } };
  const namespaceSelector = `narrowed=${model.namespace}`;
  const holder = async () => holderOf((await model.client.get(configMapKind, CLAIMS)).data, model.namespace);
  onTestFinished(async () => void (await model.kubectl(['delete', 'configmap', CLAIMS.name, '-n', CLAIMS.namespace])));

  const wide = await operatorFor([model], {
    ...common,
    systemNamespace: first,
    namespaceSelector: selector && namespaceSelector,
  });
  await eventually(async () => expect(await holder()).toBe(first));
  await wide.stop();
  await (
    await operatorFor([model], { ...common, systemNamespace: first, namespaces: ['default'] })
  ).serving;
  await operatorFor([model], { ...common, systemNamespace: second, namespaceSelector });
  await eventually(async () => expect(await holder()).toBe(second));
});

test('an operator with no selector never serves beside a shard, or another like it', async () => {
  const model = await startModel({ cluster: own.cluster, cloud: false });
  await model.stopOperator();
  await model.patch('Namespace', model.namespace, { metadata: { labels: { shard: 'b' } } });
  const [first, second] = await Promise.all([newSystemNamespace(model, 'a'), newSystemNamespace(model, 'b')]);
  const start = (systemNamespace: string, namespaceSelector?: string) =>
    operatorFor([model], {
      systemNamespace,
      namespaceSelector,
      namespaces: undefined,
      leaderElect: true,
      leaseMs: 60_000,
      listen: { host: '127.0.0.1', port: 0 },
    });
  const says = (words: string) => eventually(() => expect(model.operatorLog.join()).toContain(words));

  const whole = await start(first);
  await whole.serving;
  const twin = await start(second);
  await says(`the operator in ${first} already serves every namespace`);
  expect(await twin.metric('billet_machines{state="Running"}')).toBeUndefined();
  await twin.stop();
  await start(second, 'shard=b');
  await says(`the operator in ${first} serves every namespace`);
  expect(model.operatorLog.join()).not.toContain('took a namespace');

  await whole.stop();
  const narrowed = await start(first, 'shard=a');
  await says('took a namespace');

  await narrowed.stop();
  const widened = await start(first);
  await says(`the shard in ${second} holds namespaces`);
  expect(await widened.metric('billet_machines{state="Running"}')).toBeUndefined();
}, 240_000);
