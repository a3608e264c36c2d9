import { setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { applicationKind } from '../src/api/application.js';
import { kinds } from '../src/api/kinds.js';
import { relationKind } from '../src/api/relation.js';
import { holds } from '../src/api/resource.js';
import { type Kind, type KubeObject, secretKind } from '../src/kube/objects.js';
import { Store } from '../src/kube/store.js';
import { application, charmFrom, cloud, machine, relation } from '../test/support/manifests.js';
import { run } from '../test/support/run.js';
import { median, type Rig, type Row, timed } from './rig.js';

const VOLLEYS = 100;
const PEERS = 50;
const PEER_MACHINES = 5;

export async function measure(rig: Rig): Promise<Row[]> {
  return [await volley(rig), await peers(rig)];
}

/** Two units pass a number back and forth. Each gap runs from one hook's last command to the next hook's first. */
async function volley(rig: Rig): Promise<Row> {
  const [namespace, log] = [await rig.newModel(), join(rig.folder, 'volley')];
  const changed = `#!/bin/sh
began=$(date +%s%N)
n=$(relation-get n)
[ -n "$n" ] || { [ $JUJU_UNIT_NAME = ping/0 ] && relation-set n=1; exit 0; }
[ $n -ge ${VOLLEYS} ] || relation-set n=$((n + 1))
echo $began $(date +%s%N) >>'${log}'`;
  const files = {
    'metadata.yaml': 'name: test\nprovides: {a: ball}\nrequires: {b: ball}',
    'hooks/a-relation-changed': changed,
    'hooks/b-relation-changed': changed,
  };
  await rig.create(
    namespace,
    cloud(),
    charmFrom({ files }),
    application('ping'),
    application('pong'),
    relation('game', 'ping:a', 'pong:b'),
  );
  await rig.until(relationKind, { namespace }, ([game]) => game !== undefined && holds(game, 'Ready'));
  const runs = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map(BigInt));
  const gaps = runs.slice(1).map(([began = 0n], index) => Number(began - (runs[index]?.[1] ?? 0n)) / 1e6);

  const metadata = { namespace, name: 'baseline' };
  await rig.client.create(secretKind, { metadata });
  const writes: number[] = [];
  for (let n = 0; n < VOLLEYS; n++)
    writes.push(await timed(() => rig.client.patch(secretKind, metadata, { stringData: { n: `${n}` } })));
  const baseline = { name: 'one bare write to a Secret', measured: median(writes) };
  return { work: "A relation write reaches the other side's hook", measured: median(gaps), baseline, target: 10 };
}

/** Juju's rules call for a `joined` and a `changed` hook for each ordered pair, so running those is the floor. */
async function peers(rig: Rig): Promise<Row> {
  const [namespace, log] = [await rig.newModel(), join(rig.folder, 'peers')];
  const dispatch = `#!/bin/sh\necho >>'${log}'\n[ $JUJU_HOOK_NAME != ring-relation-created ] || relation-set name=$JUJU_UNIT_NAME`;
  const machines = Array.from({ length: PEER_MACHINES }, (_, index) => machine(`box${index}`));
  await rig.create(
    namespace,
    cloud(),
    charmFrom({ files: { 'metadata.yaml': 'name: test\npeers: {ring: ring}', dispatch } }),
    ...machines,
  );

  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  let writes = 0;
  for (const kind of [...kinds, secretKind] as Kind<KubeObject>[]) {
    const store = new Store(rig.client, kind);
    await store.follow({ namespace }, stop.signal, console.error);
    store.onChange(() => writes++);
  }
  const placement = Array.from({ length: PEERS }, (_, index) => ({ machine: `box${index % PEER_MACHINES}` }));
  const ready = rig.until(applicationKind, { namespace }, ([web]) => web !== undefined && holds(web, 'Ready'));
  const measured = await timed(() =>
    rig.create(namespace, application('web', { replicas: PEERS, placement })).then(() => ready),
  );
  stop.abort();

  const hooks = readFileSync(log).length;
  const loop = `for n in $(seq ${hooks}); do sh -c :; done`;
  const baseline = { name: 'that many empty shells, in turn', measured: await timed(() => run('sh', ['-c', loop])) };
  return {
    work: `${PEERS} peers on ${PEER_MACHINES} machines settle (${hooks} hooks, ${writes} writes)`,
    measured,
    baseline,
  };
}
