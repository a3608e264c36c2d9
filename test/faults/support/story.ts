import { expect } from 'vitest';
import { kinds } from '../../../src/api/kinds.js';
import { labels } from '../../../src/api/names.js';
import { conditionOf, holds } from '../../../src/api/resource.js';
import { cloud, machine, placedOn, relation, secret, task } from '../../support/manifests.js';
import { deployment } from './charms.js';
import type { Rig } from './rig.js';

export interface Chapter {
  name: string;
  act(rig: Rig): Promise<unknown>;
  /** Throws until what the act asked for has happened. */
  ends(rig: Rig): unknown;
}

export const EVERY_UNIT = { web: Infinity, db: Infinity, log: Infinity };

export function expectReady(rig: Rig, ...objects: string[]) {
  for (const [kind, name] of objects.map((each) => each.split(' ') as [string, string]))
    expect(holds(rig.get(kind, name), 'Ready'), `${kind} ${name} is Ready`).toBe(true);
}

export function expectReason(rig: Rig, kind: string, name: string, reason: string) {
  expect(conditionOf(rig.get(kind, name), 'Ready')?.reason, `the reason of ${kind} ${name}`).toBe(reason);
}

export const unitsOf = (rig: Rig, application: string) =>
  rig.history.all('Unit').filter(({ metadata }) => metadata.labels[labels.application] === application);

const madeMachine = (rig: Rig) => unitsOf(rig, 'web').find(({ spec }) => spec.ownsMachine)!.spec.machineRef.name;

export const foundations = (rig: Rig) => [
  secret('keys', { key: 'the-key' }),
  // Skipping through backoff adds up.
  cloud({ credentialsRef: { name: 'keys' }, joinTimeoutSeconds: 86_400 }),
  rig.charmOf('web'),
  rig.charmOf('db'),
  rig.charmOf('log'),
];

export const deploy: Chapter = {
  name: 'deploy',
  act: (rig) =>
    rig.apply(
      ...foundations(rig),
      machine('box'),
      deployment('web', { replicas: 2, placement: [{ machine: 'box' }] }),
      deployment('db', placedOn('box')),
    ),
  ends: (rig) => expectReady(rig, 'Application web', 'Application db'),
};

export const relate: Chapter = {
  name: 'relate',
  act: (rig) => rig.apply(relation('web-db', 'web', 'db'), relation('db-log', 'db', 'log'), deployment('log')),
  ends: (rig) => expectReady(rig, 'Relation web-db', 'Relation db-log', 'Application log', 'Unit log-0'),
};

export const runTask: Chapter = {
  name: 'task',
  act: (rig) => rig.apply(task('backup', { unitRef: { name: 'db-0' }, action: 'backup' })),
  ends: (rig) => expectReady(rig, 'Task backup'),
};

/** The life of a model. Each chapter begins at rest. */
export const STORY: Chapter[] = [
  deploy,
  relate,
  runTask,
  {
    name: 'upgrade',
    act: (rig) => rig.apply(rig.charmOf('web', 2)),
    ends: (rig) => expect(unitsOf(rig, 'web').map(({ status }) => status.version)).toEqual(['2', '2']),
  },
  {
    name: 'lose an instance',
    act: (rig) => (rig.allow({ web: 1 }), rig.terminate(rig.instanceOf(madeMachine(rig)))),
    ends: (rig) => (expect(rig.memory.made).toBe(3), expectReady(rig, 'Application web')),
  },
  {
    name: 'scale down',
    act: (rig) => (rig.allow({ web: 1 }), rig.patch('Application', 'web', { spec: { replicas: 1 } })),
    ends: (rig) => expect(rig.names('Machine')).toEqual(['box']),
  },
  {
    name: 'fail to provision',
    act(rig) {
      rig.cloudFaults = { failLate: () => ({ state: 'failed', message: 'the disk broke' }) };
      return rig.apply(machine('spare'));
    },
    ends: (rig) => expect(holds(rig.get('Machine', 'spare'), 'Stalled')).toBe(true),
  },
  {
    name: 'retry',
    act: (rig) => ((rig.cloudFaults = {}), rig.annotate('Machine', 'spare', 'retry', '1')),
    ends: (rig) => expectReady(rig, 'Machine spare'),
  },
  {
    name: 'restart',
    async act(rig) {
      await rig.memory.setPower(rig.instanceOf('spare'), false);
      await rig.settle(() => expectReason(rig, 'Machine', 'spare', 'InstanceStopped'));
      await rig.annotate('Machine', 'spare', 'retry', '2');
    },
    ends: (rig) => expectReady(rig, 'Machine spare'),
  },
  {
    name: 'force',
    async act(rig) {
      rig.fleet.hangs = (unit, { kind }) => unit === 'db-0' && kind === 'relation-departed';
      rig.allow({ db: 1, log: 1 });
      rig.asked.force = true;
      await rig.delete('Application', 'db');
      await rig.rest(() => expect([...rig.fleet.hanging.keys()]).toEqual(['db-0']));
      await rig.annotate('Application', 'db', 'force-delete');
    },
    ends: (rig) => expect([rig.names('Application'), rig.fleet.hanging.size]).toEqual([['log', 'web'], 0]),
  },
  {
    name: 'delete the namespace',
    async act(rig) {
      rig.allow(EVERY_UNIT);
      rig.asked.machines = new Set(['box', 'spare']);
      await rig.delete('Namespace', rig.namespace);
    },
    async ends(rig) {
      expect(kinds.flatMap(({ kind }) => rig.names(kind))).toEqual([]);
      expect((await rig.secrets()).map(({ metadata }) => metadata.name)).toEqual([]);
    },
  },
];

/** Hooks whose number depends on who came first, or on how changes happened to merge. */
const UNCOUNTED = /^(leader-|relation-(changed|joined|departed)|update-status)/;

/** How things stand, less what may differ between two clean runs: ids, times, who leads, and the numbers of units. */
export async function outcomeOf(rig: Rig) {
  const mask = (name: string) => name.replace(/\b(web|db|log)-\d+(-[a-z0-9]{5})?/, '$1-n');
  const objects = kinds.flatMap(({ kind }) =>
    rig.history.all(kind).map((object) => {
      const { instance, agent, workload, version, replicas, state } = object.status;
      const fields = [conditionOf(object, 'Ready')?.reason, instance?.state, agent?.state, workload?.state, version];
      return [kind, mask(object.metadata.name), ...fields, replicas, state, ...object.metadata.finalizers]
        .filter((each) => each !== undefined)
        .join(' ');
    }),
  );
  const lives = [...new Set(rig.fleet.hooks.map(({ id }) => id))].map((id) => {
    const runs = rig.fleet.hooks.filter((run) => run.id === id && !UNCOUNTED.test(run.event.kind));
    const life = runs.map(({ event }) => event.kind).join(' ');
    // The units of db and log are forced, wherever their teardown has got to.
    return `${mask(runs[0]!.unit)}: ${id.startsWith('web') ? life : life.replace(/ (relation-broken|stop).*/, '')}`;
  });
  return {
    objects: objects.sort(),
    // A unit has a record only once it has had something to share.
    secrets: (await rig.secrets())
      .map(({ metadata }) => mask(metadata.name))
      .filter((name) => !name.startsWith('billet-unit-'))
      .sort(),
    lives: lives.sort(),
    instances: { made: rig.memory.made, left: rig.memory.instances.size },
    actions: rig.fleet.actionsRun().length,
  };
}

export type Outcome = Awaited<ReturnType<typeof outcomeOf>>;

export async function play(rig: Rig, ...chapters: Chapter[]) {
  for (const { name, act, ends } of chapters) {
    try {
      await act(rig);
      await rig.settle(() => ends(rig));
    } catch (error) {
      throw Object.assign(error as Error, { message: `in "${name}": ${(error as Error).message}` });
    }
  }
}

/** The story with no faults: the steps that each chapter took, and how it ended. */
export async function playClean(rig: Rig) {
  const chapters: { steps: string[]; outcome: Outcome }[] = [];
  for (const chapter of STORY) {
    const from = rig.steps.length;
    await play(rig, chapter);
    chapters.push({ steps: rig.steps.slice(from), outcome: await outcomeOf(rig) });
  }
  return chapters;
}
