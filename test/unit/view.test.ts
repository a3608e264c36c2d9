import { describe, expect, it } from 'vitest';
import { hiddenCauses, statusTables } from '../../src/cli/inspect/status-tables.js';
import { Backlog } from '../../src/model/backlog.js';
import type { EntityKind } from '../../src/model/entities.js';
import { sourceKinds } from '../../src/model/entity-kinds.js';
import { progressOf } from '../../src/model/readiness.js';
import { statusDocument } from '../../src/model/status-document.js';
import { filterSnapshot } from '../../src/model/status-filter.js';
import { type Delta, ModelView } from '../../src/model/view.js';

const TIME = '2025-06-09T11:14:50Z';
const FACTS = { name: 'm', controller: 'c', version: '1', now: new Date(TIME) };
const SPECS = {
  cloud: { local: {}, bootScript: 'login hunter2' },
  charm: { files: { 'metadata.yaml': 'hunter2' } },
  machine: {},
  application: { charmRef: { name: 'test' }, config: { password: 'hunter2' } },
  unit: { incarnation: 'a', machineRef: { name: 'box' } },
  relation: { endpoints: [{ application: 'web' }, { application: 'db' }] },
  task: { unitRef: { name: 'web-0' }, action: 'a', params: { password: 'hunter2' }, command: 'echo hunter2' },
};

function put(view: ModelView, kind: EntityKind, name: string, status: object = {}, metadata: object = {}) {
  const identity = { name, uid: name, resourceVersion: '1', generation: 1, creationTimestamp: TIME, ...metadata };
  return view.apply(kind, { after: sourceKinds[kind].parse({ metadata: identity, spec: SPECS[kind], status }) });
}

const state = (state: string, message = '') => ({ state, message, lastTransitionTime: TIME });
const summary = (deltas: Delta[]) => deltas.map(({ type, name }) => `${type} ${name}`);
const having = (type: 'Ready' | 'Stalled') => ({
  observedGeneration: 1,
  conditions: [{ type, status: 'True', reason: type, message: '', observedGeneration: 1, lastTransitionTime: TIME }],
});

describe('the view', () => {
  it('reads an object with no status as at the start of its life, and leaves out what may hold a password', () => {
    const view = new ModelView();
    for (const kind of Object.keys(SPECS) as EntityKind[]) put(view, kind, 'web-0');
    expect(view.get('machine', 'web-0')).toMatchObject({ instance: state('Pending'), agent: state('Pending') });
    expect(view.get('unit', 'web-0')).toMatchObject({ agent: state('Allocating'), jujuName: 'web/0' });
    expect(JSON.stringify(view.snapshot())).not.toContain('hunter2');
  });

  it("tells of a machine's units only when what they show of it has changed", () => {
    const view = new ModelView();
    put(view, 'unit', 'web-0');
    expect(summary(put(view, 'machine', 'box', { id: '7' }))).toEqual(['change box', 'change web-0']);
    expect(view.get('unit', 'web-0')?.machineId).toBe('7');
    expect(summary(put(view, 'machine', 'box', { id: '7', agent: state('Started') }))).toEqual(['change box']);
    expect(put(view, 'unit', 'web-0', {}, { resourceVersion: '2' })).toEqual([]);
    expect(summary(put(view, 'machine', 'box', {}, { uid: 'new' }))).toEqual([
      'remove box',
      'change box',
      'change web-0',
    ]);
    expect(view.get('unit', 'web-0')?.machineId).toBeUndefined();
  });

  it('tells of the old leader before the new one', () => {
    const view = new ModelView();
    for (const name of ['web-0', 'web-1', 'web-2']) put(view, 'unit', name);
    put(view, 'application', 'web', { leader: 'web/2' });
    const deltas = put(view, 'application', 'web', { leader: 'web/0' });
    expect(summary(deltas)).toEqual(['change web', 'change web-2', 'change web-0']);
    expect(view.get('unit', 'web-0')?.leader).toBe(true);
  });
});

describe('a backlog', () => {
  it('keeps each delta up to its limit, and past it merges them without losing a removal', () => {
    const view = new ModelView();
    const backlog = new Backlog(view, 3);
    for (const name of ['box', 'idle', 'reused']) backlog.add(put(view, 'machine', name));
    expect(backlog.take()).toHaveLength(3);
    for (const id of ['1', '2']) backlog.add(put(view, 'machine', 'box', { id }));
    expect(summary(backlog.take())).toEqual(['change box', 'change box']);

    for (let id = 0; id < 1000; id++) {
      backlog.add(put(view, 'machine', 'box', { id: `${id}` }));
      backlog.add(put(view, 'machine', 'reused', {}, { uid: `${id}` }));
    }
    const merged = backlog.take();
    expect(summary(merged)).toEqual(['remove reused', 'change box', 'change reused']);
    expect(merged.map(({ entity }) => entity.uid)).toEqual(['reused', 'box', '999']);
  });
});

describe('status', () => {
  const view = new ModelView();
  put(view, 'machine', 'box', { id: '3', instance: state('ProvisioningError', 'no \x1b]0;title\x07room\nhere') });
  put(view, 'application', 'web');
  put(view, 'unit', 'web-10', { agent: state('Error', 'hook failed: "install"'), workload: state('Active') });
  put(view, 'unit', 'web-2');
  put(view, 'unit', 'orphan-0');
  const document = statusDocument(view.snapshot(), FACTS);

  it("uses Juju's spellings and order, and shows a unit whose Application is missing", () => {
    expect(document.machines[3]?.['machine-status'].current).toBe('provisioning error');
    expect(Object.keys(document.applications)).toEqual(['orphan', 'web']);
    expect(Object.keys(document.applications.web!.units!)).toEqual(['web/2', 'web/10']);
    expect(document.applications.web?.units?.['web/10']).toMatchObject({
      'workload-status': { current: 'error', message: 'hook failed: "install"', since: '09 Jun 2025 11:14:50Z' },
      'juju-status': { current: 'idle' },
    });
  });

  it('keeps escapes and line breaks in a message from the terminal', () => {
    expect(statusTables(document, {}, false)).toMatch(/^3 +pending +pending +no room here\n$/m);
  });

  it.each([
    ['Idle', 'WaitingToUpgrade', 'its turn', '(its turn) serving'],
    ['Idle', 'RunningHooks', 'a lease', '(a lease) serving'],
    ['Idle', 'Paused', 'paused; serving', 'paused; serving'],
    ['Idle', 'WorkloadWaiting', 'no reason', 'serving'],
    ['Idle', 'FirewallFailed', 'no rules', 'no rules'],
    ['Idle', 'Ready', 'all hooks have run', 'serving'],
    ['Executing', 'RunningHooks', 'running start', 'serving'],
  ])('gives a unit that is %s, for the reason %s, its cause once', (agent, reason, message, shown) => {
    const own = new ModelView();
    const ready = { ...having('Ready').conditions[0], status: reason === 'Ready' ? 'True' : 'False', reason, message };
    put(own, 'unit', 'web-0', { agent: state(agent), workload: state('Active', 'serving'), conditions: [ready] });
    const tables = statusTables(statusDocument(own.snapshot(), FACTS), hiddenCauses(own.snapshot()), false);
    expect(/^web\/0 +active +\w+ +(.*)$/m.exec(tables)?.[1]).toBe(shown);
  });

  it.each([
    ['web/2', ['box', 'web', 'web-2']],
    ['w*/1*', ['box', 'web', 'web-10']],
    ['3', ['box', 'web', 'web-10', 'web-2', 'orphan-0']],
    ['we', []],
    ['web*web', []],
  ])('keeps what %s matches', (pattern, names) => {
    expect(filterSnapshot(view.snapshot(), [pattern]).map(({ name }) => name)).toEqual(names);
  });
});

describe('waiting', () => {
  const obstacles = (view: ModelView) => progressOf(view.snapshot(), view.snapshot()).obstacles;

  it('does not give up on a Stalled machine while an edit of its Cloud is unread', () => {
    const view = new ModelView();
    put(view, 'machine', 'box', having('Stalled'));
    expect(obstacles(view)).toMatchObject([{ subject: 'machine box', stalled: true }]);
    put(view, 'cloud', 'default', having('Ready'), { generation: 2 });
    expect(obstacles(view).map(({ stalled }) => stalled)).toEqual([false, false]);
  });

  it("does not pass while an Application's Ready is for earlier content of its Charm", () => {
    const view = new ModelView();
    put(view, 'charm', 'test', { ...having('Ready'), digest: 'new' });
    put(view, 'application', 'web', { ...having('Ready'), charmDigest: 'old' });
    expect(obstacles(view)).toMatchObject([{ subject: 'application web' }]);
    put(view, 'application', 'web', { ...having('Ready'), charmDigest: 'new' });
    expect(obstacles(view)).toEqual([]);
  });
});
