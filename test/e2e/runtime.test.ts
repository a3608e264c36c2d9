import { readFileSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import pMap from 'p-map';
import { expect, inject, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { machineKind } from '../../src/api/machine.js';
import { createAuthority } from '../../src/gateway/certificates.js';
import { Client } from '../../src/kube/client.js';
import { Connection } from '../../src/kube/connection.js';
import { ApiError } from '../../src/kube/errors.js';
import { Election } from '../../src/kube/leader.js';
import { namespaceKind } from '../../src/kube/objects.js';
import { scopeOf } from '../../src/kube/scope.js';
import { Store } from '../../src/kube/store.js';
import { SkippingClock } from '../support/clock.js';
import { scratchFolder } from '../support/scratch.js';
import { eventually } from '../support/wait.js';

async function setUp(namespace: string) {
  const connection = await Connection.open(inject('cluster'));
  const client = new Client(connection);
  await client.create(namespaceKind, { metadata: { name: namespace } });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  return {
    connection,
    client,
    signal: stop.signal,
    create: (name: string) => client.create(machineKind, { metadata: { namespace, name } }),
  };
}

test('a certificate that is replaced on disk is taken up with the next credentials', async () => {
  const [kubeconfig, authority] = ['kubeconfig', 'ca.crt'].map((name) => join(scratchFolder(), name)) as [
    string,
    string,
  ];
  const config = parse(readFileSync(inject('cluster').kubeconfig, 'utf8'));
  const { server, 'certificate-authority-data': right } = config.clusters[0].cluster;
  config.clusters[0].cluster = { server, 'certificate-authority': authority };
  writeFileSync(kubeconfig, JSON.stringify(config));
  writeFileSync(authority, (await createAuthority('another', new Date())).certificate);
  const connection = await Connection.open({ kubeconfig });
  const read = () => new Client(connection).get(namespaceKind, { name: 'default' });
  await expect(read()).rejects.toThrow('certificate');
  writeFileSync(authority, right, 'base64');
  connection.forgetCredentials();
  expect((await read()).metadata.name).toBe('default');
});

test('a store lists in pages, and after a 410 catches up on what it missed', async () => {
  const { connection, client, signal, create } = await setUp('runtime-store');
  const [first, second] = await pMap(
    Array.from({ length: 520 }, (_, n) => `m${n}`),
    create,
    { concurrency: 16 },
  );
  let expire = () => {};
  class Interrupted extends Client {
    override async *watch(...args: Parameters<Client['watch']>): never {
      if (args[2] !== (position ??= args[2])) return yield* super.watch(...args) as never;
      await new Promise<void>((resolve) => (expire = resolve));
      throw new ApiError(410, 'Expired', 'too old resource version');
    }
  }
  let position: string | undefined;
  const store = new Store(new Interrupted(connection), machineKind);
  await store.follow({ namespace: 'runtime-store' }, signal, () => {});
  expect(store.all()).toHaveLength(520);

  const changes: string[] = [];
  store.onChange(({ after, object, witnessedDeletion }) =>
    changes.push(`${object.metadata.name} ${after ? 'set' : witnessedDeletion ? 'deleted' : 'missing'}`),
  );
  await client.delete(machineKind, first!);
  await client.delete(machineKind, second!);
  const reborn = await create('m1');
  expire();
  await eventually(() => expect(changes).toEqual(['m0 missing', 'm1 missing', 'm1 set']));
  await client.delete(machineKind, reborn);
  await eventually(() => expect(changes.at(-1)).toBe('m1 deleted'));
});

test('a busy client closes no connection', async () => {
  const { connection, client } = await setUp('runtime-sockets');
  const sockets = new Set<Socket>();
  const send = connection.send.bind(connection);
  connection.send = async (request) => (await send(request)).on('socket', (socket) => sockets.add(socket));
  for (let round = 0; round < 5; round++) {
    // As two reconciles in one turn: the first's reply comes while the second has the thread.
    await Promise.all([
      setImmediate().then(() => client.get(namespaceKind, { name: 'runtime-sockets' })),
      setImmediate().then(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50)),
    ]);
  }
  expect([...sockets].filter(({ destroyed }) => destroyed)).toHaveLength(0);
});

test('a Lease passes on when its holder resigns, and when it has stood still for its whole length', async () => {
  const { connection, client, signal } = await setUp('runtime-lease');
  const leaders: string[] = [];
  const stand = (identity: string, stop: AbortSignal, through = client) => {
    const clock = new SkippingClock();
    const election = new Election({
      client: through,
      clock,
      namespace: 'runtime-lease',
      name: 'test',
      identity,
      onError: () => {},
    });
    const lead = (term: AbortSignal) => {
      leaders.push(`+${identity}`);
      return new Promise<void>((resolve) =>
        term.addEventListener('abort', () => resolve(void leaders.push(`-${identity}`))),
      );
    };
    return { clock, ended: election.run(stop, lead) };
  };
  const [resign, cutOff] = [new AbortController(), new AbortController()];
  const a = stand('a', resign.signal);
  await eventually(() => expect(leaders).toEqual(['+a']));
  const b = stand('b', signal, new Client(connection, { signal: cutOff.signal }));
  resign.abort();
  await a.ended;
  await eventually(() => expect(leaders).toEqual(['+a', '-a', '+b']));

  cutOff.abort();
  const c = stand('c', signal);
  await eventually(() => {
    for (const { clock } of [b, c]) clock.skip(1000);
    expect(leaders).toContain('+c');
  });
  expect(leaders).toEqual(['+a', '-a', '+b', '-b', '+c']);
});

test.each(['elapsed', 'wall'] as const)(
  'a leader whose %s time has run out makes no write, even before any timer has fired',
  async (hand) => {
    const namespace = `runtime-fence-${hand}`;
    const { connection, client, signal } = await setUp(namespace);
    const time = { elapsed: 0, wall: Date.now() };
    const clock = { now: () => new Date(time.wall), elapsed: () => time.elapsed, after: () => () => {} };
    const election = new Election({ client, clock, namespace, name: 'test', identity: 'a', onError: () => {} });
    const stop = scopeOf(signal);
    await election.run(stop.signal, async (term) => {
      const writer = new Client(connection, { signal: scopeOf(term).signal });
      const write = (name: string) => writer.create(machineKind, { metadata: { namespace, name } });
      time[hand] += 9999;
      await write('in-time');
      time[hand] += 1;
      await expect(write('late')).rejects.toThrow('aborted');
      stop.end();
    });
    expect((await client.list(machineKind, { namespace })).items.map(({ metadata }) => metadata.name)).toEqual([
      'in-time',
    ]);
  },
);
