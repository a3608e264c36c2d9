import { expect } from 'vitest';
import { conditionOf, holds } from '../../../src/api/resource.js';
import { ignoring } from '../../../src/kube/errors.js';
import { isDeleting } from '../../../src/kube/objects.js';
import { ProviderError } from '../../../src/providers/error.js';
import { machine, relation, task } from '../../support/manifests.js';
import { BAD_GREETING, type CharmName, deployment } from './charms.js';
import type { Rig, Trouble } from './rig.js';
import { expectReady, foundations, unitsOf } from './story.js';

const PRINCIPALS = ['web', 'db'] as const;
const RELATIONS = { 'web-db': ['web', 'db'], 'db-log': ['db', 'log'] } as const;
const COLLECTIONS = ['secrets', 'units', 'machines', 'applications', 'relations', 'tasks', 'charms', ''];

const pick = <T>(items: readonly T[], n: number) => items[n % items.length];

/** What the user wants, kept apart from the cluster. `mend` holds the cluster to it. */
export class Player {
  readonly applications = new Map<CharmName, { replicas: number; greeting: string }>();
  readonly relations = new Set<keyof typeof RELATIONS>();
  readonly versions = { web: 1, db: 1, log: 1 };
  #serial = 0;

  constructor(readonly rig: Rig) {}

  next() {
    return ++this.#serial;
  }

  async begin() {
    await this.rig.apply(...foundations(this.rig), machine('box'));
    for (const name of ['web', 'db', 'log'] as const) await this.want(name, {});
    for (const name of ['web-db', 'db-log'] as const) await this.relate(name);
  }

  async want(name: CharmName, change: { replicas?: number; greeting?: string }) {
    const before = this.applications.get(name);
    const { replicas, greeting } = { replicas: 1, greeting: 'hello', ...before, ...change };
    if (before && replicas < before.replicas) this.allow(name, before.replicas - replicas);
    this.applications.set(name, { replicas, greeting });
    const placed = name === 'log' ? {} : { replicas, placement: [{ machine: 'box' }] };
    await this.rig.apply(deployment(name, { ...placed, config: { greeting } }));
  }

  relate(name: keyof typeof RELATIONS) {
    this.relations.add(name);
    return this.rig.apply(relation(name, ...RELATIONS[name]));
  }

  /** A subordinate goes with its principal. */
  allow(name: string, count: number) {
    this.rig.allow({ [name]: count, ...(name === 'db' && { log: Infinity }) });
  }

  async remove(kind: string, name: string, force = false) {
    this.rig.asked.force ||= force;
    await this.rig.delete(kind, name).catch(ignoring(404, 409));
    if (force) await this.rig.annotate(kind, name, 'force-delete').catch(ignoring(404));
  }

  /** The next `count` steps suffer `trouble`, once `after` have gone by. */
  trouble(trouble: Trouble, after: number, count: number) {
    const earlier = this.rig.troubles;
    let seen = 0;
    this.rig.troubles = (step) => earlier(step) ?? (++seen > after && seen <= after + count ? trouble : undefined);
  }

  /** Ends every fault, and does what the docs tell a user to. Then all must be as wanted. */
  async mend() {
    const { rig } = this;
    Object.assign(rig, { cloudFaults: {}, isCloudDown: false, troubles: () => undefined });
    rig.proxy.faults.delays = undefined;
    await rig.annotate('Namespace', rig.namespace, 'paused', null);
    for (const [name, { greeting }] of this.applications)
      if (greeting === BAD_GREETING) await this.want(name, { greeting: `mended-${this.next()}` });
    await rig.settle(async () => {
      await this.#attend();
      this.#expectAsWanted();
    });
  }

  /** An apply that came while its object was being deleted has to be made again. */
  async #attend() {
    const { rig } = this;
    if (!rig.history.find('Machine', 'box')) await rig.apply(machine('box'));
    for (const name of this.applications.keys()) if (!rig.history.find('Application', name)) await this.want(name, {});
    for (const name of this.relations) if (!rig.history.find('Relation', name)) await this.relate(name);
    for (const each of rig.history.all('Machine')) {
      const isStuck = holds(each, 'Stalled') || each.status.instance?.state === 'Stopped';
      if (isStuck && each.metadata.annotations['billet.dev/retry'] === each.status.handledRetry)
        await rig.annotate('Machine', each.metadata.name, 'retry', String(this.next())).catch(ignoring(404));
    }
  }

  #expectAsWanted() {
    const { rig, applications, relations } = this;
    expect(rig.names('Application')).toEqual([...applications.keys()].sort());
    expect(rig.names('Relation')).toEqual([...relations].sort());
    for (const [name, { replicas }] of applications) {
      const principals = relations.has('db-log') ? (applications.get('db')?.replicas ?? 0) : 0;
      const versions = Array(name === 'log' ? principals : replicas).fill(String(this.versions[name]));
      if (name === 'log' && relations.has('db-log') && !applications.has('db'))
        expect(conditionOf(rig.get('Application', name), 'Ready')?.reason).toBe('WaitingForPrincipal');
      else expectReady(rig, `Application ${name}`);
      expect(
        unitsOf(rig, name).map(({ status }) => status.version),
        `the units of ${name}`,
      ).toEqual(versions);
    }
    for (const name of relations)
      if (RELATIONS[name].every((end) => applications.has(end))) expectReady(rig, `Relation ${name}`);
    const used = new Set(['box', ...rig.history.all('Unit').map(({ spec }) => spec.machineRef.name)]);
    expect(rig.names('Machine').sort()).toEqual([...used].sort());
    for (const name of used) expectReady(rig, `Machine ${name}`);
    const leaving = ['Machine', 'Application', 'Unit', 'Relation'].flatMap((kind) => rig.history.all(kind));
    expect(leaving.filter(isDeleting).map(({ metadata }) => metadata.name)).toEqual([]);
    for (const each of rig.history.all('Task'))
      expect(each.status.finishedAt ?? conditionOf(each, 'Ready')?.reason, each.metadata.name).toMatch(
        /^\d|UnitNotFound/,
      );
  }
}

type Move = (player: Player, n: number) => unknown;

const EDITS: Record<string, Move> = {
  scale: (player, n) => player.want(pick(PRINCIPALS, n)!, { replicas: (n >> 1) % 4 }),
  configure: (player, n) => player.want(pick(['web', 'db', 'log'] as const, n)!, { greeting: `hi-${player.next()}` }),
  misconfigure: (player, n) => player.want(pick(PRINCIPALS, n)!, { greeting: BAD_GREETING }),
  upgrade({ rig, versions }, n) {
    const name = pick(['web', 'db', 'log'] as const, n)!;
    return rig.apply(rig.charmOf(name, ++versions[name]));
  },
  relate: (player, n) => player.relate(n % 2 ? 'web-db' : 'db-log'),
  unrelate(player, n) {
    const name = n % 2 ? 'web-db' : 'db-log';
    player.relations.delete(name);
    player.rig.asked.unrelate = true;
    if (name === 'db-log') player.allow('log', Infinity);
    return player.remove('Relation', name);
  },
  removeApplication(player, n) {
    const name = pick(['web', 'db', 'log'] as const, n)!;
    player.applications.delete(name);
    player.allow(name, Infinity);
    return player.remove('Application', name, n % 4 === 0);
  },
  removeUnit(player, n) {
    const name = pick(player.rig.names('Unit'), n);
    if (name) player.allow(name.split('-')[0]!, 1);
    return name && player.remove('Unit', name, n % 4 === 0);
  },
  removeBox(player, n) {
    for (const name of PRINCIPALS) player.allow(name, 1);
    player.rig.asked.machines.add('box');
    return player.remove('Machine', 'box', n % 4 === 0);
  },
  runTask(player, n) {
    const name = pick(player.rig.names('Unit'), n);
    return name && player.rig.apply(task(`task-${player.next()}`, { unitRef: { name }, action: 'backup' }));
  },
  pause: ({ rig }, n) => rig.annotate('Namespace', rig.namespace, 'paused', n % 2 ? 'true' : null),
};

const CLOUD_FAULTS: Record<string, Move> = {
  refuse({ rig }, n) {
    const error = new ProviderError(n % 2 ? 'quota' : 'capacity', `no room for number ${n}`);
    rig.cloudFaults = { refuse: (operation) => (operation === 'ensure' ? error : undefined) };
  },
  failLate({ rig }, n) {
    rig.cloudFaults = { failLate: () => ({ state: 'failed', message: `disk ${n} broke` }) };
  },
  outage({ rig }) {
    rig.isCloudDown = true;
    rig.cloudFaults = { refuse: () => new ProviderError('unavailable', 'the region is down') };
  },
  terminate(player, n) {
    const instance = pick([...player.rig.memory.instances.values()], n);
    if (!instance) return undefined;
    const { machine } = instance.launch;
    for (const name of PRINCIPALS) if (machine === 'box' || machine.startsWith(name)) player.allow(name, 1);
    return player.rig.terminate(instance.id);
  },
  powerOff: ({ rig: { memory } }, n) => memory.setPower(pick([...memory.instances.keys()], n) ?? '', false),
};

const NETWORK_FAULTS: Record<string, Move> = {
  crash: (player, n) => player.trouble({ crash: n % 2 ? 'before' : 'after' }, n, 1),
  loseReplies: (player, n) => player.trouble({ lose: 'reply' }, n, 3),
  refuseWrites: (player, n) => player.trouble({ refuse: pick([409, 429, 500], n)! }, n, 4),
  delay: ({ rig }, n) => (rig.proxy.faults.delays = (path) => path.endsWith(pick(COLLECTIONS, n)!)),
  breakWatches: ({ rig }, n) => rig.proxy[n % 2 ? 'cut' : 'expire'](),
  disturbWatchers: ({ rig }, n) => rig.watchersProxy[pick(['stall', 'cut', 'expire'] as const, n)!](),
};

export const MOVES = { ...EDITS, ...CLOUD_FAULTS, ...NETWORK_FAULTS };
