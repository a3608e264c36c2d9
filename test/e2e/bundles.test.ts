import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../support/charm-folder.js';
import { startCharmhub } from '../support/charmhub.js';
import { machine } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { billetIn, refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';

const NO_AGENTS = { memory: { agents: false } };

const CHARMS = {
  'web/metadata.yaml': 'name: web\nrequires: {db: sql}\nresources: {site: {filename: site.txt}}\n',
  'web/config.yaml': 'options: {port: {type: int}, motto: }\n',
  'db/metadata.yaml': 'name: db\nprovides: {sql: sql}\n',
  'site.txt': 'hello',
};

const BUNDLE = `applications:
  web: {charm: ./web, num_units: 2, to: [0, new], options: {port: "80"}, resources: {site: site.txt}}
  db: {charm: ./db, num_units: 1, to: [0]}
machines: {0: }
relations: [[web, db]]
`;

/** All that a deploy could write, straight from the API server. */
async function written(model: Model) {
  const { items } = JSON.parse((await model.kubectl(['get', 'bcharm,bapp,bmachine,brel', '-o', 'json'])).stdout);
  const entries = items.flatMap(({ kind, metadata: { name, uid, generation, labels }, spec }: Record<string, never>) =>
    labels?.['billet.dev/made-for'] ? [] : [[`${kind} ${name}`, { uid, generation, spec }]],
  );
  return Object.fromEntries(entries);
}

test('a second deploy changes nothing, and an edited bundle only adds', async () => {
  const model = await startModel(NO_AGENTS);
  const folder = folderWith({ ...CHARMS, 'bundle.yaml': BUNDLE });
  await succeeds(model.billet(['deploy', folder]));
  const first = await written(model);
  expect(first['Application web'].spec).toMatchObject({
    replicas: 2,
    config: { port: 80 },
    placement: [{ machine: 'db-m0' }],
  });
  expect(Object.keys(first)).toEqual(expect.arrayContaining(['Machine db-m0', 'Relation db--web']));
  expect((await succeeds(model.billet(['deploy', folder]))).stderr).toBe('No changes to apply\n');
  expect(await written(model)).toEqual(first);

  // As after a deploy that was cut short.
  await model.delete('Machine', 'db-m0');
  await model.gone('Machine', 'db-m0');
  expect((await succeeds(model.billet(['deploy', folder]))).stderr).toMatch(/^Added machine db-m0\n.* 1 change\n$/);
  await eventually(() =>
    expect([model.get('Application', 'db').status.replicas, model.get('Application', 'web').status.replicas]).toEqual([
      1, 2,
    ]),
  );

  await succeeds(model.billet(['config', 'web', 'motto=kept']));
  const overlay =
    'name: renamed\napplications: {web: {num_units: 1, to: [0], options: {port: 81}}, db: {num_units: 2}}\nrelations: []';
  writeFileSync(join(folder, 'overlay.yaml'), overlay);
  await succeeds(model.billet(['deploy', folder, '--overlay', join(folder, 'overlay.yaml')]));
  const second = await written(model);
  expect(Object.keys(second)).toEqual(Object.keys(first));
  expect(second['Application web'].spec).toEqual({
    ...first['Application web'].spec,
    config: { port: 81, motto: 'kept' },
  });
  expect(second['Application db'].spec).toMatchObject({
    replicas: 2,
    placement: [{ machine: 'db-m0' }, { machine: 'db-m0' }],
  });
});

test('a unit that was removed comes back on the machine that it left', async () => {
  const model = await startModel(NO_AGENTS);
  const text = 'applications: {db: {charm: ./db, num_units: 2, to: [0, 1]}}\nmachines: {0: , 1: }';
  const folder = folderWith({ ...CHARMS, 'bundle.yaml': text });
  await succeeds(model.billet(['deploy', folder]));
  await eventually(() => expect(model.names('Unit')).toHaveLength(2));
  await succeeds(model.billet(['remove-unit', 'db/0', '--no-prompt']));
  await succeeds(model.billet(['deploy', folder]));
  expect((await eventually(() => model.get('Unit', 'db-2'))).spec.machineRef.name).toBe('db-m0');
  expect((await succeeds(model.billet(['deploy', folder]))).stderr).toBe('No changes to apply\n');
});

test('a relation that cannot form fails the deploy, and is not left behind', async () => {
  const hub = await startCharmhub();
  await hub.publish('db', { 'metadata.yaml': CHARMS['db/metadata.yaml'] });
  const model = await startModel({ ...NO_AGENTS, cloud: { local: { allowRemoteCharms: true } } });
  const deploy = (relations: string) => {
    const text = `applications: {web: {charm: ./web}, db: {charm: db}}\nrelations: [${relations}]`;
    return model.billet(['deploy', folderWith({ ...CHARMS, 'bundle.yaml': text })]);
  };
  await refuses(deploy('[web, db:nope]'), 'db has no endpoint "nope"');
  expect(await written(model)).toEqual({});

  // A charm from Charmhub that is in the model is not read again, so only the operator can tell.
  await succeeds(deploy(''));
  const { code, stderr } = await deploy('[web, db:nope], [web, db:sql]');
  expect(stderr).toMatch(/^Related web and db:sql\nerror: cannot relate web and db:nope: db has no endpoint/);
  expect(code).toBe(1);
  expect(Object.keys(await written(model)).filter((key) => key.startsWith('Relation'))).toEqual([
    'Relation db.sql--web',
  ]);
});

test('a dry run asks nobody, and the API server takes what it prints', async () => {
  const hub = await startCharmhub();
  await hub.publish('proxy', { 'metadata.yaml': 'name: proxy\n' });
  const overlay = `---\napplications:
  edge: {charm: proxy, num_units: 1, expose: true}
  guest: {charm: proxy, num_units: 1, to: ["kvm:0"]}`;
  const folder = folderWith({ ...CHARMS, 'bundle.yaml': BUNDLE + overlay });
  const offline = { ...process.env, KUBECONFIG: '/nonexistent' };
  const { stdout } = await succeeds(billetIn(offline, ['deploy', join(folder, 'bundle.yaml'), '--dry-run']));
  expect(hub.actions).toEqual([]);
  expect(stdout).toMatch(/^# application guest: kvm placement becomes an LXD container/);

  const model = await startModel({ ...NO_AGENTS, cloud: { local: { allowRemoteCharms: true } } });
  await succeeds(model.kubectl(['apply', '-f', '-'], stdout));
  expect((await model.fetch('Application', 'edge')).spec.expose).toEqual({});
  await model.until('Application', 'guest', 'Reconciling', { message: /guest\/0: Machine guest-0-\w+: host / });
  await model.until('Application', 'web', 'Reconciling', { message: /web\/0/ });

  writeFileSync(join(folder, 'mend.yaml'), 'applications: {edge: {expose: false}}');
  await succeeds(model.billet(['deploy', folder, '--overlay', join(folder, 'mend.yaml')]));
  await eventually(() => expect(model.names('Unit')).toEqual(expect.arrayContaining(['edge-0', 'guest-0'])));
  expect((await model.fetch('Application', 'edge')).spec.expose).toBeUndefined();
});

test("a bundle from Charmhub needs --trust, may use the model's machines, and never upgrades unasked", async () => {
  const hub = await startCharmhub();
  const proxy = { 'metadata.yaml': 'name: proxy\n', 'config.yaml': 'options: {loud: {type: boolean}}' };
  await hub.publish('proxy', proxy);
  const text =
    'applications: {edge: {charm: proxy, num_units: 1, to: [4], trust: true, options: {loud: "true"}}}\nmachines: {4: }';
  await hub.publish('site', { 'bundle.yaml': text });
  const model = await startModel(NO_AGENTS);
  await model.apply(machine('box'));
  await refuses(model.billet(['deploy', 'site']), 'add --trust');
  await refuses(model.billet(['deploy', 'site', '--to', 'box']), 'change a bundle with --overlay');
  await refuses(model.billet(['deploy', 'site', '--trust', '--map-machines', '4=nowhere']), '"nowhere" not found');
  const command = ['deploy', 'site', '--trust', '--map-machines', '4=box'];
  expect((await succeeds(model.billet(command))).stderr).toContain('allowRemoteCharms');
  const first = await written(model);
  expect(first['Application edge'].spec).toMatchObject({
    trust: true,
    config: { loud: true },
    base: 'ubuntu@22.04',
    placement: [{ machine: 'box' }],
  });

  await hub.publish('proxy', { ...proxy, 'README.md': 'new' });
  await succeeds(model.billet(command));
  expect(await written(model)).toEqual(first);
});
