import { describe, expect, test } from 'vitest';
import { placementAt } from '../../src/api/placement.js';
import { relationName } from '../../src/api/relation-name.js';
import { readBundle } from '../../src/charm/bundle/bundle.js';
import type { Deployed } from '../../src/cli/deploy/bundle/deployed.js';
import { planBundle } from '../../src/cli/deploy/bundle/plan.js';
import { folderWith } from '../support/charm-folder.js';

async function convert(texts: string | string[], folder: string | undefined = '/bundles') {
  const files = [texts].flat().map((text, index) => ({ title: `file${index}.yaml`, text, folder }));
  const plan = await planBundle(readBundle(files), { applications: new Map() }, { dryRun: true });
  const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
  return {
    specs: plain(Object.fromEntries(plan.applications.map(({ name, spec }) => [name, spec]))),
    charms: plain(Object.fromEntries(plan.applications.map(({ name, charm }) => [name, charm.spec.charmhub]))),
    machines: plain(Object.fromEntries(plan.machines)),
    relations: plan.relations.map(relationName),
    notes: plan.notes.join('\n'),
  };
}

const SHOP = `name: shop
default-base: ubuntu@24.04/stable
applications:
  web:
    charm: nginx
    channel: 1.2/edge
    revision: 7
    num_units: 3
    to: [0, new]
    options: {motto: café, port: 80, big: 9223372036854775807}
  db: {charm: "ch:postgresql", scale: 1, series: jammy, constraints: mem=4G, to: ["0"], bindings: {"": inner}}
  logs: {charm: filebeat}
machines:
  0: {constraints: cores=2}
relations:
  - [web:db, db]
  - [logs, web]
`;

test('a bundle becomes Charms, Applications, Machines and Relations', async () => {
  const [base, placement] = ['ubuntu@24.04', [{ machine: 'shop-m0' }]];
  expect(await convert(SHOP)).toEqual({
    specs: {
      web: { replicas: 3, base, placement, config: { motto: 'café', port: 80, big: '9223372036854775807' } },
      db: { replicas: 1, base: 'ubuntu@22.04', placement, constraints: { memory: '4Gi' }, bindings: { '': 'inner' } },
      logs: { replicas: 0, base },
    },
    charms: {
      web: { name: 'nginx', channel: '1.2/edge', revision: 7, base },
      db: { name: 'postgresql', base: 'ubuntu@22.04' },
      logs: { name: 'filebeat', base },
    },
    machines: { 'shop-m0': { base, constraints: { cores: 2 } } },
    relations: ['db--web.db', 'logs--web'],
    notes: '',
  });
});

test('CRLF, a BOM, anchors and document markers change nothing', async () => {
  const anchored = `variables: {}\n${SHOP}`
    .replace('logs: {charm: filebeat}', 'logs: {<<: {charm: filebeat}}')
    .replace('to: [0, new]', 'to: [&first 0, new]')
    .replace('to: ["0"]', 'to: [*first]');
  for (const text of [
    `\uFEFF${SHOP.replaceAll('\n', '\r\n')}`,
    SHOP.replaceAll('\n', '\r'),
    anchored,
    `# shop\n---\n${SHOP}...\n---\n`,
  ])
    expect(await convert(text)).toEqual(await convert(SHOP));
});

test('old forms convert, and whatever is changed or left behind is named', async () => {
  const { specs, charms, relations, notes } = await convert(`
description: old
saas: {sso: {url: other/sso}}
services:
  host: {charm: "cs:~team/trusty/ubuntu-12", num_units: 1, to: 0, expose: true, annotations: {gui-x: "1"}}
  guest: {charm: "cs:mysql", num_units: 2, to: ["lxc:host=0", "kvm:0"], constraints: cpu-power=100 cores=1}
  store: {charm: ceph, storage: {data: "ebs,2,10G"}, options: {debug: "true"}, bindings: {"": alpha}}
  edge: {charm: haproxy, expose: true, exposed-endpoints: {"": {expose-to-cidrs: [10.0.0.0/8]}}}
machines: {0: }
relations: [[host, [guest, store]], [host, sso]]
`);
  expect(charms.host).toEqual({ name: 'ubuntu', base: 'ubuntu@14.04' });
  const inContainer = { machine: 'guest-m0', container: 'lxd' };
  expect(specs).toEqual({
    host: { replicas: 1, base: 'ubuntu@14.04', placement: [{ machine: 'guest-m0' }], expose: {} },
    guest: { replicas: 2, placement: [inContainer, inContainer], constraints: { cores: 1 } },
    store: { replicas: 0, storage: { data: { count: 2 } }, config: { debug: 'true' } },
    edge: { replicas: 0, expose: { cidrs: ['10.0.0.0/8'] } },
  });
  expect(relations).toEqual(['guest--host', 'host--store']);
  const named = [
    'description, saas sso',
    'annotations of host',
    'owner team and revision 12',
    'kvm placement',
    'cpu-power',
    'ebs,10G',
    'stay text: debug',
    'alpha',
    '[host, sso]',
  ];
  for (const words of named) expect(notes).toContain(words);
});

test('units that are placed beside others share a declared Machine', async () => {
  const { specs, machines } = await convert(`applications:
  a: {charm: a, num_units: 3, to: [new, "lxd:new"], constraints: cores=4}
  b: {charm: b, num_units: 4, to: [a, a, "lxd:a/1", new]}
  c: {charm: c, num_units: 2, to: ["lxd:b"]}
`);
  expect(specs.a.placement).toEqual([{ machine: 'a-u0' }, { machine: 'a-lxd1' }, { container: 'lxd' }]);
  expect(specs.b.placement).toEqual([
    { machine: 'a-u0' },
    { machine: 'a-lxd1' },
    { machine: 'a-u1', container: 'lxd' },
  ]);
  expect(specs.c.placement).toEqual(['a-u0', 'a-u1'].map((machine) => ({ machine, container: 'lxd' })));
  const constraints = { cores: 4 };
  expect(machines).toEqual({
    'a-u0': { constraints },
    'a-u1': { constraints },
    'a-lxd1': { constraints, hostRef: { name: 'a-u1' } },
  });
});

test('overlays merge maps, replace lists and machines, and remove with null', async () => {
  const inFile = '---\napplications:\n  logs:\n  web: {options: {port: null, loud: yes}, to: [1], base: null}\n';
  const overlay = `applications:
  db: {bindings: {}, to: [1], base: ubuntu@20.04}
  cache: {charm: redis}
machines: {1: }
relations: [[cache, web]]`;
  const { specs, machines, relations } = await convert([SHOP + inFile, overlay]);
  expect(Object.keys(specs)).toEqual(['web', 'db', 'cache']);
  expect(specs.web.config).toEqual({ motto: 'café', loud: true, big: '9223372036854775807' });
  expect(specs.db).toEqual({
    replicas: 1,
    base: 'ubuntu@20.04',
    constraints: { memory: '4Gi' },
    placement: [{ machine: 'shop-m1' }],
  });
  expect(Object.keys(machines)).toEqual(['shop-m1']);
  expect(relations).toEqual(['db--web.db', 'cache--web']);
});

test('an overlay with its entries commented out removes what Juju does, and says so', async () => {
  for (const overlay of ['applications:\n  # web: {}\nmachines:\n  # 1:\nrelations:\n', 'applications: {}'])
    expect(await convert([SHOP, overlay])).toEqual(await convert(SHOP));
  const { specs, notes } = await convert([SHOP, 'applications: {web: {options: , storage: }, logs: , lgos: }']);
  expect(Object.keys(specs)).toEqual(['web', 'db']);
  expect(specs.web.config).toBeUndefined();
  expect(notes.split('\n')).toEqual([
    'file1.yaml has nothing under "options:" of web, which removes all that was there',
    'file1.yaml has nothing under "logs:", which removes that application',
    'file1.yaml has nothing under "lgos:", and the bundle has no such application to remove',
  ]);
});

test('an application that only an overlay names needs a charm', async () => {
  await expect(convert([SHOP, 'applications: {wbe: {to: [0]}}'])).rejects.toThrow(
    'file1.yaml adds the application wbe with no charm; give it one, or name one of web, db, logs',
  );
  await expect(convert([SHOP, 'applications: {web: {charm: }}'])).rejects.toThrow(/web has no charm$/);
  await expect(convert('applications: {web: {to: [0]}}')).rejects.toThrow('give it with --overlay');
});

describe('deployed again', () => {
  const places = (text: string) => text.split(' ').map((each) => placementAt(each === 'new' ? undefined : each));

  test.each([
    ['0, 1', 's-m1', '', 's-m1 s-m0'],
    ['0, 1', 's-m1 s-m0', '', 's-m1 s-m0'],
    ['0, 0, 1', 's-m0 s-m1', '', 's-m0 s-m1 s-m0'],
    ['"lxd:0", "lxd:1"', 'lxd:s-m1', '', 'lxd:s-m1 lxd:s-m0'],
    ['0, new, 1', 's-m1 new', '', 's-m1 new s-m0'],
    ['new, 1, 0', 's-m0 s-m1', '', 's-m0 s-m1'],
    ['0, 1', 'gone s-m0', '', 's-m1 s-m0'],
    ['0, 1', 'old-m1', 'old-m0 old-m1', 'old-m1 old-m0'],
  ])('to [%s], with units on "%s" and others on "%s", places them on "%s"', async (to, own, others, expected) => {
    const entry = (list: string) => `{charm: a, num_units: ${list.split(',').length}, to: [${list}]}`;
    const text = `name: s\napplications: {a: ${entry(to)}, b: ${entry('0, 1')}}\nmachines: {0: , 1: }`;
    const applications = Object.entries(others ? { a: own, b: others } : { a: own }).map(([name, units]) => {
      const spec = { replicas: places(units).length, placement: places(units) };
      return [name, { application: { spec, status: {} } }] as const;
    });
    const machines = ['s-m0', 's-m1', 'old-m0', 'old-m1'].map((name) => ({ metadata: { name } }));
    const deployed = { applications: new Map(applications), machines } as unknown as Deployed;
    const plan = await planBundle(readBundle([{ title: '', text, folder: '/' }]), deployed, { dryRun: true });
    expect(plan.applications.map(({ spec }) => spec.placement)).toEqual([
      places(expected),
      places(others || 's-m0 s-m1'),
    ]);
  });
});

describe('relations', () => {
  const related = (...relations: string[]) => {
    const folder = folderWith({
      'web/metadata.yaml': 'name: web\nrequires: {db: sql, host: juju-info}\n',
      'db/metadata.yaml': 'name: db\nprovides: {sql: sql}\n',
      'two/metadata.yaml': 'name: two\nprovides: {a: sql, b: sql}\n',
    });
    const bundle = 'applications: {web: {charm: ./web}, db: {charm: ./db}, two: {charm: ./two}, hub: {charm: hub}}';
    return convert([bundle, ...relations.map((each) => `relations: [[${each}]]`)], folder);
  };

  test.each([
    ['db:nope, web', 'the relation [db:nope, web]: db has no endpoint "nope"'],
    ['hub, db:nope', 'the relation [hub, db:nope]: db has no endpoint "nope"'],
    ['db, two', 'no relations found'],
    ['web, two', 'ambiguous relation'],
  ])('[%s] is refused', (pair, message) => expect(related(pair)).rejects.toThrow(message));

  test.each([
    [['web, db', 'db:sql, web:db', 'web:db, db'], ['db--web']],
    [
      ['web, db', 'web:host, db'],
      ['db--web', 'db--web.host'],
    ],
    [['web, hub', 'hub:sql, web:db'], ['hub.sql--web.db']],
    [
      ['web, hub', 'hub:juju-info, web:host'],
      ['hub--web', 'hub.juju-info--web.host'],
    ],
  ])('%j make %j', async (pairs, names) => expect((await related(...pairs)).relations).toEqual(names));
});

test("a local charm's options take their declared types, and includes are read beside the bundle", async () => {
  const folder = folderWith({
    'web/metadata.yaml': 'name: web\n',
    'web/config.yaml': 'options: {loud: {type: boolean}, port: {type: int}, word: , text: , blob: }',
    'note.txt': 'héllo\n',
  });
  const options =
    '{loud: "true", port: "80", word: "true", text: "include-file://note.txt", blob: "include-base64://note.txt"}';
  const { specs, notes } = await convert(`applications: {web: {charm: ./web, options: ${options}}}`, folder);
  expect(specs.web.config).toEqual({ loud: true, port: 80, word: 'true', text: 'héllo\n', blob: 'aMOpbGxvCg==' });
  expect(notes).toBe('');
  await expect(convert('applications: {web: {charm: ./web, options: {prot: 1}}}', folder)).rejects.toThrow(
    'application web: unknown config option "prot"',
  );
});

test.each(['charm: ./a', 'charm: a, options: {k: "include-file://a"}', 'charm: a, resources: {r: a}'])(
  'a bundle from Charmhub cannot name a local file: %s',
  (fields) => {
    const file = { title: 'remote', text: `applications: {a: {${fields}}}`, folder: undefined };
    expect(() => readBundle([file])).toThrow('only a local bundle may');
  },
);

test.each([
  ['', 'has no applications'],
  ['apiVersion: v1\nkind: Secret', 'use kubectl apply'],
  ['applications: {a: {charm: a}}\n---\n\nmachines: [', /file0.yaml: .* at line 4/],
  ['applications: {a: {charm: a}}\nservices: {}', 'both services and applications'],
  ['applications: {a: }', 'give it with --overlay'],
  ['bundle: kubernetes\napplications: {a: {charm: a}}', 'runs machine charms'],
  ['series: warty\napplications: {a: {charm: a}}', 'unknown series "warty"'],
  ['applications: {A_1: {charm: a}}', 'cannot name an application'],
  ['applications: {a: {charm: charms/a}}', 'a path that begins with ./'],
  ['applications: {a: {charm: a, channel: 1.10}}', 'applications.a.channel: must be text; put it in quotes'],
  ['applications: {a: {charm: a, revision: 3}}', 'needs a channel'],
  ['applications: {a: {charm: a, num_units: -1}}', 'num_units: must be 0 or more'],
  ['applications: {a: {charm: a, options: {k: [1]}}}', '"k" must be a string, a number or a boolean'],
  ['applications: {a: {charm: a, to: [new]}}', 'more entries in "to" than units'],
  ['applications: {a: {charm: a, num_units: 1, to: [3]}}', 'machine 3, which machines lacks'],
  ['applications: {a: {charm: a}}\nmachines: {0: }', 'no application is placed on machine 0'],
  ['applications: {a: {charm: a, num_units: 1, to: [b/0]}, b: {charm: b}}', 'b has num_units 0'],
  ['applications: {a: {charm: a, num_units: 1, to: [b]}, b: {charm: b, num_units: 1, to: [a]}}', 'a/0 to b/0 to a/0'],
  ['applications: {a: {charm: a}}\nrelations: [[a, b]]', 'names b, which is no application'],
  ['applications: {a: {charm: a}}\nrelations: [[a:x, a:z]]', 'to itself'],
  ['applications: {a: {charm: a}, b: {charm: b}}\nrelations: [[a, b], [b, a]]', 'given twice'],
])('refuses %j', (text, message) => expect(convert(text)).rejects.toThrow(message));

describe("a Relation's name", () => {
  const endpoints = [
    undefined,
    'db',
    'db-admin',
    'db_admin',
    'DB',
    'db--x',
    '_',
    'x'.repeat(254) + 'a',
    'x'.repeat(255),
  ];
  const pairs = endpoints.flatMap((one) =>
    endpoints.map((other) => [
      { application: 'a'.repeat(50), endpoint: one },
      { application: 'b'.repeat(50), endpoint: other },
    ]),
  );

  test('is valid, and the same from either end', () => {
    for (const ends of pairs) {
      expect(relationName(ends)).toMatch(
        /^(?=.{1,200}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
      );
      expect(relationName(ends.toReversed())).toBe(relationName(ends));
    }
  });

  test('differs for different ends', () => expect(new Set(pairs.map(relationName)).size).toBe(pairs.length));
});
