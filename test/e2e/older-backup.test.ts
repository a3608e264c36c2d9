import { expect, test } from 'vitest';
import { backUp, erase } from '../support/backups.js';
import { application, relation, secret } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { exec, instanceOf, onMachine } from '../support/on-machine.js';
import { eventually } from '../support/wait.js';

// The model goes on after its backup, so its agents know of more than the restored records do.

const FILES = { 'metadata.yaml': 'name: test\nprovides: {server: sql}\nrequires: {db: sql}\npeers: {ring: ring}\n' };

type Saved = Awaited<ReturnType<typeof backUp>>;

const savedAtRest = (model: Model) => model.quiet().then(() => backUp(model));
const leaderOf = (model: Model): string => model.get('Application', 'pg').status.leader;
const named = (name: string) => (each: { metadata: { name: string } }) => each.metadata.name === name;

const untilStored = (model: Model, unit: string, text: string) =>
  eventually(async () => {
    const { data } = await model.fetch('Secret', `billet-unit-${unit.replace('/', '-')}`);
    expect(atob(data['record.json'])).toContain(text);
  });

/** All but the object called `late`, which the result brings back. */
async function restore(model: Model, saved: Saved, late = '', meanwhile = async () => {}) {
  await model.quiet();
  await model.stopOperator();
  await erase(model, await backUp(model));
  await meanwhile();
  await model.apply(...saved.filter((each: Saved[number]) => !named(late)(each)));
  await model.startOperator();
  for (const { kind, metadata } of saved)
    if (kind === 'Machine') await model.until(kind, metadata.name, 'Provisioned', { status: expect.any(String) });
  return () => model.apply(...saved.filter(named(late)));
}

async function deployPair(hooks = {}) {
  const model = await startModel();
  await model.apply(model.charm(hooks, FILES), application('pg', { replicas: 2 }));
  await model.ready('Application', 'pg');
  const leader = leaderOf(model);
  await exec(model, leader, 'leader-set password=first');
  return { model, leader, follower: leader === 'pg/0' ? 'pg/1' : 'pg/0' };
}

async function moveLead(model: Model) {
  const old = leaderOf(model);
  const instance = model.host.label(instanceOf(model, old))!;
  await model.host.stop(instance);
  await model.skipUntil(() => expect([old, undefined]).not.toContain(leaderOf(model)), 1000);
  await model.host.restart(instance);
  await eventually(() => expect(model.allHooks(old).at(-1)).toBe('leader-settings-changed'));
  await model.ready('Application', 'pg');
}

test.each([false, true])(
  'leader data is back, though its writer has lost the lead (record late: %s)',
  async (isLate) => {
    const { model, leader, follower } = await deployPair();
    const saved = await savedAtRest(model);
    await moveLead(model);
    if (isLate) await moveLead(model).then(() => exec(model, leader, 'leader-set password=lost'));
    await exec(model, leader, 'relation-set -r $(relation-ids ring) role=replica');
    const finish = await restore(model, saved, isLate ? `billet-unit-${leader.replace('/', '-')}` : '');
    const journal = `instances/${instanceOf(model, leader)}/juju/journal.jsonl`;
    if (isLate) await eventually(() => expect(model.read(journal)).toContain('have yet to be restored'));
    await finish();
    await untilStored(model, leader, 'replica');
    await model.ready('Application', 'pg');
    await model.quiet();
    expect(await exec(model, follower, 'leader-get password')).toBe('first');
  },
);

test('what a leader wrote in a term that the backup lacks counts for nothing in any later one', async () => {
  const { model, leader, follower } = await deployPair();
  const saved = await savedAtRest(model);
  await moveLead(model);
  await exec(model, follower, 'leader-set password=second; leader-set password=second-again');
  const finish = await restore(model, saved, `billet-unit-${leader.replace('/', '-')}`);
  await untilStored(model, follower, 'second-again');
  await finish();
  await model.ready('Application', 'pg');
  await eventually(() => exec(model, leader, 'leader-set password=third'));
  await model.quiet();
  await moveLead(model);
  expect(await exec(model, follower, 'leader-get password')).toBe('third');
});

test('a leader whose instance has gone is replaced only once its record is back', async () => {
  const { model, leader, follower } = await deployPair();
  const [saved, instance, unit] = [await savedAtRest(model), instanceOf(model, leader), leader.replace('/', '-')];
  const finish = await restore(model, saved, `billet-unit-${unit}`, () => model.host.remove(instance));
  await model.skipUntil(() => expect(model.machineOf(unit).status.instance.state).toBe('Gone'));
  await model.quiet();
  await model.unready('Application', 'pg', 'RestoreIncomplete', `waits for the Secret billet-unit-${unit}`);
  await finish();
  await model.skipUntil(() => expect(model.allHooks(follower)).toContain('leader-elected'));
  await model.ready('Unit', 'pg-2');
  expect(await exec(model, 'pg/2', 'leader-get password')).toBe('first');
});

test('a teardown that had begun is finished, and the unit is replaced', async () => {
  const model = await startModel();
  await model.apply(model.charm({ stop: model.gate('stopped') }), application('pg'));
  await model.ready('Application', 'pg');
  const saved = await savedAtRest(model);
  await model.delete('Unit', 'pg-0');
  await eventually(() => expect(model.hooks('pg/0')).toContain('stop'));
  await restore(model, saved);
  model.open('stopped');
  await model.gone('Unit', 'pg-0');
  await model.skipUntil(() => expect(model.get('Application', 'pg').status.leader).toBe('pg/1'));
  expect(model.hooks('pg/0').slice(-2)).toEqual(['stop', 'remove']);
});

test('a new relation is not shown what was written and granted for one that the backup lacks', async () => {
  const model = await startModel();
  const names = ['pg', 'web', 'other'];
  await model.apply(model.charm({}, FILES), ...names.map((name) => application(name)));
  for (const name of names) await model.ready('Application', name);
  const saved = await savedAtRest(model);
  await model.apply(relation('pg-web', 'pg:server', 'web:db'));
  const { id } = (await model.ready('Relation', 'pg-web')).status;
  const uri = await exec(model, 'pg/0', 'secret-add password=for-web');
  await exec(model, 'pg/0', `secret-grant ${uri} -r ${id}; relation-set -r ${id} password=for-web`);

  await restore(model, saved, '', () => model.apply(relation('pg-other', 'pg:server', 'other:db')));
  await model.ready('Relation', 'pg-other');
  const read = `relation-get -r $(relation-ids db) - pg/0; secret-get ${uri} password`;
  const { stdout, stderr } = await onMachine(model, 'other/0', ['billet/juju-exec', 'other/0', read]);
  expect(stdout).toContain('ingress-address');
  expect([stdout.includes('for-web'), stderr]).toEqual([false, expect.stringContaining('permission denied')]);
});

test("a reader hears of an application secret's next revision, though it tracks one that the backup lacks", async () => {
  const { model, leader, follower } = await deployPair({ 'secret-changed': 'secret-get $JUJU_SECRET_ID --refresh' });
  await model.apply(application('web'), relation('pg-web', 'pg:server', 'web:db'));
  await model.ready('Relation', 'pg-web');
  const uri = await exec(model, leader, 'secret-add password=first');
  await exec(model, leader, `secret-grant ${uri} -r $(relation-ids server)`);
  const untilRead = (password: string) =>
    eventually(async () => expect(await exec(model, 'web/0', `secret-get ${uri} password`)).toBe(password));
  await untilRead('first');
  const saved = await savedAtRest(model);
  await moveLead(model);
  await exec(model, follower, `secret-set ${uri} password=second`);
  await untilRead('second');

  const reader = model.host.label(instanceOf(model, 'web/0'))!;
  await restore(model, saved, '', () => model.host.stop(reader));
  await model.ready('Application', 'pg');
  await model.quiet();
  await exec(model, leader, `secret-set ${uri} password=third`);
  await model.host.restart(reader);
  await untilRead('third');
});

test("a user's Secret is followed while it is late, and after it has gone back a revision", async () => {
  const model = await startModel();
  const charm = model.charm({ 'secret-changed': 'secret-get --label mine --refresh' }, FILES);
  await model.apply(secret('login', { password: 'first' }), charm, application('pg'));
  await model.apply(application('web', { secretRefs: [{ name: 'login' }] }), relation('pg-web', 'pg:server', 'web:db'));
  await model.ready('Relation', 'pg-web');
  await exec(model, 'web/0', 'secret-get secret:login --label mine');
  const rotate = async (password: string) => {
    await model.patch('Secret', 'login', { stringData: { password } });
    await eventually(async () => expect(await exec(model, 'web/0', 'secret-get secret:login password')).toBe(password));
  };
  const saved = await savedAtRest(model);
  await rotate('second');

  // Its far side never becomes whole, which is no reason to hold this secret back.
  const finish = await restore(
    model,
    saved.filter((each: Saved[number]) => !named('pg-0')(each)),
    'login',
  );
  await model.unready('Application', 'web', 'SecretNotFound');
  expect(await exec(model, 'web/0', 'secret-get --label mine --refresh 2>&1 || true')).toContain('missing for now');
  await finish();
  await rotate('third');
});
