import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { type Delta, type ModelEvent, watchModel } from '../../src/index.js';
import { ignoring } from '../../src/kube/errors.js';
import { sourceKinds } from '../../src/model/entity-kinds.js';
import { statusDocument } from '../../src/model/status-document.js';
import { ProviderError } from '../../src/providers/error.js';
import { Mirror } from '../../src/watch/mirror.js';
import { readSnapshot } from '../../src/watch/read-model.js';
import { startApiProxy } from '../support/api-proxy.js';
import type { AnyObject } from '../support/history.js';
import { application, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { isDelta, marks, replay } from '../support/streams.js';
import { eventually } from '../support/wait.js';

type Proxy = Awaited<ReturnType<typeof startApiProxy>>;

const STEPS_BETWEEN_CHECKS = 6;

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

async function remove(model: Model, kind: string, name: string) {
  await model.delete(kind, name).catch(ignoring(404, 409));
  await model.annotate(kind, name, 'force-delete').catch(ignoring(404));
  await model.skipUntil(() => expect(model.fetch(kind, name)).rejects.toMatchObject({ code: 404 }));
}

const ACTIONS = {
  deploy: (model, _, n) => model.apply(application('web', { replicas: n })),
  deployOnBox: (model, _, n) => model.apply(machine('box'), application('db', placedOn('box', n))),
  failHook: (model, _, n) => model.apply(model.charm(n > 0 ? { 'config-changed': `exit ${n}` } : {})),
  refuse: (model, _, n) => {
    const error = new ProviderError('quota', `quota ${n} exceeded`);
    model.memory.faults = { refuse: (operation) => (operation === 'ensure' ? error : undefined) };
  },
  failLate: (model, _, n) => {
    model.memory.faults = { failLate: () => ({ state: 'failed', message: `disk ${n} broke` }) };
  },
  heal: (model) => void (model.memory.faults = {}),
  remove: (model, _, n) =>
    n === 0 ? remove(model, 'Machine', 'box') : remove(model, 'Application', n > 1 ? 'db' : 'web'),
  reuseName: async (model) => {
    await remove(model, 'Application', 'web');
    await model.apply(application('web'));
  },
  stall: (_, proxy) => proxy.stall(),
  cut: (_, proxy) => proxy.cut(),
  expire: (_, proxy) => proxy.expire(),
} satisfies Record<string, (model: Model, proxy: Proxy, n: number) => unknown>;

const step = fc.record({
  action: fc.constantFrom(...(Object.keys(ACTIONS) as (keyof typeof ACTIONS)[])),
  n: fc.integer({ min: 0, max: 2 }),
  pauseMs: fc.constantFrom(0, 20, 200),
});

/** Judged from the Kubernetes object alone, with none of the view's code. */
function describes({ kind, entity }: Delta, { metadata, status }: AnyObject) {
  const shown: Record<string, unknown> = { ...entity, name: kind === 'charm' ? entity.charmName : entity.name };
  return (
    entity.uid === metadata.uid &&
    entity.generation === metadata.generation &&
    entity.deleting === (metadata.deletionTimestamp !== undefined) &&
    Object.entries(status).every(([field, value]) => isDeepStrictEqual(shown[field], value))
  );
}

async function expectCurrent(model: Model, events: ModelEvent[]) {
  const facts = { name: model.namespace, controller: '', version: '', now: new Date() };
  const fresh = await readSnapshot(model.client, model.namespace);
  const mirror = new Mirror();
  mirror.apply(events);
  expect(marks(events).at(-1)).toBe('synced');
  expect(replay(events)).toEqual(replay(fresh));
  expect(statusDocument(mirror.snapshot(), facts)).toEqual(statusDocument(fresh, facts));
}

function expectRealStatesInOrder(model: Model, events: ModelEvent[]) {
  const reached = new Map<string, number>();
  for (const delta of events.filter(isDelta).filter(({ type }) => type === 'change')) {
    const key = `${delta.kind}/${delta.name}`;
    const versions = model.history.versions(sourceKinds[delta.kind].kind, delta.name);
    const index = versions.findIndex((each, at) => at >= (reached.get(key) ?? 0) && describes(delta, each));
    expect(index, `${key} went back, or was never so: ${JSON.stringify(delta.entity)}`).not.toBe(-1);
    reached.set(key, index);
  }
}

it('gives every watcher the current status, by way of real states in order, whatever befalls model and network', async () => {
  const model = await startModel({ memory: {} });
  const proxy = await startApiProxy(model);
  await model.apply(model.charm());
  const seen = new Set<string>();

  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 30 }), async (steps) => {
    const stop = new AbortController();
    const where = { kubeconfig: proxy.kubeconfig, namespace: model.namespace, systemNamespace: model.namespace };
    const [prompt, slow]: [ModelEvent[], ModelEvent[]] = [[], []];
    const follow = async (events: ModelEvent[], backlog: number | undefined, pauseMs: number) => {
      for await (const event of watchModel({ ...where, backlog, signal: stop.signal })) {
        events.push(event);
        if (pauseMs > 0) await sleep(pauseMs);
      }
    };
    const watching = Promise.all([follow(prompt, undefined, 0), follow(slow, 3, 20)]);
    try {
      await eventually(() => [prompt, slow].forEach((events) => expect(marks(events)).toEqual(['synced'])));
      for (const [index, { action, n, pauseMs }] of steps.entries()) {
        await ACTIONS[action](model, proxy, n);
        await sleep(pauseMs);
        if ((steps.length - 1 - index) % STEPS_BETWEEN_CHECKS > 0) continue;
        proxy.expire();
        for (const events of [prompt, slow]) await eventually(() => expectCurrent(model, events));
      }
    } finally {
      stop.abort();
      await watching;
    }
    await eventually(() => [prompt, slow].forEach((events) => expectRealStatesInOrder(model, events)));
    for (const { type } of prompt) seen.add(type);
  });
  await fc.assert(property, { seed: 4, numRuns: 3, endOnFailure: true });

  expect([...seen].sort()).toEqual(['change', 'remove', 'stale', 'synced']);
  expect(proxy.counts.gone).toBeGreaterThan(0);
}, 300_000);
