import { describe, expect, test } from 'vitest';
import { API_VERSION, FINALIZER, labels } from '../../src/api/names.js';
import { LEADER_PROMISE_MS } from '../../src/protocol/requests.js';
import { cloud, machine, placedOn, relation, task } from '../support/manifests.js';
import { eventually } from '../support/wait.js';
import { deployment } from './support/charms.js';
import { type Rig, withRig } from './support/rig.js';
import { deploy, expectReady, expectReason, foundations, play, relate, unitsOf } from './support/story.js';

const runsOf = ({ fleet }: Rig, kind: string) => fleet.hooks.filter(({ event }) => event.kind === kind);

async function deployDb(rig: Rig, spec: object) {
  await rig.apply(...foundations(rig), deployment('db', spec));
  await rig.settle(() => expectReady(rig, 'Application db'));
}

describe.concurrent('narrow windows', () => {
  test("a leader's first commit reaches its successor, though it is stored only once the leader is leaving", () =>
    withRig(async (rig) => {
      rig.fleet.hangs = (_, { kind }) => kind === 'leader-elected';
      await rig.apply(...foundations(rig), machine('box'), deployment('db', placedOn('box')));
      await rig.settle(() => expect(rig.fleet.hanging.size).toBe(1));
      rig.troubles = (step) => (step === 'POST secrets' ? { refuse: 500 } : undefined);
      rig.fleet.resumeHooks();
      await rig.waitFor(() => expectReason(rig, 'Unit', 'db-0', 'WriteRefused'));
      rig.allow({ db: 1 });
      await rig.delete('Unit', 'db-0');
      await rig.waitFor(() => expect(rig.get('Unit', 'db-0').status.observedGeneration).toBe(2));
      // Its teardown waits for that commit, and it says so.
      expectReason(rig, 'Unit', 'db-0', 'WriteRefused');
      rig.troubles = () => undefined;
      await rig.settle(() => expectReady(rig, 'Unit db-1'));
      expect(runsOf(rig, 'leader-elected').at(-1)).toMatchObject({ unit: 'db-1', learned: 'db-0' });
    }));

  test('a unit whose commit was stored, though the reply was lost, does not stay WriteRefused', () =>
    withRig(async (rig) => {
      rig.fleet.hangs = (_, { kind }) => kind === 'leader-elected';
      await rig.apply(...foundations(rig), deployment('db'));
      await rig.settle(() => expect(rig.fleet.hanging.size).toBe(1));
      rig.troubles = (step) => (step === 'POST secrets' ? { lose: 'reply' } : undefined);
      rig.fleet.resumeHooks();
      await rig.settle(() => expectReady(rig, 'Application db'));
    }));

  test("a leader's lease runs its course while its Application is missing, as in a restore", () =>
    withRig(async (rig) => {
      await deployDb(rig, { replicas: 2 });
      const [{ unit: leader, instance }] = runsOf(rig, 'leader-elected') as [Rig['fleet']['hooks'][number]];
      await rig.stopOperator();
      await rig.erase('Application', 'db');
      await rig.startOperator();
      await rig.settle(() => expectReason(rig, 'Unit', leader, 'ApplicationNotFound'));

      const cutAt = rig.clock.elapsed();
      await rig.memory.setPower(instance, false);
      while (
        runsOf(rig, 'leader-elected').every(({ unit }) => unit === leader) &&
        rig.clock.elapsed() < cutAt + 600_000
      )
        await rig.lull().then(() => rig.clock.skip(1000));
      expect(rig.clock.elapsed() - cutAt).toBeGreaterThanOrEqual(LEADER_PROMISE_MS);
      expect(runsOf(rig, 'leader-elected').at(-1)).toMatchObject({
        unit: expect.not.stringMatching(leader),
        learned: leader,
      });
    }));

  test('a subordinate does not outlive its principal, whether that vanished under it or just before it was made', () =>
    withRig(async (rig) => {
      await play(rig, deploy, relate);
      const { incarnation } = rig.get('Unit', 'log-0').spec;
      rig.allow({ db: 1, log: 1 });
      rig.asked.force = true;
      // Otherwise the operator could put the finalizer back in between.
      rig.proxy.faults.delays = (path) => path.endsWith('units');
      await rig.erase('Unit', 'db-0');
      await rig.settle(() => expect(rig.names('Unit')).toEqual(['db-1', 'log-1', 'web-0', 'web-1']));
      expect(runsOf(rig, 'remove').map(({ unit }) => unit)).toEqual(['log-0']);
      rig.proxy.faults.delays = undefined;

      const marks = { [labels.application]: 'log', [labels.incarnation]: incarnation, [labels.machine]: 'box' };
      const metadata = { name: 'log-2', labels: marks, finalizers: [FINALIZER] };
      const spec = { incarnation, machineRef: { name: 'box' }, principalRef: { name: 'db-0' } };
      await rig.apply({ apiVersion: API_VERSION, kind: 'Unit', metadata, spec } as never);
      await rig.gone('Unit', 'log-2');
      await rig.settle(() => expectReady(rig, 'Application log'));
    }));

  test('a relation breaks though its record is stored only once its Application has been deleted', () =>
    withRig(async (rig) => {
      await deployDb(rig, { replicas: 0 });
      await rig.apply(deployment('web', { replicas: 0 }));
      await rig.settle(() => expectReady(rig, 'Application web'));
      const [asked, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      rig.proxy.faults.holds = ({ method, path }) =>
        method === 'POST' && path.endsWith('secrets') ? (asked.resolve(), released.promise) : undefined;
      await rig.apply(relation('web-db', 'web', 'db'));
      await asked.promise;
      await rig.delete('Application', 'web');
      await eventually(() => expect(rig.names('Application')).toEqual(['db']));
      released.resolve();
      await rig.settle(() => expectReason(rig, 'Relation', 'web-db', 'ApplicationNotFound'));
    }));

  test('a halted rollout stays halted while the failed hook is being retried, however slowly', () =>
    withRig(async (rig) => {
      await deployDb(rig, { replicas: 3 });
      rig.fleet.fails = (_, { kind }) => kind === 'upgrade-charm';
      await rig.apply(rig.charmOf('db', 2));
      await rig.settle(() => expectReason(rig, 'Application', 'db', 'HookFailed'));
      const { name } = unitsOf(rig, 'db').find(({ status }) => status.lastFailure)!.metadata;

      rig.fleet.fails = () => false;
      rig.fleet.hangs = (unit) => unit === name;
      await rig.annotate('Unit', name, 'retry', '1');
      await rig.settle(() => expect(rig.get('Unit', name).status.agent.state).toBe('Executing'));
      await rig.patch('Application', 'db', { spec: { upgrade: { maxUnavailable: 2 } } });
      await rig.settle();
      expect(runsOf(rig, 'upgrade-charm')).toEqual([]);
      rig.fleet.resumeHooks();
      await rig.settle(() => expectReady(rig, 'Application db'));
    }));

  test('an invalid Task does not run when a later charm has its action, but only when it is edited', () =>
    withRig(async (rig) => {
      await deployDb(rig, {});
      await rig.apply(task('purge', { unitRef: { name: 'db-0' }, action: 'purge' }));
      await rig.settle(() => expectReason(rig, 'Task', 'purge', 'InvalidTask'));
      await rig.patch('Charm', 'db', { spec: { files: { 'actions.yaml': 'purge: {}\n', version: '2' } } });
      await rig.settle(() => expect(rig.get('Unit', 'db-0').status.version).toBe('2'));
      rig.crash();
      await rig.settle(() => expectReason(rig, 'Task', 'purge', 'InvalidTask'));
      expect(rig.fleet.actionsRun()).toEqual([]);
      await rig.patch('Task', 'purge', { spec: { params: {} } });
      await rig.settle(() => expectReady(rig, 'Task purge'));
    }));

  test('a retry that is waiting when the operator starts does not reboot a healthy Machine', () =>
    withRig(async (rig) => {
      await rig.apply(cloud(), machine('box'));
      await rig.settle(() => expectReady(rig, 'Machine box'));
      await rig.stopOperator();
      await rig.annotate('Machine', 'box', 'retry', '1');
      await rig.startOperator();
      await rig.settle();
      expect(rig.memory.calls.restart).toBe(0);
    }));

  test('a retry restarts a stopped instance though the operator dies just before it asks the cloud', () =>
    withRig(async (rig) => {
      await rig.apply(...foundations(rig), machine('box'));
      await rig.settle(() => expectReady(rig, 'Machine box'));
      await rig.memory.setPower(rig.instanceOf('box'), false);
      await rig.settle();
      rig.troubles = (step) =>
        step === 'cloud restart' && rig.memory.calls.restart === 1 ? { crash: 'before' } : undefined;
      await rig.annotate('Machine', 'box', 'retry', '1');
      await rig.settle(() => expectReady(rig, 'Machine box'));
    }));
});
