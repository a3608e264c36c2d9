import { setTimeout as pause } from 'node:timers/promises';
import { applicationKind } from '../src/api/application.js';
import { cloudKind } from '../src/api/cloud.js';
import { machineKind } from '../src/api/machine.js';
import { holds } from '../src/api/resource.js';
import { secretKind } from '../src/kube/objects.js';
import { IMAGE, type LxdHost, startLxdHost } from '../test/providers/support/lxd-host.js';
import { lxdCloud } from '../test/providers/support/lxd-cloud.js';
import { application, charmFrom } from '../test/support/manifests.js';
import { operatorProcess } from '../test/support/operators.js';
import { limit, paired, type Rig, type Row, timed } from './rig.js';

const HOOK = '#!/bin/sh\nstatus-set active serving\n';
const FILES = { 'metadata.yaml': 'name: test', 'hooks/install': HOOK, 'hooks/start': HOOK };
const SIZES = [
  { count: 1, runs: 5 },
  { count: 10, runs: 3 },
];
const IDLE_MS = 30_000;

/** Its gateway must listen where containers reach it. */
export const startsOperator = true;

/** It needs root, for an LXD of its own. */
export async function measure(rig: Rig, sizes = SIZES): Promise<Row[]> {
  const host = await startLxdHost();
  const { cluster, gatewayPort: port, folder } = rig;
  const setting = { kubeconfig: cluster.operatorKubeconfig, namespaces: [], port, folder, log: [] };
  const operator = operatorProcess({ ...setting, bridge: host.bridge }, []);
  try {
    await operator.serving;
    return await measureOn(rig, host, sizes);
  } finally {
    await operator.stop();
    await host.stop();
  }
}

async function measureOn(rig: Rig, host: LxdHost, sizes: typeof SIZES): Promise<Row[]> {
  const namespace = await rig.newModel();
  const [secret, cloud] = lxdCloud(host);
  await rig.client.create(secretKind, { ...secret, metadata: { ...secret.metadata, namespace } });
  await rig.create(namespace, cloud, charmFrom({ files: FILES }));
  await rig.until(cloudKind, { namespace }, ([only]) => only !== undefined && holds(only, 'Ready'));

  const deploy = (replicas: number): Promise<number> => {
    const ready = rig.until(applicationKind, { namespace }, ([web]) => web !== undefined && holds(web, 'Ready'));
    return timed(() => rig.create(namespace, application('web', { replicas })).then(() => ready));
  };
  const remove = async (): Promise<void> => {
    await rig.client.delete(applicationKind, await rig.client.get(applicationKind, { namespace, name: 'web' }));
    await rig.until(applicationKind, { namespace }, (all) => all.length === 0);
    await rig.until(machineKind, { namespace }, (all) => all.length === 0);
  };

  const rows: Row[] = [];
  for (const { count, runs } of sizes) {
    const [measured, baseline] = await paired(
      runs,
      () => deploy(count).finally(remove),
      () => launchBare(host, count),
    );
    const work = `Apply to Ready, ${count === 1 ? '1 unit in a new LXD container' : `${count} units in new LXD containers`}`;
    rows.push({
      work,
      measured,
      baseline: { name: 'lxc launch to the end of cloud-init', measured: baseline },
      target: 1.5,
    });
  }
  await deploy(1);
  return [...rows, limit('An idle agent, resident', await idleAgentMegabytes(host), 70, 'MB')];
}

async function launchBare(host: LxdHost, count: number): Promise<number> {
  const names = Array.from({ length: count }, (_, index) => `bare-${index}`);
  const launch = async (name: string): Promise<void> => {
    await host.lxc('launch', '-q', IMAGE, name);
    await host.shell(name, 'until [ -e /run/cloud-init/result.json ]; do sleep 0.1; done');
  };
  const ms = await timed(() => Promise.all(names.map(launch)));
  await host.lxc('delete', '--force', ...names);
  return ms;
}

async function idleAgentMegabytes(host: LxdHost): Promise<number> {
  await pause(IDLE_MS);
  const [container = ''] = await host.containers();
  const rss = `awk '/VmRSS/ { print $2 }' /proc/$(systemctl show --value -p MainPID billet-agent)/status`;
  return (Number(await host.shell(container, rss)) * 1024) / 1e6;
}
