import { closeSync, openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { Board } from '../../src/agent/board.js';
import { latestCommit, withWrites } from '../../src/agent/choice/commits.js';
import type { HookEvent } from '../../src/agent/choice/event.js';
import { nextHook, upkeep } from '../../src/agent/choice/next-hook.js';
import { runOf, succeeded, withGoal } from '../../src/agent/choice/transitions.js';
import { ActionRun } from '../../src/agent/jobs/action-run.js';
import { Lease } from '../../src/agent/unit/lease.js';
import type { Operator } from '../../src/agent/link.js';
import { makeFifos } from '../../src/agent/process/fifo.js';
import { callTool } from '../../src/agent/tools/call.js';
import { type Occasion, type Services, ToolContext } from '../../src/agent/tools/context.js';
import { tools } from '../../src/agent/tools/table.js';
import { newUnitState, UnitState } from '../../src/agent/unit/state.js';
import { MAX_DEPARTED_BAGS, ToldBags } from '../../src/agent/unit/told-bags.js';
import { Commit, EMPTY_SHARED } from '../../src/protocol/data.js';
import type { Goal, UnitGoal } from '../../src/protocol/goal.js';
import { LEASE_REUSE_MS } from '../../src/protocol/requests.js';
import { MACHINE, relationGoal, release, surroundings } from '../support/goals.js';
import { scratchFolder } from '../support/scratch.js';

const HOUR = 3_600_000;

/** A started unit, web/0, with peers as relation 0 and with pg/0 in relation 7. */
class TestUnit {
  readonly board = new Board();
  readonly folder = scratchFolder();
  readonly toldBags = new ToldBags(join(this.folder, 'bags'));
  readonly neighbour = newUnitState('other', 'other/0', MACHINE);
  now = surroundings().now;
  reply: object = {};
  hasLease = true;
  state: UnitState;

  constructor(leader = 'me') {
    const storage = [{ name: 'data', count: 1, max: 2 }];
    this.state = upkeep(
      {
        ...newUnitState('me', 'web/0', MACHINE),
        installed: true,
        charmDigest: 'charm-0',
        release: release({ storage, bindings: { db: ['10.1.0.0/16'], cluster: [] } }),
        relationGoals: [relationGoal(0, 'cluster'), relationGoal(7, 'db')],
        leadership: { leader, term: 1, shared: EMPTY_SHARED },
      },
      this.world,
    );
    this.board.apply({ topic: '7/members', whole: true, entries: [['pg/0', { bag: { host: 'one' } }]] });
    this.runHooks();
  }

  get world() {
    const { addresses } = surroundings();
    return surroundings({
      now: this.now,
      storedSequence: Infinity,
      addresses: [...addresses, { ...addresses[0]!, value: '10.1.0.5', cidr: '10.1.0.0/16', interfaceName: 'eth1' }],
      topic: (name) => this.board.topic(name),
    });
  }

  /** Completes every hook that it is owed, and gives them. */
  runHooks() {
    const events: HookEvent[] = [];
    for (let event; (event = nextHook(this.state, this.world, { retryDue: true, updateStatusDue: false }));) {
      expect(events.push(event)).toBeLessThan(50);
      this.state = succeeded(this.state, runOf(this.state, event, this.world), this.world);
    }
    return events;
  }

  hook(occasion: Occasion = {}) {
    const services: Services = {
      state: () => this.state,
      change: (state) => (this.state = state),
      surroundings: () => this.world,
      operator: { ask: async () => this.reply } as Operator,
      confirmLease: async () => this.hasLease,
      toldBags: this.toldBags,
      neighbours: () => [this.neighbour],
      storageLocation: (id) => `/storage/${id}`,
      placeResource: async (name) => `/resources/${name}`,
      log: () => {},
    };
    const context = new ToolContext(services, occasion);
    const call = (line: string, input = '') => {
      const [tool, ...args] = line.split(' ');
      return callTool({ tool: tool!, args, folder: this.folder, readInput: async () => Buffer.from(input) }, context);
    };
    const text = async (line: string, input?: string) => {
      const { code, stdout, stderr } = await call(line, input);
      expect({ line, code, stderr }).toEqual({ line, code: 0, stderr: '' });
      return stdout.trimEnd();
    };
    return {
      context,
      call,
      text,
      json: async (line: string) => JSON.parse(await text(`${line} --format=json`)),
      refuses: async (line: string, code: number, words: string, input?: string) =>
        expect(await call(line, input)).toEqual({ code, stdout: '', stderr: expect.stringContaining(words) }),
      commit: () => {
        this.state = withWrites(this.state, context.writes());
        return Commit.parse(latestCommit(this.state));
      },
    };
  }
}

const inDb = (kind: string, unit?: string) => ({ event: { kind, relation: 7, endpoint: 'db', unit } as HookEvent });

test('relation-set merges files and arguments, keeps scalars as written, and is held until the hook succeeds', async () => {
  const unit = new TestUnit();
  const { text, json, commit } = unit.hook(inDb('relation-changed', 'pg/0'));
  writeFileSync(
    join(unit.folder, 'f'),
    '\uFEFFa: 010\r\nb: yes\r\nc: x\r\nprivate-address:\r\negress-subnets: null\r\n',
  );
  await text('relation-set --file f c=é=1');
  await text('relation-set -r db:7 --file -', '{"constructor": "\\ud83d\\ude00", "b": ""}');
  const bag = { a: '010', c: 'é=1', constructor: '😀', 'ingress-address': '10.1.0.5' };
  expect(await json('relation-get - web/0')).toEqual(bag);
  expect(unit.state.kept.own.bags[7]).not.toHaveProperty('a');
  expect(commit().own.bags[7]).toEqual(bag);
});

test('numbers in a JSON file stay as written', async () => {
  const { text, json } = new TestUnit().hook();
  await text('state-set --file -', '{"a": 1.10, "b": 12345678901234567890, "c": 1e999, "d": true}');
  expect(await json('state-get')).toEqual({ a: '1.10', b: '12345678901234567890', c: '1e999', d: 'true' });
});

test('relation tools follow the hooks delivered, and fail as charm libraries expect', async () => {
  const unit = new TestUnit('other');
  expect(await unit.hook(inDb('relation-joined', 'pg/1')).json('relation-list')).toEqual(['pg/0', 'pg/1']);
  expect(await unit.hook(inDb('relation-departed', 'pg/0')).json('relation-list')).toEqual([]);
  expect(await unit.hook(inDb('relation-broken')).json('relation-ids db')).toEqual([]);
  const { text, json, refuses } = unit.hook();
  expect(await text('relation-ids db')).toBe('db:7');
  expect(await json('relation-list -r 7 --app')).toBe('pg');
  expect(await json('relation-get -r 7 toString pg/0')).toBeNull();
  expect(await json('relation-get -r 7 --app - pg/0')).toEqual({});
  expect(await json('relation-model-get -r 7')).toEqual({ uuid: 'model-uuid' });
  expect(await text('relation-set --help')).toContain('--file');
  await refuses('relation-get -r 8 - pg/0', 2, 'relation not found');
  await refuses('relation-get -r 7 --app - web', 1, 'permission denied');
  await refuses('relation-set -r 7 --app a=b', 1, 'cannot write relation settings');
  await refuses('relation-set -r 7 --file -', 1, 'map of strings', 'a: {b: c}');
  await refuses('relation-set -r 7 --file -', 1, '480 KiB', JSON.stringify({ a: 'é'.repeat(250_000) }));
});

test('a bag that a hook glimpsed is told again, even if it goes back to what it was', async () => {
  const unit = new TestUnit();
  const write = (host: string) =>
    unit.board.apply({ topic: '7/members', whole: false, entries: [['pg/0', { bag: { host } }]] });
  const { text } = unit.hook();
  write('two');
  expect(await text('relation-get -r 7 host pg/0')).toBe('two');
  write('one');
  expect(await text('relation-get -r 7 host pg/0')).toBe('two');
  expect(unit.runHooks()).toEqual([inDb('relation-changed', 'pg/0').event]);
});

test('a bag that the board lacks is no older than the last that was read', async () => {
  const unit = new TestUnit();
  await unit.hook().text('relation-get -r 7 host pg/0');
  unit.board.apply({ topic: '7/members', whole: true, entries: [] });
  expect(await unit.hook().text('relation-get -r 7 host pg/0')).toBe('one');
});

test('only the bags of the units that departed last are kept', () => {
  const { toldBags } = new TestUnit();
  const names = Array.from({ length: MAX_DEPARTED_BAGS + 3 }, (_, number) => `pg/${number}`);
  for (const name of ['pg', ...names]) toldBags.write(7, name, { name });
  const members = [...names];
  for (let time = 0; members.length > 1; time += 1000) toldBags.retire(7, members.pop()!, ['pg', ...members], time);
  expect(['pg', ...names].filter((name) => !toldBags.read(7, name))).toEqual(names.slice(-2));
});

test("a leader's settings and status take effect at once, and its held writes die with its term", async () => {
  const unit = new TestUnit();
  const { text, json, commit } = unit.hook();
  await text('relation-set -r 7 --app late=1');
  await text('leader-set a=1 b=');
  await text('status-set --application=True blocked -- why');
  expect(await json('status-get --application --include-data')).toMatchObject({
    'application-status': { status: 'blocked', message: 'why', 'status-data': {} },
  });
  expect(latestCommit(unit.state).shared?.data).toMatchObject({ leaderSettings: { a: '1' }, bags: {} });
  unit.state = { ...unit.state, led: undefined, leadership: { leader: 'me', term: 3, shared: EMPTY_SHARED } };
  expect(commit().shared).toBeUndefined();
});

test('a hook that was once told that it does not lead stays a follower', async () => {
  const unit = new TestUnit();
  const { text, refuses } = unit.hook();
  unit.hasLease = false;
  expect(await text('is-leader')).toBe('False');
  unit.hasLease = true;
  await refuses('leader-set a=1', 1, 'not the leader');
  expect(await unit.hook().text('is-leader')).toBe('True');
});

test('a lease counts from when it was asked for', async () => {
  let [now, delay, asked] = [0, 0, 0];
  const ask = async () => ((now += delay), asked++, { granted: true });
  const lease = new Lease({ ask } as Operator, 'me', () => now);
  expect([await lease.confirm(1), await lease.confirm(1), asked]).toEqual([true, true, 1]);
  now += LEASE_REUSE_MS;
  delay = 60_000;
  expect([await lease.confirm(1), asked]).toEqual([false, 2]);
});

test('a hook that was promised the lead waits for an operator that is away for as long as the promise lasts', async () => {
  let now = 0;
  const ask = async () => ((now += 4000) < 12_000 ? Promise.reject(new Error('away')) : { granted: true });
  const lease = new Lease({ ask } as Operator, 'me', () => now);
  const { context, text } = new TestUnit().hook();
  await text('is-leader');
  context.services.confirmLease = (term, promisedMs) => lease.confirm(term, promisedMs);
  await text('leader-set a=1');
});

test('a new binding runs config-changed, and its address reaches the bag', async () => {
  const unit = new TestUnit();
  const address = () => unit.hook().text('relation-get -r 7 ingress-address web/0');
  expect(await address()).toBe('10.1.0.5');
  unit.state = { ...unit.state, release: { ...unit.state.release!, bindings: { db: [], cluster: [] } } };
  expect(unit.runHooks()).toEqual([{ kind: 'config-changed' }]);
  expect(await address()).toBe('10.0.0.5');
});

test('ports are normalised, and may not overlap on a machine', async () => {
  const unit = new TestUnit();
  unit.neighbour.kept.ports = { '8000-8010/tcp': ['*'] };
  const { text, refuses } = unit.hook();
  for (const args of ['443/TCP', '80', '80/tcp', 'ICMP', '8005/udp --endpoints db,cluster'])
    await text(`open-port ${args}`);
  await text('close-port 443 --endpoints db');
  expect(await text('opened-ports --endpoints')).toBe(
    'icmp (*)\n80/tcp (*)\n443/tcp (cluster)\n8005/udp (cluster, db)',
  );
  await refuses('open-port 8005', 1, 'other/0');
  await refuses('open-port 70-90', 1, '80/tcp');
  await refuses('open-port 65536', 2, 'invalid port range');
});

test("network-get gives the address in the binding's space", async () => {
  const { text, json, refuses } = new TestUnit().hook();
  expect(await text('network-get --primary-address cluster')).toBe('10.0.0.5');
  expect(await json('network-get db --ingress-address --egress-subnets')).toEqual({
    'ingress-address': '10.1.0.5',
    'egress-subnets': ['10.1.0.5/32'],
  });
  expect(parse(await text('network-get db --format yaml'))['bind-addresses']).toMatchObject([
    { interfacename: 'eth1', addresses: [{ address: '10.1.0.5', value: '10.1.0.5', cidr: '10.1.0.0/16' }] },
  ]);
  await refuses('network-get nope', 1, 'no network config found for binding');
});

test('unit-get gives the last public address that a goal had, or else the private one', async () => {
  const unit = new TestUnit();
  const after = (machine: object) => {
    const goal = { machine: { ...MACHINE, ...machine }, releases: {}, leadership: {} } as Goal;
    unit.state = withGoal(unit.state, { name: 'web/0', revisionsInUse: {} } as UnitGoal, goal, unit.world);
    expect(unit.runHooks()).toEqual([]);
    return unit.hook().text('unit-get public-address');
  };
  expect(await after({})).toBe('10.0.0.5');
  expect([await after({ publicAddress: '203.0.113.7' }), await after({})]).toEqual(['203.0.113.7', '203.0.113.7']);
  expect(await unit.hook().text('unit-get private-address')).toBe('10.0.0.5');
});

test('unit state and storage', async () => {
  const unit = new TestUnit();
  const { text, json, refuses, commit } = unit.hook({ event: { kind: 'storage-attached', storage: 'data/0' } });
  await text('state-set --file - b=2', '"a": |\n  one\n');
  await text('state-delete b');
  expect([await json('state-get'), await text('state-get b')]).toEqual([{ a: 'one\n' }, '']);
  await refuses('state-get --strict b', 1, 'not found');
  await refuses(`state-set a=${'x'.repeat(65_537)}`, 1, '64 KiB');
  expect(await text('storage-get --help')).toMatch(/^-s {2}\(= data\/0\)$/m);
  await text('storage-add data');
  await refuses('storage-add data=1', 1, 'at most 2');
  expect(await json('storage-list')).toEqual(['data/0']);
  commit();
  expect(unit.runHooks()).toEqual([{ kind: 'storage-attached', storage: 'data/1' }]);
});

test('action tools nest results, and work only in an action', async () => {
  const unit = new TestUnit();
  const action = new ActionRun('1', 'backup', { to: { path: '/x' }, count: 2 });
  const { text, json, refuses } = unit.hook({ action });
  expect([await text('action-get to.path'), await json('action-get count.no')]).toEqual(['/x', null]);
  await text('action-set a=1 a.b=2 a.c=3');
  await refuses('action-set stdout=1', 2, 'reserved');
  await refuses('action-set A_b=1', 2, 'invalid key');
  await refuses(`action-set big=${'x'.repeat(140_000)}`, 1, '128 KiB');
  await refuses('juju-reboot', 1, 'action');
  expect(action.results).toEqual({ a: { b: '2', c: '3' } });
  await unit.hook().refuses('action-get', 1, 'not running an action');
});

test("an owner's secret gains one revision a hook, and is rotated, expired and cleared away", async () => {
  const unit = new TestUnit();
  const first = unit.hook();
  const uri = await first.text('secret-add --label pw --rotate daily --expire 1h30m key=zero');
  expect(uri).toMatch(/^secret:\/\/model-uuid\/[a-v0-9]{20}$/);
  const id = uri.slice(-20);
  await first.text(`secret-set ${uri} key#base64=b25l`);
  expect(await first.json('secret-get --label pw')).toEqual({ key: 'one' });
  await first.refuses('secret-add --label pw key=x', 1, 'already exists');
  await first.refuses('secret-add k=x', 2, 'not valid');
  await first.refuses('secret-get --label nope', 1, 'not found');
  first.commit();

  unit.now += 2 * HOUR;
  expect(unit.runHooks()).toEqual([{ kind: 'secret-expired', secret: id, revision: 1 }]);
  const second = unit.hook();
  for (const value of ['two', 'three']) await second.text(`secret-set secret:${id} key=${value}`);
  expect([await second.text(`secret-get ${id} key`), await second.text(`secret-get ${id} key --peek`)]).toEqual([
    'one',
    'three',
  ]);
  await second.text(`secret-get ${id} --refresh`);
  expect(await second.json(`secret-info-get ${id}`)).toEqual({
    [id]: { revision: 2, label: 'pw', owner: 'application', rotation: 'daily', rotates: '2030-01-02T00:00:00Z' },
  });
  second.commit();
  unit.state.revisionsInUse = { [id]: [1] };
  expect(unit.runHooks()).toEqual([]);
  unit.state.revisionsInUse = { [id]: [2] };
  expect(unit.runHooks()).toEqual([{ kind: 'secret-remove', secret: id, revision: 1 }]);

  const third = unit.hook();
  await third.text(`secret-remove ${id} --revision 1`);
  await third.text(`secret-set ${id} key=three`);
  expect(third.commit().shared?.data.secrets[id]?.revisions).toEqual([{ revision: 2 }]);
  unit.now += 23 * HOUR;
  expect(unit.runHooks()).toEqual([{ kind: 'secret-rotate', secret: id, revision: 2 }]);
});

test("a hook may remove a secret's only revision and then the secret, and a later hook finds none", async () => {
  const unit = new TestUnit();
  const first = unit.hook();
  const uri = await first.text('secret-add --owner unit key=one');
  await first.text(`secret-remove ${uri} --revision 1`);
  await first.text(`secret-remove ${uri}`);
  first.commit();
  await unit.hook().refuses(`secret-remove ${uri}`, 1, 'not found');
});

test('a secret hook looks at each revision only a few times', async () => {
  const unit = new TestUnit();
  const { text, commit } = unit.hook();
  const id = (await text('secret-add --owner unit key=one')).slice(-20);
  commit();
  let looks = 0;
  const numbers = Array.from({ length: 1000 }, (_, index) => index + 1);
  unit.state.kept.own.secrets[id]!.revisions = numbers.map((number) => ({
    get revision() {
      looks++;
      return number;
    },
  }));
  unit.state.revisionsInUse = { [id]: [] };
  unit.state.secretNotices = Object.fromEntries(numbers.slice(1).map((number) => [`secret-remove ${id} ${number}`, 0]));
  expect(unit.runHooks()).toEqual([{ kind: 'secret-remove', secret: id, revision: 1 }]);
  expect(looks).toBeLessThan(20 * numbers.length);
});

test('a reader keeps the revision that it tracks until it refreshes or loses access', async () => {
  const unit = new TestUnit('other');
  unit.reply = { id: 'db', revision: 1, content: { key: 'hunter2\nsecond "line"' } };
  const first = unit.hook();
  await first.text('secret-get secret:db --label mine');
  expect(first.commit().own.tracked).toEqual({ db: 1 });

  [unit.reply, unit.state.secretRevisions] = [{ id: 'db', revision: 2, content: { key: 'new' } }, { db: 2 }];
  expect(unit.runHooks()).toEqual([{ kind: 'secret-changed', secret: 'db', revision: 2 }]);
  const { context, text, refuses } = unit.hook();
  expect(context.redactor.forStatus('bad hunter2\\nsecond \\"line\\"')).toBe('bad [redacted]\\n[redacted]');
  expect(await text('secret-get --label mine')).toContain('hunter2');
  expect(await text('secret-get --label mine --refresh')).toBe('key: new');
  await refuses('secret-set db key=x', 1, 'permission denied');
  await refuses('secret-add key=x', 1, 'not the leader');
  [unit.reply, unit.state.secretRevisions] = [{ refused: 'permission denied' }, {}];
  await refuses('secret-get db', 1, 'permission denied');
});

test("a tool writes only to a regular file, and never to one of the agent's descriptors", async () => {
  const folder = scratchFolder();
  const { text, refuses } = new TestUnit().hook();
  const [log, fifo, link] = [join(folder, 'log'), join(folder, 'fifo'), join(folder, 'link')];
  await makeFifos([fifo]);
  // With a reader, a write that should have been refused does not hang the test.
  const [own, reader] = [openSync(log, 'w'), openSync(fifo, 'r+')];
  onTestFinished(() => [own, reader].forEach((each) => closeSync(each)));
  symlinkSync(`/proc/self/fd/${own}`, link);
  for (const path of [fifo, link, `/dev/fd/${own}`]) {
    await refuses(`secret-add key=one -o ${path}`, 1, 'no regular file');
    await refuses(`state-set --file ${path}`, 1, 'no regular file');
  }
  expect([await text('secret-ids'), readFileSync(log, 'utf8')]).toEqual(['', '']);
  expect(await text('is-leader -o /dev/stdout')).toBe('True');
  for (const path of ['/dev/null', log, join(folder, 'new')]) expect(await text(`is-leader -o ${path}`)).toBe('');
  expect(readFileSync(log, 'utf8')).toBe('True\n');
});

test('values that overlap are each hidden whole', async () => {
  const { context, text } = new TestUnit().hook();
  await text('secret-add username=admin one=abcdef two=defghi three=xoxox');
  await text('relation-set -r 7 uri=postgres://admin:hunter2@db');
  expect(context.redactor.forStatus('no postgres://admin:hunter2@db for admin')).toBe('no [redacted] for [redacted]');
  expect(context.redactor.forLog('abcdefghi, xoxoxoxoxox.')).toBe('[redacted], [redacted].');
});

test.each([
  'secret-set',
  'secret-add --expire',
  'secret-add --rotate',
  'secret-add --owner',
  'secret-add --file',
  'relation-set -r',
])('a setting that slips into the place of an empty variable is not quoted by %s', async (start) => {
  const { context, call } = new TestUnit().hook();
  const { stderr } = await call(`${start} password=hunter2//x`);
  expect(stderr).toContain('password=[redacted]');
  expect(stderr).not.toContain('hunter2');
  expect(context.redactor.forStatus(`+ ${start} password=hunter2//x`)).not.toContain('hunter2');
});

test.each(['password: *hunter2', 'password: |hunter2'])(
  'the error for the file "%s" quotes none of it',
  async (file) => {
    const { stderr } = await new TestUnit().hook().call('secret-add --file -', file);
    expect(stderr).toContain('not valid YAML');
    expect(stderr).not.toContain('hunter2');
  },
);

test('any arguments to any tool give an answer or a plain error, and leave a state that can be saved', async () => {
  const words = [
    '-r',
    '7',
    'db:7',
    '0',
    '--app',
    '--file',
    '-',
    '--format=json',
    '--format=yaml',
    '--',
    '',
    'active',
    '80',
  ];
  const odd = [
    '__proto__',
    'constructor',
    '__proto__=x',
    'constructor=x',
    'a.b=c',
    'a=b',
    'key=$(x)',
    '1e99',
    'pg/0',
    'data',
  ];
  const secrets = [
    '--label',
    '--expire',
    '99999999999999h',
    '--rotate',
    '--revision',
    '--owner',
    'unit',
    'data=99999999999',
  ];
  // A word that reads as --output would write a file wherever the next word says.
  const noise = fc.string({ unit: 'binary', maxLength: 4 }).filter((word) => !word.startsWith('-'));
  const args = fc.array(fc.oneof({ arbitrary: fc.constantFrom(...words, ...odd, ...secrets), weight: 9 }, noise), {
    maxLength: 4,
  });
  const calls = fc.array(fc.tuple(fc.constantFrom(...Object.keys(tools)), args), { minLength: 10, maxLength: 20 });
  const unit = new TestUnit();
  const start = unit.state;
  await fc.assert(
    fc.property(calls, fc.constantFrom('', 'a: b', '{"__proto__": "x"}', '[', 'a: [b]'), async (lines, input) => {
      unit.state = start;
      unit.reply = { refused: 'not found', credential: { attrs: {} } };
      const { context, commit } = unit.hook({ action: new ActionRun('1', 'backup', {}), focus: { relation: 7 } });
      for (const [tool, args] of lines) {
        const call = { tool, args, folder: unit.folder, readInput: async () => Buffer.from(input) };
        const { code, stderr } = await callTool(call, context);
        expect(stderr).toMatch(code === 0 ? /^$/ : /^ERROR (?!Cannot |Invalid |.*is not (a function|iterable))./);
      }
      commit();
      const saved = JSON.stringify(unit.state);
      expect(JSON.stringify(UnitState.parse(JSON.parse(saved))).length).toBe(saved.length);
    }),
    { seed: 9, numRuns: 600 },
  );
});
