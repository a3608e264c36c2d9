import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { Registry } from 'prom-client';
import { expect, onTestFinished } from 'vitest';
import { LOOPBACK_NETWORKS } from '../../src/artifacts/network-guard.js';
import { Metrics } from '../../src/controllers/metrics.js';
import { namespaceKind } from '../../src/kube/objects.js';
import type { OperatorOptions } from '../../src/operator/options.js';
import { providerFactory } from '../../src/operator/providers.js';
import type { Model } from './model.js';
import { operatorInProcess } from './operators.js';
import { freePort } from './ports.js';

/** A system namespace of the test's own, where the operator's ServiceAccount may do anything. */
export async function newSystemNamespace(model: Model, suffix = 'system') {
  const name = `${model.namespace}-${suffix}`;
  await model.client.create(namespaceKind, { metadata: { name } });
  const binding = ['rolebinding', 'billet', '--clusterrole=cluster-admin', '--serviceaccount=billet-system:billet'];
  expect(await model.kubectl(['create', ...binding, '-n', name])).toMatchObject({ code: 0 });
  return name;
}

/** An operator in this process for `models`, in place of their own. Its log goes to the first one's. */
export async function operatorFor(models: [Model, ...Model[]], overrides: Partial<OperatorOptions>) {
  const [model] = models;
  const { cluster, namespace, folder, operatorLog: log, port } = model;
  const registry = new Registry();
  const operator = await operatorInProcess(
    { kubeconfig: cluster.operatorKubeconfig, namespaces: [namespace], port, folder, log },
    (request) => {
      const local = models.find((each) => each.namespace === request.owner.namespace)?.host;
      return providerFactory({ local, allowNetworks: LOOPBACK_NETWORKS })(request);
    },
    model.clock,
    new Metrics(registry),
    overrides,
  );
  onTestFinished(() => operator.stop());
  return { ...operator, metric: async (series: string) => valueIn(await registry.metrics(), series) };
}

export function valueIn(exposition: string, series: string) {
  const line = exposition.split('\n').find((each) => each.startsWith(`${series} `));
  return line === undefined ? undefined : Number(line.slice(series.length));
}

/** A Service or load balancer: it leads each connection to the loopback port that `target` gives. */
export async function startService(target: () => number) {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    const onward = connect(target(), '127.0.0.1');
    for (const each of [socket, onward])
      sockets.add(each.on('error', () => {}).on('close', () => (socket.destroy(), onward.destroy())));
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(await freePort(), '127.0.0.1'), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  const close = () => (server.close(), cut());
  onTestFinished(close);
  const address = { host: '127.0.0.1', port: (server.address() as AddressInfo).port };
  return { address, cut, close };
}

/** A probe, or a scrape. */
export async function page(port: number, path: string) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`, { headers: { connection: 'close' } });
  return { code: response.status, text: await response.text() };
}

/** Changes the model's `web`, and waits until its agents have acted on that. */
export async function proveServed(model: Model, port: number) {
  await model.patch('Application', 'web', { spec: { config: { port } } });
  await model.ready('Application', 'web');
}

/** The Machines' and Units' states since the `from`th change, other than those of a healthy fleet. */
export function flickers(model: Model, from: number) {
  const states = model.history.seen
    .slice(from)
    .flatMap(({ object: { status } }) => [status.instance?.state, status.agent?.state]);
  return states.filter((state) => ![undefined, 'Running', 'Started', 'Idle', 'Waiting', 'Executing'].includes(state));
}
