import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { API_VERSION, RECORD_KEY } from '../../src/api/names.js';
import { application, charmFrom, CONFIG_YAML } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { pythonWith } from '../support/python.js';
import { eventually } from '../support/wait.js';

const manifest = (kind: string, name: string, spec: object) => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name },
  spec,
});

test.each(['3.11.0', '2.17.1'])('a charm on ops %s relates, shares a secret and runs actions', async (version) => {
  const python = await pythonWith(`ops==${version}`);
  const model = await startModel();
  const files = {
    'metadata.yaml': `name: test
provides: {server: {interface: sql}}
requires: {db: {interface: sql}}
storage: {data: {type: filesystem}}`,
    'config.yaml': CONFIG_YAML,
    'actions.yaml': 'report: {}\nrotate: {params: {password: {type: string, default: second}}}',
    dispatch: `#!/bin/sh\nexec '${python}' src/charm.py\n`,
    'src/charm.py': readFileSync('test/interop/ops_charm.py', 'utf8'),
  };
  const endpoints = [{ application: 'pg', endpoint: 'server' }, { application: 'web' }];
  await model.apply(
    charmFrom({ files }),
    application('pg'),
    application('web'),
    manifest('Relation', 'db', { endpoints }),
  );
  const shows = (message: string) =>
    eventually(() =>
      expect(model.get('Application', 'web').status).toMatchObject({ version: '1.2', workload: { message } }),
    );
  let count = 0;
  const act = async (unit: string, action: string) => {
    const name = `task-${count++}`;
    await model.apply(manifest('Task', name, { unitRef: { name: unit }, action }));
    const { resultRef } = (await model.ready('Task', name)).status;
    const { data } = await model.fetch('Secret', resultRef.name);
    return JSON.parse(Buffer.from(data[RECORD_KEY], 'base64').toString()).result;
  };
  const report = async () => JSON.parse((await act('web-0', 'report')).results.report);

  await shows('hello first');
  expect(await act('pg-0', 'rotate')).toMatchObject({ results: { policy: 'daily' }, log: [{ message: 'rotated' }] });
  await shows('hello second');
  await model.ready('Relation', 'db');
  expect(await report()).toEqual({
    storage: [['data/0', true]],
    ports: ['53/udp', '8080/tcp'],
    planned: 1,
    address: model.host.label(model.machineOf('web-0').status.instance.id)!.address,
    mottos: ['yes: "é"\n010'],
    departed: [],
    status: 'hello second',
  });

  await model.delete('Relation', 'db');
  await model.gone('Relation', 'db');
  expect(await report()).toMatchObject({ mottos: null, departed: ['pg/0'] });
  for (const unit of ['pg-0', 'web-0']) expect(model.get('Unit', unit).status.lastFailure).toBeUndefined();
});
