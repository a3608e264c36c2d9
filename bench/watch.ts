import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { machineKind } from '../src/api/machine.js';
import { API_VERSION } from '../src/api/names.js';
import { findGateways } from '../src/gateway/directory.js';
import { SYSTEM_NAMESPACE } from '../src/api/names.js';
import { machine } from '../test/support/manifests.js';
import type { Rig, Row } from './rig.js';

const WATCHERS = 100;
const WRITES = 100;
const ROUNDS = 3;
/** Lets the operator's own reaction to one write end before the next. */
const GAP_MS = 10;

interface Source {
  url: string;
  ca: string;
  watchers: number;
}

/** From just before a Machine's label is written until each watcher has parsed the line that carries it. */
export async function measure(rig: Rig): Promise<Row[]> {
  const namespace = await rig.newModel();
  await rig.create(namespace, machine('box'));
  await rig.until(machineKind, { namespace }, ([box]) => box?.status.observedGeneration === 1);
  const { clusters, users } = parse(readFileSync(rig.cluster.kubeconfig, 'utf8'));
  const [{ address, caCertificate } = { address: '', caCertificate: '' }] = await findGateways(
    rig.client,
    SYSTEM_NAMESPACE,
    namespace,
  );
  const bare = {
    url: `${clusters[0].cluster.server}/apis/${API_VERSION}/namespaces/${namespace}/machines?watch=true&resourceVersion=0`,
    ca: Buffer.from(clusters[0].cluster['certificate-authority-data'], 'base64').toString(),
  };
  const sources: Source[] = [
    { url: `https://${address}/v1/models/${namespace}/watch`, ca: caCertificate, watchers: WATCHERS },
    { ...bare, watchers: WATCHERS },
    { ...bare, watchers: 1 },
  ];

  let written = 0;
  const write = (mark: string) =>
    rig.client.patch(machineKind, { namespace, name: 'box' }, { metadata: { labels: { mark } } });
  const samples: number[][] = sources.map(() => []);
  // One source at a time, so that none pays for another. The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [index, source] of sources.entries()) {
      const taken = await latencies(source, users[0].user.token, write, () => String(written++));
      if (round > 0) samples[index]?.push(...taken);
    }
  }
  const [measured = NaN, many = NaN, one = NaN] = samples.map(
    (each) => each.sort((a, b) => a - b)[Math.floor(each.length * 0.99)],
  );
  const work = `Write to delta, 99th percentile, ${WATCHERS} watchers on the gateway`;
  return [
    { work, measured, baseline: { name: `${WATCHERS} Kubernetes watches`, measured: many }, target: 3 },
    { work, measured, baseline: { name: 'one Kubernetes watch', measured: one } },
  ];
}

async function latencies(
  { url, ca, watchers }: Source,
  token: string,
  write: (mark: string) => Promise<unknown>,
  nextMark: () => string,
): Promise<number[]> {
  let onMark: (mark: string | undefined, watcher: number) => void = () => {};
  const open = async (_: unknown, watcher: number): Promise<IncomingMessage> => {
    const request = https.get(url, { ca, agent: false, headers: { authorization: `Bearer ${token}` } });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}`);
    const lines = createInterface({ input: response }).on('error', () => {});
    lines.on('line', (line) => {
      const { entity, object } = JSON.parse(line);
      onMark((entity ?? object?.metadata)?.labels?.mark, watcher);
    });
    await once(lines, 'line');
    return response;
  };
  const responses = await Promise.all(Array.from({ length: watchers }, open));
  const samples: number[] = [];
  for (let count = 0; count < WRITES; count++) {
    const [wanted, heard, began] = [nextMark(), new Set<number>(), performance.now()];
    const allHeard = new Promise<void>((resolve) => {
      onMark = (mark, watcher) => {
        if (mark !== wanted || heard.has(watcher)) return;
        samples.push(performance.now() - began);
        if (heard.add(watcher).size === watchers) resolve();
      };
    });
    await Promise.all([write(wanted), allHeard]);
    await sleep(GAP_MS);
  }
  for (const response of responses) response.destroy();
  return samples;
}
