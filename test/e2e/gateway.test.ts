import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { RECHECK_MS } from '../../src/gateway/access.js';
import { DIRECTORY_NAME } from '../../src/gateway/directory.js';
import { HEARTBEAT_MS } from '../../src/gateway/paths.js';
import { readSnapshot } from '../../src/watch/read-model.js';
import { startCluster } from '../support/cluster.js';
import {
  adminToken,
  answerTo,
  collect,
  endpointOf,
  grant,
  kubeconfigFor,
  newUser,
  request,
} from '../support/gateway.js';
import { application, machine } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { run } from '../support/run.js';
import { eventually } from '../support/wait.js';

const watchPath = ({ namespace }: { namespace: string }) => `/v1/models/${namespace}/watch`;

function replay({ lines }: ReturnType<typeof collect>) {
  const entities: Record<string, unknown> = {};
  for (const { type, kind, name, entity } of lines) {
    if (type === 'change') entities[`${kind}/${name}`] = entity;
    if (type === 'remove') delete entities[`${kind}/${name}`];
  }
  return entities;
}

async function expectCurrent(model: Model, stream: ReturnType<typeof collect>) {
  await eventually(async () => {
    const lines = await readSnapshot(model.client, model.namespace);
    expect(replay(stream)).toEqual(replay({ lines, closed: false }));
  });
}

test('the HTTP stream gives a snapshot, synced, then deltas that replay to the status, with heartbeats', async () => {
  const model = await startModel();
  await model.apply(model.charm());
  await model.ready('Charm', 'test');
  const stream = collect(await request(await endpointOf(model), watchPath(model), { token: adminToken(model) }));
  await eventually(() =>
    expect(stream.lines.slice(0, 3).map(({ type, kind }) => kind ?? type)).toEqual(['cloud', 'charm', 'synced']),
  );

  await model.apply(application('web'));
  await model.ready('Application', 'web');
  await expectCurrent(model, stream);
  await model.delete('Application', 'web');
  await model.gone('Application', 'web');
  await expectCurrent(model, stream);
  expect(stream.lines).toContainEqual(expect.objectContaining({ type: 'remove', kind: 'unit', name: 'web-0' }));

  await model.skipUntil(() => expect(stream.lines).toContainEqual({ type: 'heartbeat' }), HEARTBEAT_MS);
});

test('curl reads the stream, and fails when the operator goes (S9)', async () => {
  const model = await startModel();
  const { endpoint, cacert } = await endpointOf(model);
  writeFileSync(model.path('ca.crt'), cacert);
  const options = ['-sN', '--noproxy', '*', '--cacert', model.path('ca.crt'), '-o', model.path('stream')];
  const curl = run('curl', [
    ...options,
    '--oauth2-bearer',
    adminToken(model),
    `https://${endpoint}${watchPath(model)}`,
  ]);
  await eventually(() => expect(model.read('stream')).toContain('{"type":"synced"}\n'));
  await model.stopOperator();
  expect((await curl).code).not.toBe(0);
});

test('a stream is not passed off as current while the operator cannot reach the API server (S9)', async () => {
  const { cluster, plane, stop } = await startCluster();
  onTestFinished(stop);
  const model = await startModel({ cluster });
  const [endpoint, token] = [await endpointOf(model), adminToken(model)];
  const stream = collect(await request(endpoint, watchPath(model), { token }));
  await plane.stopApiServer();
  await model.skipUntil(() => expect(stream.closed).toBe(true), RECHECK_MS);
  expect(stream.lines.at(-1)).toEqual({ type: 'error', message: 'the operator cannot reach the API server' });
  expect(await answerTo(endpoint, watchPath(model), { token })).toMatchObject({ code: 503 });
});

test('a consumer that stops reading is dropped, holds up no other, and resyncs', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(machine('box'));
  const open = async () => request(endpoint, watchPath(model), { token: adminToken(model) });
  const endpoint = await endpointOf(model);
  const [stuck, healthy] = [await open(), collect(await open())];

  const bulk = Array.from({ length: 500 }, (_, index) => [`${'a'.repeat(240)}.example/l${index}`, 'x'.repeat(63)]);
  await model.patch('Machine', 'box', { metadata: { labels: Object.fromEntries(bulk), managedFields: [{}] } });
  let rounds = 0;
  while (!model.operatorLog.some((line) => line.includes('fell behind'))) {
    expect(++rounds).toBeLessThan(500);
    await model.patch('Machine', 'box', { metadata: { labels: { round: String(rounds) } } });
  }

  await expectCurrent(model, healthy);
  expect(new Set(healthy.lines.flatMap(({ entity }) => entity?.labels.round ?? [])).size).toBe(rounds);
  expect(healthy.closed).toBe(false);
  await new Promise((resolve) => stuck.resume().on('close', resolve));
  expect(stuck.complete).toBe(false);
  await expectCurrent(model, collect(await open()));
});

test('a caller gets nothing from a model without rights there, not even whether it exists', async () => {
  const model = await startModel({ others: 2 });
  const [other = '', absent = ''] = model.others;
  await model.kubectl(['create', 'namespace', other]);
  const endpoint = await endpointOf(model);
  const viewer = await newUser(model, 'viewer', 'billet-viewer');

  for (const path of ['', '/watch', '/log', '/units/web-0/history', '/machines/box/holds']) {
    const refusalIn = async (namespace: string) => {
      const { code, body } = await answerTo(endpoint, `/v1/models/${namespace}${path}`, viewer);
      return { code, body: body.replaceAll(namespace, 'MODEL') };
    };
    expect(await refusalIn(other)).toEqual({
      code: 403,
      body: expect.stringMatching(/viewer may not \w+ .* model MODEL/),
    });
    expect(await refusalIn(absent)).toEqual(await refusalIn(other));
    for (const token of [undefined, 'made-up'])
      expect(await answerTo(endpoint, `/v1/models/${model.namespace}${path}`, { token })).toMatchObject({ code: 401 });
  }

  const own = await model.billet(['endpoint', '--format', 'json', '--kubeconfig', viewer.kubeconfig]);
  expect(JSON.parse(own.stdout)).toEqual(endpoint);
  expect(await model.billet(['debug-log', '--no-tail', '--kubeconfig', viewer.kubeconfig])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*may not get units\/log in the model .*\n$/),
  });
  const reader = await newUser(model, 'reader', 'billet-log-reader');
  expect(await model.billet(['debug-log', '--no-tail', '--kubeconfig', reader.kubeconfig])).toMatchObject({ code: 0 });
  expect(await answerTo(endpoint, watchPath(model), reader)).toMatchObject({ code: 403 });
});

test('a stream ends, saying why, when its rights are taken away', async () => {
  const model = await startModel();
  const viewer = await newUser(model, 'viewer', 'billet-viewer');
  const stream = collect(await request(await endpointOf(model), watchPath(model), viewer));
  await eventually(() => expect(stream.lines).toContainEqual({ type: 'synced' }));
  await model.kubectl(['delete', 'rolebinding', 'viewer-billet-viewer']);
  await model.skipUntil(() => expect(stream.closed).toBe(true), RECHECK_MS);
  expect(stream.lines.at(-1)).toEqual({ type: 'error', message: expect.stringContaining('may not watch') });
});

test("a client certificate counts only under the cluster's client CA, with its groups", async () => {
  const model = await startModel();
  const certificate = (name: string, subject: string, issuer?: string) => {
    const signing = issuer
      ? ['-CA', `${issuer}.crt`, '-CAkey', `${issuer}.key`, '-addext', 'extendedKeyUsage=clientAuth']
      : [];
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    execFileSync('openssl', ['req', '-x509', ...key, '-subj', subject, '-out', `${name}.crt`, ...signing], {
      cwd: model.folder,
      stdio: 'pipe',
    });
    return { cert: model.read(`${name}.crt`), key: model.read(`${name}.key`) };
  };
  const authority = certificate('ca', '/CN=clients');
  const [ada, bob] = [certificate('ada', '/CN=ada/O=guests/O=ops', 'ca'), certificate('bob', '/CN=bob/O=guests', 'ca')];
  const selfSigned = certificate('eve', '/CN=eve/O=ops');
  await grant(model, 'ops', 'billet-viewer', '--group=ops');
  const endpoint = await endpointOf(model);
  const info = `/v1/models/${model.namespace}`;
  expect(await answerTo(endpoint, info, ada)).toMatchObject({ code: 401 });

  // What an API server with --client-ca-file publishes.
  const published = ['-n', 'kube-system', 'configmap', 'extension-apiserver-authentication'];
  expect(
    await model.kubectl(['create', ...published, `--from-literal=client-ca-file=${authority.cert}`]),
  ).toMatchObject({ code: 0 });
  await model.restartOperator();
  expect(await answerTo(endpoint, info, ada)).toMatchObject({ code: 200 });
  expect(await answerTo(endpoint, info, bob)).toMatchObject({ code: 403, body: expect.stringMatching(/^bob may not/) });
  expect(await answerTo(endpoint, info, selfSigned)).toMatchObject({ code: 401 });

  // The test's API server knows no client CA, so the token is for it alone, and has no rights in the model.
  const { token } = await newUser(model, 'nobody');
  const user = { token, 'client-certificate': model.path('ada.crt'), 'client-key': model.path('ada.key') };
  expect(await model.billet(['endpoint', '--kubeconfig', kubeconfigFor(model, 'ada', user)])).toMatchObject({
    code: 0,
  });

  const stream = collect(await request(endpoint, watchPath(model), ada));
  await model.kubectl(['delete', ...published]);
  await model.skipUntil(() => expect(stream.closed).toBe(true), 60_000);
  expect(await answerTo(endpoint, info, ada)).toMatchObject({ code: 401 });
});

test("each model's address is its own operator's, and its uuid is fixed before its first machine", async () => {
  const [model, neighbour] = [await startModel(), await startModel()];
  const endpoint = await endpointOf(model);
  expect(endpoint).toMatchObject({
    endpoint: `127.0.0.1:${model.port}`,
    cacert: expect.stringContaining('CERTIFICATE'),
  });
  expect(await endpointOf(neighbour)).toMatchObject({ endpoint: `127.0.0.1:${neighbour.port}` });
  const directory = await model.kubectl(['-n', 'billet-system', 'get', 'configmap', DIRECTORY_NAME, '-o', 'yaml']);
  expect(directory.stdout).not.toMatch(new RegExp(`PRIVATE KEY|${model.namespace}`));

  await model.apply(model.charm({ install: `echo $JUJU_MODEL_UUID >'${model.path('uuid')}'` }), application('web'));
  await model.ready('Application', 'web');
  expect(readFileSync(model.path('uuid'), 'utf8').trim()).toBe(endpoint.uuid);

  await model.stopOperator();
  expect(await model.billet(['endpoint'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /^error: cannot reach the gateway at 127.0.0.1:\d+: .*check that the operator runs.*\n$/,
    ),
  });
});

test('a bad request gets one line that says what is wrong', async () => {
  const model = await startModel({ others: 1 });
  const [endpoint, token] = [await endpointOf(model), adminToken(model)];
  const cases: [string, number, RegExp][] = [
    [`${model.namespace}/watch?kind=unit`, 400, /takes no parameters/],
    [`${model.namespace}/log?last=many`, 400, /bad parameter last/],
    [`${model.namespace}/log?unitId=x`, 400, /unitId/],
    [`${model.namespace}/units/web-9/history`, 404, /no unit web-9/],
    ['Not_a_name/watch', 400, /a model's name/],
    [`${model.namespace}/secrets`, 404, /no such path/],
    [`${model.others[0]}/watch`, 404, /serves no model/],
  ];
  for (const [path, code, body] of cases)
    expect(await answerTo(endpoint, `/v1/models/${path}`, { token })).toEqual({
      code,
      body: expect.stringMatching(body),
    });
  expect(await answerTo(endpoint, watchPath(model), { token, method: 'DELETE' })).toMatchObject({ code: 405 });
});
