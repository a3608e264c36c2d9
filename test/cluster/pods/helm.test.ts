import { expect, test } from 'vitest';
import { kinds } from '../../../src/api/kinds.js';
import { conditionOf } from '../../../src/api/resource.js';
import { cloudManifests } from '../../providers/support/cloud-stories-rig.js';
import { FakeAzure } from '../../providers/support/fake-azure.js';
import { flickers } from '../../support/installations.js';
import { application, cloud, machine, placedOn, relation, task } from '../../support/manifests.js';
import type { Model } from '../../support/model.js';
import { argoHealth } from '../support/argocd.js';
import { alertQueries, panelQueries, seriesNamedIn } from '../support/monitoring.js';
import {
  get,
  HOST,
  kubectl,
  nodeAddress,
  patiently,
  Release,
  removeWhatIsKept,
  startNamespace,
  TIMEOUT,
  tryKubectl,
} from '../support/pods.js';

const UNITS = ['web/0', 'web/1', 'web/2'];
const VALUES = { allowNetworks: [`${HOST}/32`], charmhubUrl: 'off' };

test('a model lives through a killed leader, an upgrade, and an uninstall (S13)', async () => {
  const release = new Release();
  await release.apply(VALUES);
  await release.giveAddress(await nodeAddress());
  await release.rolledOut();

  // Two machines outside the cluster boot from the user data that the pods send to the cloud.
  const model = await startNamespace();
  const azure = await new FakeAzure({ boots: () => true }).start(HOST);
  await model.apply(
    ...cloudManifests(azure.spec(), azure.credentials()),
    model.charm({ install: model.gate('installed') }),
    machine('box'),
    application('web', { ...placedOn('box', 2), replicas: 3, updateStatusSeconds: 3600 }),
  );
  await patiently(async () => expect(model.hooks().filter((line) => line.endsWith(' install'))).toHaveLength(2));

  await release.killLeader();
  model.open('installed');
  await kubectl(`-n ${model.namespace} wait bapp/web --for=condition=Ready ${TIMEOUT}`);
  for (const unit of UNITS) expect(model.hooks(unit)).toEqual(['install', 'config-changed', 'start']);
  const instances = azure.instances();
  expect([instances.length, azure.calls('create')]).toEqual([2, 2]);
  await release.rolledOut();
  await release.untilConnected(2);
  await model.quiet();

  const [settled, pods] = [model.history.seen.length, await release.pods()];
  const unsettled = () => [
    ...flickers(model, settled),
    ...model.history.seen.slice(settled).filter(({ object }) => conditionOf(object, 'Ready')?.status !== 'True'),
  ];
  await release.apply({ ...VALUES, logLevel: 'debug' });
  await release.rolledOut();
  await release.untilConnected(2);
  expect((await release.pods()).filter((pod) => pods.includes(pod))).toEqual([]);
  await model.quiet();
  expect(unsettled()).toEqual([]);

  const keys = await get('-n billet-system secret/billet-gateway-ca');
  await release.uninstall();
  await release.apply(VALUES);
  await release.rolledOut();
  await release.untilConnected(2);
  expect(await get('-n billet-system secret/billet-gateway-ca')).toEqual(keys);
  await model.quiet();
  expect(unsettled()).toEqual([]);
  expect(azure.instances()).toEqual(instances);
  for (const unit of UNITS) expect(model.hooks(unit)).toEqual(['install', 'config-changed', 'start']);

  await checkArgoHealth(model);
  await model.apply(machine('extra'));
  await patiently(async () => expect(unserved(await release.metrics(await release.leader()))).toEqual([]));

  await kubectl(`delete namespace ${model.namespace} ${TIMEOUT}`);
  for (const unit of UNITS) expect(model.hooks(unit).slice(3)).toEqual(['stop', 'remove']);
  expect(azure.resources()).toEqual([]);
  await release.uninstall();
  await removeWhatIsKept();
});

test('one release is a shard, and another serves listed namespaces with no other rights', async () => {
  const node = await nodeAddress();
  const on = (nodePort: number) => ({ address: `${node}:${nodePort}`, service: { type: 'NodePort', nodePort } });
  const [first, second] = [new Release(), new Release('billet-b')];
  await first.apply({ replicas: 1, gateway: on(30070), namespaceSelector: 'billet.dev/shard=a' });
  const [labelled, listed, neither] = [await startNamespace(), await startNamespace(), await startNamespace()];
  await kubectl(`label namespace ${labelled.namespace} billet.dev/shard=a`);
  await second.apply({ replicas: 1, gateway: on(30071), watchNamespaces: [listed.namespace], clusterResources: false });
  for (const model of [neither, labelled, listed]) await model.apply(model.charm());
  await Promise.all([first.rolledOut(), second.rolledOut()]);

  const isServed = async (model: Model, { namespace }: Release, port: number) => {
    await model.ready('Charm', 'test');
    const endpoint = ['endpoint', '--format', 'json', '--system-namespace', namespace];
    await patiently(async () => expect((await model.billet(endpoint)).stdout).toContain(`"${node}:${port}"`));
  };
  await Promise.all([isServed(labelled, first, 30070), isServed(listed, second, 30071)]);
  expect(neither.get('Charm', 'test').status.observedGeneration).toBe(-1);
  const asSecond = '--as system:serviceaccount:billet-b:billet';
  expect((await tryKubectl(`${asSecond} -n ${neither.namespace} get secrets`)).stderr).toContain('Forbidden');
  expect((await tryKubectl(`delete namespace ${listed.namespace}`)).stderr).toContain('watchNamespaces');

  await kubectl(`delete billet --all --all-namespaces ${TIMEOUT}`);
  await Promise.all([first.uninstall(), second.uninstall()]);
  await removeWhatIsKept();
});

/** On the statuses that the operator has written: for all seven kinds, and in all four healths. */
async function checkArgoHealth(model: Model) {
  await model.apply(
    cloud({}, 'refused'),
    relation('dangling', 'web', 'absent'),
    task('uptime', { machineRef: { name: 'box' }, command: 'true' }),
  );
  await model.until('Cloud', 'refused', 'Stalled');
  await model.until('Relation', 'dangling', 'Reconciling');
  await model.ready('Task', 'uptime');
  const seen = model.history.seen.filter(({ deleted }) => !deleted);
  const healths = await argoHealth(seen);
  expect(new Set(seen.map(({ kind }) => kind)).size).toBe(kinds.length);
  const last = (wanted: string) =>
    healths[seen.findLastIndex(({ kind, object }) => `${kind} ${object.metadata.name}` === wanted)];
  expect(last('Cloud refused')).toEqual({ status: 'Degraded', message: expect.stringContaining('--local-dir') });
  expect(last('Relation dangling')).toEqual({ status: 'Progressing', message: expect.stringContaining('absent') });
  for (const name of ['Cloud default', 'Charm test', 'Machine box', 'Unit web-0', 'Task uptime'])
    expect(last(name), name).toMatchObject({ status: 'Healthy' });
  const early = seen.filter(({ object }, index) => {
    return healths[index]!.status === 'Healthy' && conditionOf(object, 'Ready')?.status !== 'True';
  });
  expect(early).toEqual([]);

  const judge = async (object: ReturnType<Model['get']>) => (await argoHealth([{ kind: 'Application', object }]))[0];
  await model.delete('Relation', 'dangling');
  expect(await judge(await model.ready('Application', 'web'))).toMatchObject({ status: 'Healthy' });
  // The reply to an edit still has the Ready from before it.
  const edited = await model.patch('Application', 'web', { spec: { constraints: { cores: 1 } } });
  expect(await judge(edited)).toMatchObject({ status: 'Progressing' });
  expect(await judge(await model.annotate('Application', 'web', 'paused'))).toMatchObject({ status: 'Suspended' });
  await model.annotate('Application', 'web', 'paused', null);
  await model.ready('Application', 'web');
}

/** What an alert or a panel names, and no served series has. */
function unserved(metrics: string) {
  const named = [...alertQueries(), ...panelQueries()].flatMap(seriesNamedIn);
  expect(named.length).toBeGreaterThan(20);
  const isServed = ({ metric, labels }: (typeof named)[number], line: string) =>
    line.split(/[{ ]/)[0] === metric && labels.every((label) => line.includes(`${label}="`));
  return named.filter((each) => !metrics.split('\n').some((line) => isServed(each, line)));
}
