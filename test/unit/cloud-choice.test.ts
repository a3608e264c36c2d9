import { describe, expect, test } from 'vitest';
import { type CloudSpec, locationOf } from '../../src/api/cloud.js';
import type { Constraints } from '../../src/api/constraints.js';
import { audiencesOf, type Expose, exposeOf } from '../../src/api/expose.js';
import { toIngressRule, unitRules } from '../../src/controllers/firewall/rules.js';
import { rank } from '../../src/controllers/instance/spread.js';
import { replies } from '../../src/protocol/requests.js';
import type { Needs } from '../../src/providers/provider.js';
import { requireAmbientIdentity } from '../../src/providers/shared/ambient.js';
import { cached } from '../../src/providers/shared/cache.js';
import { choose } from '../../src/providers/shared/choice.js';
import { isOwned, launchTags, sharedName } from '../../src/providers/shared/ownership.js';

const type = (name: string, cores: number, gib: number, more: object = {}) => ({
  name,
  cores,
  memoryBytes: gib * 2 ** 30,
  arch: 'amd64',
  ...more,
});
const CATALOGUE = {
  types: [
    type('large', 8, 16, { rootDiskBytes: 50 * 2 ** 30 }),
    type('tiny', 1, 0.5),
    type('small', 2, 2, { zones: ['a'] }),
    type('arm', 2, 4, { arch: 'arm64' }),
    type('gpu', 64, 256, { onlyByName: true }),
  ],
  zones: ['a', 'b'],
  subnets: [
    { id: 'front-a', cidr: '10.0.1.0/24', zone: 'a' },
    { id: 'front-b', cidr: '10.0.2.0/24', zone: 'b' },
    { id: 'db-b', cidr: '10.1.2.0/24', zone: 'b' },
  ],
};
const FRONT = { name: 'front', subnets: ['10.0.0.0/16'] };
const DB = { name: 'db', subnets: ['10.1.2.0/24', '2001:db8::/32'] };

function chosen(constraints: Constraints, needs: Partial<Needs> = {}) {
  const choices = choose(CATALOGUE, { constraints, spaces: [], excludedSpaces: [], ...needs });
  return choices.map((each) => `${each.type.name}@${each.subnet?.id}`).join(' ');
}

describe('choosing a type and a place', () => {
  test.each<[Constraints, Partial<Needs>, string]>([
    [{}, {}, 'small@front-a large@front-b large@front-a tiny@front-b tiny@front-a'],
    [{ memory: '256Mi', zones: ['b'] }, {}, 'tiny@front-b large@front-b'],
    [{ instanceType: 'arm' }, { spaces: [DB] }, 'arm@db-b'],
    [{ instanceType: 'gpu' }, { excludedSpaces: [FRONT] }, 'gpu@db-b'],
  ])('%j with %j', (constraints, needs, expected) => expect(chosen(constraints, needs)).toBe(expected));

  test.each<[Constraints, Partial<Needs>, string]>([
    [{ cores: 9 }, {}, 'cores=9 cannot be met: instance types with arch=amd64 have at most 8'],
    [{ cores: 8, rootDisk: '1Ti' }, {}, 'rootDisk=1Ti cannot be met: instance types with arch=amd64 and cores=8'],
    [{ instanceType: 'tiny', memory: '1Gi' }, {}, 'memory=1Gi cannot be met: the instance type "tiny" has 512Mi'],
    [{ arch: 's390x' }, {}, 'arch=s390x cannot be met: instance types have only amd64, arm64'],
    [{ instanceType: 'small', zones: ['b'] }, {}, '"small" is not offered in the zones b'],
    [{ zones: ['a', 'z'] }, {}, 'zone "z" not found; the cloud has a, b'],
    [{ zones: ['a'] }, { spaces: [DB] }, 'no subnet that fits is in the zones a'],
    [{}, { spaces: [FRONT, DB] }, 'spaces=front,db cannot be met'],
    [{ tags: ['fast'] }, {}, '"tags" cannot be met'],
  ])('%j with %j is refused', (constraints, needs, words) => {
    expect(() => chosen(constraints, needs)).toThrow(
      expect.objectContaining({ kind: 'invalid', message: expect.stringContaining(words) }),
    );
  });

  test('the emptiest zone leads, a failed one goes last, and a type that ran out everywhere gives way', () => {
    const plan = ['small', 'large'].flatMap((size) => ['a', 'b'].map((zone) => ({ zone, settings: { size } })));
    const order = (failure?: Parameters<typeof rank>[1]) =>
      rank(plan, failure, (zone) => (zone === 'a' ? 1 : 0)).map(({ zone, settings }) => `${settings.size}@${zone}`);
    expect(order()).toEqual(['small@b', 'small@a', 'large@b', 'large@a']);
    expect(order({ reason: 'NoCapacity', tries: 1, zones: ['b'] })[0]).toBe('small@a');
    expect(order({ reason: 'NoCapacity', tries: 2, zones: ['b', 'a'] })[0]).toBe('large@b');
    expect(order({ reason: 'InstanceFailed', tries: 2, zones: ['b', 'a'] })[0]).toBe('small@b');
  });
});

test('a catalogue is read once in its time, and a failure is not kept', async () => {
  let [time, calls] = [0, 0];
  const load = async () => (++calls === 1 ? Promise.reject(new Error('down')) : calls);
  const get = cached(load, { ttlMs: 10, now: () => time });
  const { signal } = new AbortController();
  await expect(get(signal)).rejects.toThrow('down');
  expect([...(await Promise.all([get(signal), get(signal)])), await get(signal)]).toEqual([2, 2, 2]);
  time = 10;
  expect(await get(signal)).toBe(3);
});

test('two clusters with the same names share nothing, and each still knows an instance by its key', () => {
  const owner = { namespace: 'prod', cloud: 'default' };
  const [ours, theirs] = [
    { owner, installation: 'one' },
    { owner, installation: 'two' },
  ];
  const tags = launchTags(theirs, { key: 'k', machine: 'box' });
  expect(sharedName(ours)).not.toBe(sharedName(theirs));
  expect([undefined, 'other', 'k'].map((key) => isOwned(ours, tags, key))).toEqual([false, false, true]);
});

test("the operator's identity needs the administrator's leave, and never goes to a Cloud's own endpoint", () => {
  const check = (mayUseAmbientIdentity: boolean, endpoint?: string) => () =>
    requireAmbientIdentity({ owner: { namespace: 'prod', cloud: 'c' }, mayUseAmbientIdentity }, { endpoint });
  expect(check(true)).not.toThrow();
  expect(check(false)).toThrow('not allowed in the namespace "prod" (--ambient-identity-namespaces)');
  expect(check(true, 'https://127.0.0.1')).toThrow('needs a credentialsRef, as it sets "endpoint"');
});

describe('the rules for an exposed unit', () => {
  const opened = { ports: ['80/tcp', '9000/tcp', '0-70000/tcp', 'x y'], portEndpoints: { '9000/tcp': ['admin'] } };
  const [A, B] = ['192.0.2.0/24', '2001:db8::/32'];

  test.each<[Expose, string[]]>([
    [{ cidrs: ['192.0.2.7/24', A] }, [`80/tcp ${A}`, `9000/tcp ${A}`]],
    [{ endpoints: { www: { cidrs: [A] } } }, [`80/tcp ${A}`]],
    [
      { cidrs: [A], endpoints: { admin: { cidrs: ['2001:DB8:0::1/32'] } } },
      [`80/tcp ${A}`, `80/tcp ${B}`, `9000/tcp ${B}`],
    ],
    [{ spaces: ['empty'] }, []],
  ])('%j', (expose, rules) => {
    expect(unitRules(opened, expose, [{ name: 'empty', subnets: [] }])).toEqual(rules);
    expect(exposeOf(audiencesOf(expose))).toEqual(expose);
  });

  test('everyone stays exposed when an endpoint is added, and ICMP has no ports', () => {
    expect(exposeOf({ '': {}, admin: { cidrs: [A] } })).toMatchObject({ cidrs: ['0.0.0.0/0', '::/0'] });
    expect(toIngressRule(`icmp ${A}`)).toEqual({ protocol: 'icmp', cidr: A });
  });
});

test.each([
  [{ local: {} }, {}],
  [{ aws: { region: 'eu-west-1' } }, { region: 'eu-west-1' }],
  [{ aws: { region: 'r', endpoints: { ec2: 'https://ec2.test' } } }, { region: 'r', endpoint: 'https://ec2.test' }],
  [
    { azure: { location: 'r', endpoints: { resourceManager: 'https://arm.test' } } },
    { region: 'r', endpoint: 'https://arm.test' },
  ],
  [{ openstack: { region: 'r' } }, { region: 'r' }],
  [{ lxd: { endpoint: 'https://lxd.test' } }, { endpoint: 'https://lxd.test' }],
  [{ maas: { endpoint: 'https://maas.test' } }, { endpoint: 'https://maas.test' }],
])('credential-get tells where the Cloud %j is', (spec, location) => {
  const credential = { type: '', name: '', credential: { 'auth-type': 'empty', attrs: {} } };
  const reply = replies.credential.parse({ ...credential, ...locationOf(spec as CloudSpec) });
  expect(reply).toEqual({ ...credential, ...location });
});
