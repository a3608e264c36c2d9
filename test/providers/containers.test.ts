import { afterAll, beforeAll, expect, test } from 'vitest';
import { application, machine } from '../support/manifests.js';
import type { Model } from '../support/model.js';
import { succeeds } from '../support/verbs.js';
import { BASE, lxdCloud } from './support/lxd-cloud.js';
import { IMAGE, type LxdHost, NESTED_IMAGE_FILE, NESTING, startLxdHost } from './support/lxd-host.js';
import { booted, patiently, remoteCharm, startLxdModel } from './support/lxd-model.js';

let host: LxdHost;
beforeAll(async () => {
  host = await startLxdHost();
  await host.addNesting();
});
afterAll(() => host?.stop());

/** Its machines have an LXD that nobody has initialised, and an image in it. */
function nestingCloud() {
  return lxdCloud(host, {
    lxd: { profiles: ['default', NESTING], images: [{ base: BASE, alias: NESTING }] },
    bootScript: `[ ! -e ${NESTED_IMAGE_FILE} ] || { lxd waitready; lxc image import -q ${NESTED_IMAGE_FILE} --alias ${IMAGE}; }`,
    containers: {
      defaultBase: BASE,
      images: [
        { base: BASE, alias: IMAGE },
        { base: 'debian@99', alias: 'missing' },
      ],
    },
  });
}

async function status(model: Model) {
  return JSON.parse((await succeeds(model.billet(['status', '--format', 'json']))).stdout);
}

/** `add-machine lxd:box` fails with `message`, where a user would look for it. */
async function expectRefusal(model: Model, name: string, flags: string[], message: string) {
  await succeeds(model.billet(['add-machine', 'lxd:box', '--name', name, ...flags]));
  const { id } = (await model.until('Machine', name, 'Stalled', { reason: 'CannotProvision', message })).status;
  const [document, log] = await Promise.all([status(model), model.billet(['show-status-log', id])]);
  expect(document.machines['0'].containers[id]).toMatchObject({
    'machine-status': { current: 'provisioning error', message: expect.stringContaining(message) },
    'juju-status': { current: 'pending' },
  });
  expect(log.stdout).toMatch(new RegExp(` machine +provisioning error +.*${message}`));
  const states = model.history.versions('Machine', name).map((each) => each.status.agent?.state ?? 'Pending');
  expect(new Set(states)).toEqual(new Set(['Pending']));
}

test('a container has its own agent and lock, and its units are torn down before its host goes', async () => {
  const model = await startLxdModel(host);
  const gate = (name: string) => `until [ -e /root/${name} ]; do sleep 0.2; done`;
  await model.apply(
    ...nestingCloud(),
    machine('box'),
    remoteCharm('slow', { install: gate('installed') }),
    remoteCharm('guest', { stop: gate('stopped') }),
    application('slow', { charmRef: { name: 'slow' }, placement: [{ machine: 'box' }] }),
    application('guest', { charmRef: { name: 'guest' }, placement: [{ machine: 'box', container: 'lxd' }] }),
  );
  await booted(model, 'Application', 'guest');
  const outer = model.get('Machine', 'box').status.instance.id;
  const inner = model.machineOf('guest-0').status.instance.id;
  expect(model.get('Machine', 'box').status.lock).toMatchObject({ holder: 'slow/0', hook: 'install' });
  expect(await host.shell(outer, 'touch /root/installed; lxc list -f csv -c n')).toBe(inner);
  const { machines, applications } = await status(model);
  expect(machines).toMatchObject({
    0: { containers: { '0/lxd/0': { 'instance-id': inner, 'juju-status': { current: 'started' } } } },
  });
  expect([Object.keys(machines), applications.guest.units['guest/0'].machine]).toEqual([['0'], '0/lxd/0']);

  await expectRefusal(model, 'spaced', ['--constraints', 'spaces=nope'], 'space "nope" not found');
  await expectRefusal(model, 'imageless', ['--base', 'debian@99'], 'image "missing" not found');

  await model.delete('Machine', 'box');
  await model.unready('Machine', 'box', 'Deleting', /container 0\/lxd\/0: deletion waits for guest\/0: running stop/);
  await host.shell(outer, `lxc exec ${inner} -- touch /root/stopped`);
  await patiently(() => expect(model.names('Machine')).toEqual([]));
  expect([model.names('Unit'), await host.containers()]).toEqual([[], []]);
});

test('a host that is gone takes its containers, and one that is dead holds up no forced deletion', async () => {
  const model = await startLxdModel(host);
  const placement = ['lost', 'dead'].map((name) => ({ machine: `in-${name}` }));
  await model.apply(
    ...nestingCloud(),
    ...['lost', 'dead'].flatMap((name) => [machine(name), machine(`in-${name}`, { hostRef: { name } })]),
    remoteCharm('test'),
    application('web', { replicas: 2, placement }),
  );
  await booted(model, 'Application', 'web');
  const instanceOf = (name: string) => model.get('Machine', name).status.instance.id;

  await host.lxc('delete', '--force', instanceOf('lost'));
  await model.until('Machine', 'in-lost', 'Stalled', { reason: 'InstanceGone', message: /^host lost: .* is gone/ });
  await model.delete('Machine', 'lost');
  await model.gone('Machine', 'in-lost');

  await host.lxc('stop', '--force', instanceOf('dead'));
  // Behind the host's NAT, the end of the container's link may go unheard.
  await model.skipUntil(() => expect(model.get('Machine', 'in-dead').status.agent.state).toBe('Down'));
  await model.unready('Machine', 'in-dead', 'InstanceUnknown', 'host dead: the instance is stopped');
  await model.delete('Machine', 'dead');
  await model.unready('Machine', 'dead', 'InstanceUnknown', /deletion waits for container .* need the agent/);
  await model.annotate('Machine', 'dead', 'force-delete');
  await patiently(() => expect(model.names('Machine')).toEqual([]));
  expect([model.names('Unit'), await host.containers()]).toEqual([[], []]);
});

test('a host with no LXD is a provisioning error of its container', async () => {
  const model = await startLxdModel(host);
  await model.apply(...lxdCloud(host), machine('box'));
  await booted(model, 'Machine', 'box');
  await expectRefusal(model, 'inner', [], 'host box: it has no LXD or Incus');
});
