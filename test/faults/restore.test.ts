import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { SYSTEM_NAMESPACE } from '../../src/api/names.js';
import { Client } from '../../src/kube/client.js';
import { Connection } from '../../src/kube/connection.js';
import { ignoring } from '../../src/kube/errors.js';
import { secretKind } from '../../src/kube/objects.js';
import { startCluster } from '../support/cluster.js';
import { kindCalled } from '../support/model.js';
import { run } from '../support/run.js';
import { deployment } from './support/charms.js';
import { type Rig, withRig } from './support/rig.js';
import { draw, isSoak, seed } from './support/settings.js';
import { deploy, expectReady, expectReason, foundations, outcomeOf, play, relate, runTask } from './support/story.js';

interface Saved {
  kind: string;
  metadata: { name: string; [field: string]: unknown };
}

/** The cluster that models are restored into. Each has a namespace of its own there. */
let spare: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => void (spare = await startCluster()));
afterAll(() => spare.stop());

/** As Velero restores them: with no UIDs, status or owners. */
async function backUp(rig: Rig, namespace = rig.namespace): Promise<Saved[]> {
  const saved = ['Secret', 'Cloud', 'Charm', 'Machine', 'Application', 'Unit', 'Relation', 'Task'].map(async (kind) => {
    const { apiVersion, plural } = kindCalled(kind);
    const path = `/api${kind === 'Secret' ? '' : 's'}/${apiVersion}/namespaces/${rig.namespace}/${plural}`;
    const { items } = (await rig.client.call({ method: 'GET', path })) as { items: Saved[] };
    return items.map(({ metadata: { name, labels, annotations, finalizers }, ...object }) => ({
      ...object,
      apiVersion,
      kind,
      status: undefined,
      metadata: { name, namespace, labels, annotations, finalizers },
    }));
  });
  return (await Promise.all(saved)).flat();
}

/** Velero leaves alone what is there already. The operator gets time to act on each object. */
async function restore(rig: Rig, objects: Saved[], skipMs = 0) {
  for (const object of objects) {
    await rig.client.create(kindCalled(object.kind), { ...object }).catch(ignoring(409));
    if (skipMs === 0) continue;
    await rig.lull();
    rig.fleet.redial();
    await rig.lull();
    rig.clock.skip(skipMs);
  }
}

async function restoreKeys() {
  const address = { namespace: SYSTEM_NAMESPACE, name: 'billet-gateway-ca' };
  const [from, to] = await Promise.all([inject('cluster'), spare.cluster].map((each) => Connection.open(each)));
  const { data } = await new Client(from!).get(secretKind, address);
  await new Client(to!).apply(secretKind, { metadata: address, type: 'kubernetes.io/tls', data });
}

/** Builds a model, and gives a check that it is still the same one, and that nothing has run since. */
async function build(rig: Rig) {
  await play(rig, deploy, relate, runTask);
  const identities = () => ({
    units: rig.names('Unit'),
    machines: rig.history.all('Machine').map(({ status }) => [status.id, status.instance?.id]),
    relations: rig.history.all('Relation').map(({ status }) => status.id),
  });
  const [outcome, ids, hooks] = [await outcomeOf(rig), identities(), rig.fleet.hooks.length];
  return async ({ mayElect = false } = {}) => {
    await rig.settle(() => [deploy, relate, runTask].forEach(({ ends }) => ends(rig)));
    expect([await outcomeOf(rig), identities()]).toEqual([outcome, ids]);
    const since = rig.fleet.hooks.slice(hooks);
    const founders = (unit: string) =>
      rig.fleet.hooks.filter((each) => each.unit === unit && each.learned && each.event.kind.startsWith('leader-'));
    for (const { unit, event, learned } of since) {
      expect(event.kind, `a hook of ${unit}`).toMatch(mayElect ? /^leader-/ : /^none$/);
      expect(learned, `the leader settings of ${unit}`).toBe(founders(unit)[0]!.learned);
    }
  };
}

const shuffled = <T>(items: T[], orderSeed: number) =>
  draw(fc.shuffledSubarray(items, { minLength: items.length }), orderSeed);
const rankOf = (order: string[]) => (each: Saved) =>
  order.findIndex((part) => `${each.kind}/${each.metadata.name}`.includes(part));
const inOrder =
  (...order: string[]) =>
  (objects: Saved[]) =>
    objects.toSorted((a, b) => rankOf(order)(a) - rankOf(order)(b));

const ORDERS: Record<string, (objects: Saved[]) => Saved[] | Promise<Saved[]>> = {
  'records last': inOrder('Secret/billet-'),
  'the records of relations and units last': inOrder('billet-relation-', 'billet-unit-'),
  'one Application last': inOrder('db-0', '/db', 'billet-application-db'),
  ...Object.fromEntries(
    Array.from({ length: isSoak ? 12 : 1 }, (_, n) => [
      `the random order ${seed + n}`,
      (objects: Saved[]) => shuffled(objects, seed + n),
    ]),
  ),
};

// First, while the spare cluster lacks the keys.
test('a restore without billet-system destroys nothing, says what is lost, and is completed by the keys', () =>
  withRig(async (rig) => {
    const expectSame = await build(rig);
    const saved = await backUp(rig);
    await rig.moveTo(spare.cluster);
    await restore(rig, saved);
    await rig.startOperator();
    await rig.skipUntil(() => expectReason(rig, 'Machine', 'box', 'AgentDown'), 5000);
    await rig.unready('Machine', 'box', 'AgentDown', 'restore the Secret billet-gateway-ca');
    await rig.stopOperator();
    await restoreKeys();
    await rig.startOperator();
    await expectSame({ mayElect: true });
  }));

describe.concurrent('a model comes back the same in an empty cluster', () => {
  test('from kubectl get -o yaml, by the documented commands', () =>
    withRig(async (rig) => {
      const expectSame = await build(rig);
      const { stdout } = await rig.kubectl(['get', 'billet,secrets,configmaps', '-o', 'yaml']);
      await rig.moveTo(spare.cluster);
      await restoreKeys();
      const created = await run(
        spare.cluster.kubectl,
        ['--kubeconfig', spare.cluster.kubeconfig, '--cache-dir', rig.path('cache'), 'create', '-f', '-'],
        { input: stdout },
      );
      expect(created).toMatchObject({ code: 0 });
      await rig.startOperator();
      await expectSame();
    }));

  test("with its leader's machine off, and that unit's record long after the rest", () =>
    withRig(async (rig) => {
      await rig.apply(...foundations(rig), deployment('web', { replicas: 2 }));
      await rig.settle(() => expectReady(rig, 'Application web'));
      const leader = rig.get('Application', 'web').status.leader.replace('/', '-');
      const instance = rig.machineOf(leader).status.instance.id;
      const [saved, hooks] = [await backUp(rig), rig.fleet.hooks.length];
      await rig.moveTo(spare.cluster);
      await rig.memory.setPower(instance, false);
      await restoreKeys();
      const late = saved.filter(({ metadata }) => metadata.name === `billet-unit-${leader}`);
      await restore(
        rig,
        saved.filter((each) => !late.includes(each)),
      );
      await rig.startOperator();
      await rig.rest();
      await rig.unready('Application', 'web', 'RestoreIncomplete', `the Secret billet-unit-${leader}`);
      await restore(rig, late);
      const since = () => rig.fleet.hooks.slice(hooks).map(({ event, learned }) => [event.kind, learned]);
      await rig.skipUntil(() => expect(since()).toEqual([['leader-elected', leader]]), 5000);
    }));

  const cases = Object.keys(ORDERS).flatMap((order) => [
    ['a paused Namespace', order],
    ['a Namespace that should have been paused', order],
  ]);
  test.each(cases)('under a running operator, into %s, with %s', (where, order) =>
    withRig(async (rig) => {
      const isPaused = where === 'a paused Namespace';
      const expectSame = await build(rig);
      const saved = await ORDERS[order]!(await backUp(rig));
      await rig.moveTo(spare.cluster);
      await restoreKeys();
      if (isPaused) await rig.annotate('Namespace', rig.namespace, 'paused');
      await rig.startOperator();
      await restore(rig, saved, 5000);
      await rig.rest();
      await rig.annotate('Namespace', rig.namespace, 'paused', null);
      await expectSame({ mayElect: !isPaused });
    }),
  );
});

describe.concurrent('in the same cluster', () => {
  test('kubectl replace on every object that a person wrote harms nothing, and teardown still runs', () =>
    withRig(async (rig) => {
      const expectSame = await build(rig);
      const written = (await backUp(rig)).filter(
        ({ kind, metadata }) => kind !== 'Unit' && !/^(billet-|web-1-)/.test(metadata.name),
      );
      const items = written.map(({ metadata: { name }, ...object }) => ({ ...object, metadata: { name } }));
      const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
      // kubectl reads each version just before its write, and would fail on a status written in between.
      rig.proxy.faults.delays = () => true;
      expect(await rig.kubectl(['replace', '-f', '-'], list)).toMatchObject({ code: 0 });
      await expectSame();
      rig.allow({ web: 2 });
      await rig.delete('Application', 'web');
      await rig.settle(() => expect(rig.names('Unit')).toEqual(['db-0', 'log-0']));
    }));

  test('an Application whose record never comes back says so, and a retry starts it afresh', () =>
    withRig(async (rig) => {
      await rig.apply(...foundations(rig), deployment('db', { replicas: 0 }));
      await rig.annotate('Application', 'db', 'retry', 'old');
      await rig.settle(() => expectReady(rig, 'Application db'));
      const saved = (await backUp(rig)).filter(({ kind }) => kind === 'Application');
      await rig.delete('Application', 'db');
      await rig.gone('Application', 'db');
      await restore(rig, saved);
      await rig.settle(() => expectReason(rig, 'Application', 'db', 'RestoreIncomplete'));
      await rig.annotate('Application', 'db', 'retry', 'new');
      await rig.settle(() => expectReady(rig, 'Application db'));
    }));
});
