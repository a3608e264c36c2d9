import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { type MachineEntity, type ModelEvent, watchModel } from '../../src/index.js';
import { packagePath } from '../../src/operator/package-files.js';
import { startApiProxy } from '../support/api-proxy.js';
import { application, cloud, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { operatorProcess } from '../support/operators.js';
import { background, billetInBackground, isDelta, marks, replay } from '../support/streams.js';
import { eventually } from '../support/wait.js';

const WATCH = ['watch', '--format', 'json'];

function machineStates(events: ModelEvent[]): MachineEntity[] {
  return events.flatMap((event) => (event.type === 'change' && event.kind === 'machine' ? [event.entity] : []));
}

/** The kubeconfig of a new ServiceAccount, which has no rights. */
async function stranger(model: Model) {
  await model.kubectl(['create', 'serviceaccount', 'stranger']);
  const config = parse(readFileSync(model.cluster.kubeconfig, 'utf8'));
  config.users[0].user = { token: (await model.kubectl(['create', 'token', 'stranger'])).stdout.trim() };
  writeFileSync(model.path('stranger.kubeconfig'), stringify(config));
  return model.path('stranger.kubeconfig');
}

it("streams a machine's failure with its cause, then its recovery with the agent's version", async () => {
  const model = await startModel({ memory: {} });
  const [json, text] = [billetInBackground(model, WATCH), billetInBackground(model, ['watch'])];
  await eventually(() => expect(marks(json.events())).toEqual(['synced']));
  await eventually(() => expect(text.stdout.at(-1)).toMatch(/synced$/));
  model.memory.faults.failLate = () => ({ state: 'failed', message: 'the disk broke' });
  await model.apply(machine('box'));
  await model.skipUntil(() => expect(machineStates(json.events()).at(-1)?.agent.state).toBe('Error'));
  expect(machineStates(json.events())[0]).toMatchObject({
    instance: { state: 'Pending' },
    agent: { state: 'Pending' },
  });
  expect(machineStates(json.events()).at(-1)?.instance).toMatchObject({
    state: 'ProvisioningError',
    message: expect.stringContaining('the disk broke'),
  });

  model.memory.faults = {};
  const env = { KUBECONFIG: model.cluster.kubeconfig, KUBECACHEDIR: model.path('kubectl-cache') };
  const PATH = `${dirname(model.cluster.kubectl)}${delimiter}${process.env.PATH}`;
  const example = background(process.execPath, [packagePath('examples/retry-controller.js'), model.namespace], {
    ...env,
    PATH,
  });
  await eventually(() =>
    expect(machineStates(json.events()).at(-1), example.stderr.join('\n')).toMatchObject({
      instance: { state: 'Running' },
      agent: { state: 'Started', version: expect.stringMatching(/^\d+\.\d+/) },
      lastFailure: { message: expect.stringContaining('the disk broke') },
      handledRetry: 'second-round',
    }),
  );
  expect(example.stdout).toContainEqual(expect.stringMatching(/^retrying box: .*the disk broke/));
  await eventually(() =>
    expect(text.stdout.join('\n')).toMatch(
      /box .*Stalled: .*the disk broke[^]*box +instance=Running +agent=Started +Ready/,
    ),
  );
});

it('selects by application and by machine in a plain Kubernetes watch', async () => {
  const model = await startModel({ memory: { agents: false } });
  await model.apply(model.charm(), machine('box'), application('db', placedOn('box')));
  const watch = (kind: string, label: string) =>
    background(model.cluster.kubectl, ['get', kind, '--watch', '-l', label, '-o', 'name', '-n', model.namespace], {
      KUBECONFIG: model.cluster.kubeconfig,
      KUBECACHEDIR: model.path('kubectl-cache'),
    });
  const names = ({ stdout }: { stdout: string[] }) => [...new Set(stdout.map((line) => line.split('/')[1]))].sort();
  const onBox = watch('bunit', 'billet.dev/machine=box');
  const [ofWeb, machinesOfWeb] = ['bunit', 'bmachine'].map((kind) => watch(kind, 'billet.dev/application=web'));
  await eventually(() => expect(names(onBox)).toEqual(['db-0']));

  await model.apply(application('web', { ...placedOn('box'), replicas: 2 }));
  await eventually(() => {
    expect(names(onBox)).toEqual(['db-0', 'web-0']);
    expect(names(ofWeb!)).toEqual(['web-0', 'web-1']);
    expect(names(machinesOfWeb!)).toEqual([model.machineOf('web-1').metadata.name]);
  });
});

it('streams a name that was reused during a 410 as a remove, then a change', async () => {
  const model = await startModel({ memory: { agents: false } });
  const proxy = await startApiProxy(model);
  await model.apply(machine('box'), machine('other'));
  const watcher = billetInBackground(model, WATCH, proxy.kubeconfig);
  await eventually(() => expect(marks(watcher.events())).toEqual(['synced']));
  await eventually(() => expect(proxy.watches()).toBe(5));
  proxy.stall();
  for (const name of ['box', 'other']) await model.delete('Machine', name).then(() => model.gone('Machine', name));
  await model.apply(machine('box'));
  proxy.expire();

  const { uid } = (await model.fetch('Machine', 'box')).metadata;
  await eventually(() => expect(replay(watcher.events())['machine/box']?.uid).toBe(uid));
  const removed = watcher
    .events()
    .filter(isDelta)
    .filter(({ type }) => type === 'remove');
  expect(removed.map(({ name }) => name).sort()).toEqual(['box', 'other']);
});

it('fails a wait whose model is deleted, though nothing is then left that is not Ready', async () => {
  const model = await startModel({ cloud: false });
  await model.apply(machine('box'));
  const waiter = billetInBackground(model, ['wait']);
  await eventually(() => expect(waiter.stderr.join()).toContain('Cloud "default" not found'));
  await model.delete('Namespace', model.namespace);
  expect([await waiter.exited, waiter.stderr.at(-1)]).toEqual([1, expect.stringContaining(`"${model.namespace}"`)]);
});

it('gives nothing to a caller without rights, and ends quietly when its reader leaves', async () => {
  const model = await startModel({ memory: { agents: false } });
  const kubeconfig = await stranger(model);
  await expect(watchModel({ kubeconfig, namespace: model.namespace }).next()).rejects.toThrow(/forbidden/);
  for (const args of [WATCH, ['status'], ['wait']]) {
    const { exited, stdout, stderr } = billetInBackground(model, args, kubeconfig);
    expect([await exited, stdout, stderr]).toEqual([
      1,
      [],
      [expect.stringMatching(/forbidden.*ask for list and watch/)],
    ]);
  }

  const watcher = billetInBackground(model, WATCH);
  await eventually(() => expect(marks(watcher.events())).toEqual(['synced']));
  watcher.child.stdout.destroy();
  await model.apply(machine('box'));
  expect([await watcher.exited, watcher.stderr]).toEqual([0, []]);
});

// Both silences take real time to notice, so they share it.
it('says when the operator or the API server falls silent, then resyncs, removals included', async () => {
  const model = await startModel({ cloud: false });
  await model.stopOperator();
  const startOperator = async () => {
    const { namespace, port, folder, operatorLog: log } = model;
    const setting = { kubeconfig: model.cluster.kubeconfig, namespaces: [namespace], port, folder, log };
    const operator = operatorProcess(setting, ['--local-dir', folder, '--system-namespace', namespace]);
    onTestFinished(() => operator.stop());
    await operator.serving;
    return operator;
  };
  const operator = await startOperator();
  await model.apply(cloud(), model.charm(), application('web'));
  await model.ready('Application', 'web');
  const proxy = await startApiProxy(model);
  const [direct, cutOff] = [billetInBackground(model, WATCH), billetInBackground(model, WATCH, proxy.kubeconfig)];
  const live = billetInBackground(model, ['status', '--watch'], proxy.kubeconfig);
  await eventually(() => [direct, cutOff].forEach(({ events }) => expect(marks(events())).toEqual(['synced'])));
  await eventually(() => expect(live.stdout.join('\n')).toContain('web/0'));

  operator.child.kill('SIGSTOP');
  proxy.silence();
  await eventually(() => expect(marks(direct.events()).at(-1)).toBe('operator'));
  const status = billetInBackground(model, ['status']);
  await eventually(() => expect(marks(cutOff.events()).at(-1)).toBe('api-server'));
  await eventually(() => expect(live.stdout.join('\n')).toMatch(/STALE: .*API server/));
  await status.exited;
  expect(status.stdout[1]).toContain('status may be out of date');

  await operator.stop();
  await model.delete('Application', 'web');
  // Saves the next operator from waiting out the Lease.
  await model.kubectl(['patch', 'lease', 'billet-operator', '-p', '{"spec":{"holderIdentity":null}}']);
  await startOperator();
  await model.gone('Application', 'web');
  proxy.cut();
  for (const { events } of [direct, cutOff]) {
    await eventually(() => {
      expect(marks(events()).at(-1)).toBe('synced');
      expect(Object.keys(replay(events())).sort()).toEqual(['charm/test', 'cloud/default']);
    });
  }
});
