import { expect, test } from 'vitest';
import { application, charmFrom, cloud, machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';
import { serve, sha256, zip } from '../support/zip.js';

test('what a schema can refuse is refused at apply time', async () => {
  const model = await startModel();
  await model.apply(machine('box'), model.charm(), application('web', { placement: [{ machine: 'box' }] }));
  const refused: [object, string][] = [
    [cloud({ lxd: { endpoint: 'https://127.0.0.1:1' } }, 'two'), 'set exactly one of local, ssh, lxd'],
    [{ ...cloud({}, 'none'), spec: {} }, 'set exactly one of local, ssh, lxd'],
    [{ ...cloud(), spec: { aws: { region: 'eu-west-1' } } }, 'the provider of a Cloud cannot be changed'],
    [cloud({ spaces: [{ name: 'db', subnets: ['10.0.0/99'] }] }), 'cidr'],
    [cloud({ spaces: [{ name: 'db' }, { name: 'db' }] }), 'uplicate'],
    [charmFrom({}, 'empty'), 'set exactly one of files, url, charmhub'],
    [charmFrom({ url: 'https://example.com/a.charm' }, 'bare'), 'url and sha256 must be set together'],
    [charmFrom({ url: 'file:///etc/passwd', sha256: sha256('') }, 'file'), 'spec.url'],
    ...['web-1', '1web', 'web.site', 'w'.repeat(51)].map((name): [object, string] => [
      application(name),
      "an Application's name",
    ]),
    [application('minus', { replicas: -1 }), 'spec.replicas'],
    [application('huge', { replicas: 10_001 }), 'spec.replicas'],
    [application('typo', { replica: 2 }), 'replica'],
    [machine('m'.repeat(64)), 'at most 63 characters'],
    [machine('bare', { constraints: { memory: '4096' } }), 'spec.constraints.memory'],
    [machine('box', { hostRef: { name: 'other' } }), 'hostRef cannot be changed'],
  ];
  for (const [manifest, cause] of refused)
    await expect(model.apply(manifest as never), JSON.stringify(manifest)).rejects.toThrow(cause);
  await eventually(() => model.get('Unit', 'web-0'));
  await expect(model.patch('Unit', 'web-0', { spec: { machineRef: { name: 'other' } } })).rejects.toThrow(
    'cannot be changed',
  );
  expect(
    await model.kubectl(
      ['apply', '-f', '-'],
      '{"apiVersion":"billet.dev/v1alpha1","kind":"Machine","metadata":{"name":"plain"}}',
    ),
  ).toMatchObject({ code: 0 });
});

test('a bad edit stalls with its cause, disturbs nothing that runs, and heals when it is undone', async () => {
  const model = await startModel();
  await model.apply(model.charm(), application('web', { replicas: 2 }));
  await model.ready('Application', 'web');
  const [hooks, instances] = [model.hooks(), model.instances()];

  const edits: [object, string, string][] = [
    [
      application('web', { replicas: 1, config: { colour: 'red' } }),
      'InvalidConfig',
      'unknown config option "colour"; the charm has greeting, port',
    ],
    [
      application('web', { replicas: 3, config: { port: 'eighty' } }),
      'InvalidConfig',
      'config option "port" must be an int',
    ],
    [application('web', { replicas: 2, expose: { endpoints: { www: {} } } }), 'InvalidConfig', 'no endpoint "www"'],
    [model.charm({}, { 'metadata.yaml': 'name: [test' }), 'CharmInvalid', 'Charm test: metadata.yaml: '],
    [model.charm({}, { '../escape': 'x' }), 'CharmInvalid', 'the path "../escape" leaves the charm'],
    [model.charm({}, { 'metadata.yaml': 'name: test\ncontainers: {web: {}}' }), 'Unsupported', 'a Kubernetes charm'],
  ];
  for (const [manifest, reason, message] of edits) {
    await model.apply(manifest as never);
    await model.until('Application', 'web', 'Stalled', { reason, message });
    await model.apply(model.charm(), application('web', { replicas: 2 }));
    await model.ready('Application', 'web');
  }
  await model.delete('Charm', 'test');
  await model.unready('Application', 'web', 'CharmNotFound');
  expect([model.hooks(), model.instances(), model.names('Unit')]).toEqual([hooks, instances, ['web-0', 'web-1']]);
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  expect(model.hooks('web/1').slice(-2)).toEqual(['stop', 'remove']);
});

test("a Cloud with no credentials does not get the operator's own identity", async () => {
  const model = await startModel({ cloud: false });
  const endpoints = { ec2: 'https://127.0.0.1:1', sts: 'https://127.0.0.1:1' };
  await model.apply({ ...cloud(), spec: { aws: { region: 'eu-west-1', endpoints } } } as never, machine('far'));
  await model.unready('Cloud', 'default', 'CredentialsRefused', '--ambient-identity-namespaces');
  await model.unready('Machine', 'far', 'CredentialsRefused', 'the Cloud needs a credentialsRef');
  await model.delete('Machine', 'far');
  await model.delete('Cloud', 'default');
  await model.gone('Cloud', 'default');
});

test('a charm from a URL is checked, and runs on a local Cloud only if that allows it', async () => {
  const model = await startModel();
  const good = await zip({
    'metadata.yaml': 'name: packed',
    'hooks/all': '#!/bin/sh\nstatus-set active "ran as ${0##*/}"',
    'hooks/start': { link: 'all' },
  });
  const archives: Record<string, Buffer> = {
    good,
    dots: await zip({ 'metadata.yaml': 'name: bad', 'UP/outside': 'x' }),
    link: await zip({ 'metadata.yaml': 'name: bad', secrets: { link: '/etc' } }),
    text: Buffer.from('<html>Not a zip</html>'),
  };
  let isUp = false;
  const server = await serve(({ url }, response) =>
    response.writeHead(isUp ? 200 : 503).end(archives[url!.slice(1, 5)]),
  );
  const from = (name: string, digest = sha256(archives[name]!)) =>
    charmFrom({ url: `${server}/${name}?token=hush`, sha256: digest });

  await model.apply(from('good', sha256('other')), application('web'));
  await model.unready('Application', 'web', 'CharmFetchFailed', `cannot fetch ${server}/good: the server answered 503`);
  isUp = true;
  await model.until('Charm', 'test', 'Stalled', { reason: 'CharmInvalid', message: `has the sha256 ${sha256(good)}` });
  const causes = {
    dots: 'the path "../outside" leaves the charm',
    link: 'the link "secrets" leaves the charm',
    text: 'not a charm archive',
  };
  for (const [name, message] of Object.entries(causes)) {
    await model.apply(from(name));
    await model.until('Charm', 'test', 'Stalled', { reason: 'CharmInvalid', message });
  }
  await model.apply(from('good'));
  await model.until('Application', 'web', 'Stalled', { reason: 'CharmNotAllowed', message: 'local.allowRemoteCharms' });
  expect(model.names('Machine')).toEqual([]);
  await model.apply(cloud({ local: { allowRemoteCharms: true } }));
  await model.until('Application', 'web', 'Ready', { message: 'ran as start' });
  expect(JSON.stringify(model.history.seen.map(({ object }) => object.status))).not.toContain('hush');
});

test('a write that the API server refuses shows as the cause', async () => {
  const model = await startModel();
  await model.apply(
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'billet-machine-box' } } as never,
    machine('box'),
  );
  await model.unready('Machine', 'box', 'WriteRefused', 'the Secret "billet-machine-box" is in the way');
  await model.delete('Secret', 'billet-machine-box');
  await model.skipUntil(() => expect(model.get('Machine', 'box').status.agent.state).toBe('Started'), 100);
  expect(model.get('Machine', 'box').status.id).toBe('0');
});
