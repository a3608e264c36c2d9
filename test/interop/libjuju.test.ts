import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { packageVersion } from '../../src/operator/package-files.js';
import { endpointOf, newUser } from '../support/gateway.js';
import { application, cloud, machine } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { pythonWith } from '../support/python.js';
import { eventually } from '../support/wait.js';

const CLIENT = fileURLToPath(new URL('libjuju_client.py', import.meta.url));

let python: string;
beforeAll(async () => void (python = await pythonWith('juju==3.6.1.3')));

/** python-libjuju, connected as a user who may only view the model. */
async function connect(model: Model, scenario: string, variables = {}) {
  const { token } = await newUser(model, 'viewer', 'billet-viewer');
  const BILLET = JSON.stringify({ ...(await endpointOf(model)), token });
  const child = spawn(python, [CLIENT, scenario], { env: { HOME: model.folder, BILLET, ...variables } });
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  const client = { said: [] as any[], stderr: '', exited: once(child, 'close') };
  onTestFinished(() => void child.kill());
  onTestFailed(() => console.log(client.stderr));
  child.stderr.on('data', (data) => (client.stderr += data));
  createInterface({ input: child.stdout }).on('line', (line) => client.said.push(JSON.parse(line)));
  await eventually(() => expect(client.said).toContainEqual({ connected: model.namespace }));
  return client;
}

function callsServed({ operatorLog }: Model): string[] {
  return operatorLog.flatMap((line) => JSON.parse(line).call ?? []);
}

test('deltas alone take a machine from pending to running, and bring a failure with its cause', async () => {
  const model = await startModel({ cloud: false });
  const { said } = await connect(model, 'watch');
  const deltasOf = (id: string) => said.flatMap(({ data }) => (data?.id === id ? data : []));
  const statesOf = (id: string, field: string) =>
    deltasOf(id)
      .map((data) => data[field].current)
      .filter((state, index, all) => state !== all[index - 1]);

  await model.apply(machine('box'));
  await eventually(() => expect(deltasOf('0')).not.toEqual([]));
  expect(deltasOf('0')[0]['agent-status']).toMatchObject({ current: 'pending', version: '' });
  await model.apply(cloud());
  await eventually(() =>
    expect(said).toContainEqual({
      status: 'running',
      agent_version: packageVersion(),
      address: expect.stringMatching(/^127\./),
    }),
  );
  expect(statesOf('0', 'instance-status').filter((state) => state !== 'allocating')).toEqual(['pending', 'running']);
  expect(statesOf('0', 'agent-status')).toEqual(['pending', 'started']);

  await model.apply(
    cloud({ bootScript: 'echo "disk on fire" >&2; exit 1' }, 'broken'),
    machine('doomed', { cloudRef: { name: 'broken' } }),
  );
  await eventually(() =>
    expect(deltasOf('1').map((data) => data['instance-status'])).toContainEqual(
      expect.objectContaining({ current: 'provisioning error', message: expect.stringContaining('disk on fire') }),
    ),
  );
  await model.delete('Machine', 'box');
  await eventually(() => expect(said).toContainEqual({ type: 'remove', data: expect.objectContaining({ id: '0' }) }));

  expect(callsServed(model)).toContain('AllWatcher.Next');
  expect(callsServed(model)).not.toContain('Client.FullStatus');
});

test.each([
  ['by default', {}],
  ['in its new style', { JUJU_NEW_WAIT_FOR_IDLE: '1' }],
])('wait_for_idle works %s, and a write is refused in plain words', async (_, variables) => {
  const model = await startModel();
  const client = await connect(model, 'wait_for_idle', variables);
  await model.apply(model.charm(), application('web', { replicas: 2 }));
  expect(await client.exited).toEqual([0, null]);
  const settled = ['active', 'idle', 'running'];
  expect(client.said.slice(1)).toEqual([
    { units: { 'web/0': settled, 'web/1': settled } },
    { refused: expect.stringContaining('billet does not serve Application.AddUnits') },
  ]);
});
