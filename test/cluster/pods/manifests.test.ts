import { expect, test } from 'vitest';
import { application, machine } from '../../support/manifests.js';
import {
  get,
  kubectl,
  nodeAddress,
  patiently,
  Release,
  removeWhatIsKept,
  startNamespace,
  TIMEOUT,
  tryKubectl,
} from '../support/pods.js';

const INSTALL = 'deploy/install.yaml';

const may = async (user: string, what: string) => (await tryKubectl(`auth can-i --as ${user} ${what}`)).code === 0;

test('install.yaml installs under the restricted level, guards against loss, and can be removed', async () => {
  const release = new Release();
  expect(await tryKubectl('apply -k deploy')).toMatchObject({ code: 0, stderr: '' });
  expect((await get('namespace/billet-system')).metadata.labels).toMatchObject({
    'pod-security.kubernetes.io/enforce': 'restricted',
    'pod-security.kubernetes.io/warn': 'restricted',
  });

  // Until the load balancer has an address, the pods say what they wait for.
  await patiently(async () =>
    expect(await kubectl('-n billet-system logs deploy/billet')).toContain('billet-gateway has no address yet'),
  );
  const node = await nodeAddress();
  await release.giveAddress(node);
  await release.rolledOut();
  await patiently(async () =>
    expect((await get('-n billet-system configmap/billet-gateway')).data.address).toBe(`${node}:17070`),
  );
  expect(await tryKubectl('diff -k deploy')).toMatchObject({ code: 0, stdout: '' });

  // Kubernetes' own roles take in billet's.
  const model = await startNamespace();
  const inModel = `-n ${model.namespace}`;
  for (const role of ['view', 'edit'])
    await kubectl(`${inModel} create rolebinding ${role} --clusterrole ${role} --user ${role}-user`);
  await patiently(async () => expect(await may('edit-user', `${inModel} create applications.billet.dev`)).toBe(true));
  await patiently(async () => expect(await may('view-user', `${inModel} watch units.billet.dev`)).toBe(true));
  expect(await may('view-user', `${inModel} patch applications.billet.dev`)).toBe(false);
  expect(await may('edit-user', `${inModel} create units.billet.dev`)).toBe(false);
  expect(await may('edit-user', `${inModel} update machines.billet.dev --subresource=status`)).toBe(false);

  await model.apply(machine('box'), machine('other'), model.charm(), application('web'));
  await model.until('Machine', 'box', 'Ready', { status: 'False' });
  for (const what of ['bmachine/box', 'bapp/web']) {
    expect((await tryKubectl(`${inModel} delete ${what} --cascade=orphan`)).stderr).toContain('keep-instance=true');
  }
  await kubectl(`${inModel} delete bmachine/box --cascade=foreground ${TIMEOUT}`);
  // The namespace controller's deletes pass, and so do billet's own of the Unit and its Machine.
  await kubectl(`delete namespace ${model.namespace} ${TIMEOUT}`);

  const keys = (await get('-n billet-system secret/billet-gateway-ca')).data;
  const careless = await tryKubectl(`delete -f ${INSTALL} --dry-run=server`);
  expect(careless.stderr).toContain('kubectl annotate crd machines.billet.dev billet.dev/allow-delete=true');
  expect(careless.stderr).toContain('kubectl annotate namespace billet-system billet.dev/allow-delete=true');
  await kubectl(`delete -f ${INSTALL} -l !billet.dev/keep`);
  await patiently(async () => expect(await release.pods()).toEqual([]));
  expect((await get('-n billet-system secret/billet-gateway-ca')).data).toEqual(keys);
  await removeWhatIsKept();
});
