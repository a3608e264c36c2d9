import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Constraints } from '../../src/api/constraints.js';
import type { InstanceRef, Needs, Provider } from '../../src/providers/provider.js';
import { application, charmFrom, machine } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { allowedNetworks } from '../support/operators.js';
import { providerContract } from '../support/provider-contract.js';
import { run } from '../support/run.js';
import { scratchFolder } from '../support/scratch.js';
import { refuses, succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';
import { cloudManifests, connect, launchOf, NO_NEEDS, OWNER, signal } from './support/cloud-stories-rig.js';
import { type LxdHost, type SshHost, startLxdHost } from './support/lxd-host.js';

const CLAIM = '/var/lib/billet-claim';

let lxd: LxdHost;
let a: SshHost;
let b: SshHost;

beforeAll(async () => {
  lxd = await startLxdHost();
  [a, b] = await Promise.all([lxd.launchSshHost('a'), lxd.launchSshHost('b')]);
});
afterAll(() => lxd?.stop());

const entry = ({ address, user, hostKey }: SshHost, more: object = {}) => ({ address, user, hostKey, ...more });
const login = () => ({ 'ssh-privatekey': a.privateKey });
const nameOf = ({ id }: InstanceRef) => (id === a.address ? a : b).name;
const wanting = (constraints: Constraints, more: Partial<Needs> = {}) => ({ ...NO_NEEDS, constraints, ...more });

function open(hosts = [entry(a), entry(b)], owner = OWNER, credentials: Record<string, string> = login()) {
  return connect({ ssh: { hosts } }, credentials, owner, allowedNetworks(lxd));
}

async function claim(provider: Provider, { needs = NO_NEEDS, userData = 'true' } = {}) {
  const [candidate] = await provider.plan(needs, signal);
  const instance = await provider.ensure({ ...launchOf(candidate!), userData }, signal);
  onTestFinished(() => provider.destroy(instance, signal));
  return instance;
}

function reach(provider: Provider, ref: InstanceRef, expected: object) {
  return eventually(async () => expect(await provider.observe([ref], signal)).toMatchObject([expected]));
}

async function newKey(...options: string[]) {
  const file = `${scratchFolder()}/id`;
  await succeeds(run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file, ...options]));
  return { file, privateKey: readFileSync(file, 'utf8'), publicKey: readFileSync(`${file}.pub`, 'utf8') };
}

providerContract(
  'SSH',
  () => ({
    connect: (owner) => open(undefined, owner),
    stop: async (ref) => void (await lxd.lxc('stop', nameOf(ref))),
    start: async (ref) => void (await lxd.lxc('start', nameOf(ref))),
    // All that a reinstall would leave of the claim.
    terminate: async (ref) => void (await lxd.shell(nameOf(ref), `rm -r ${CLAIM}`)),
  }),
  { noPowerControl: true },
);

describe('claiming a host', () => {
  test('of six models that want two hosts at once, two get one each, and the rest are told to wait', async () => {
    const providers = await Promise.all([...'uvwxyz'].map((namespace) => open(undefined, { ...OWNER, namespace })));
    const outcomes = await Promise.all(providers.map((provider) => claim(provider).catch((error) => error)));
    expect(outcomes.flatMap(({ id }) => id ?? []).sort()).toEqual([a.address, b.address].sort());
    const refusal = { kind: 'capacity', message: expect.stringContaining(`${a.address}: a Machine has claimed it`) };
    expect(outcomes.filter(({ id }) => !id)).toMatchObject(Array(4).fill(refusal));
  });

  test('constraints and the base choose the host, and what no host can meet is invalid', async () => {
    const provider = await open([entry(a, { zone: 'east' }), entry(b, { zone: 'west', tags: ['ssd'] })]);
    const onlyA = { name: 'db', subnets: [`${a.address}/32`] };
    const unmet: [Needs, string][] = [
      [wanting({ cores: 4096 }), 'of 4096 cores'],
      [wanting({ memory: '900Ti' }), 'of memory, not 900Ti'],
      [wanting({ rootDisk: '900Ti' }), 'its root disk has'],
      [wanting({ arch: 's390x' }), 'not s390x'],
      [wanting({ instanceType: 'big' }), '"big" not found'],
      [wanting({}, { base: 'ubuntu@24.04' }), 'it runs debian@12, not ubuntu@24.04'],
      [wanting({ tags: ['ssd'] }, { spaces: [onlyA] }), `${b.address}: it has no address in the space "db"`],
      [wanting({ tags: ['^ssd'] }, { excludedSpaces: [onlyA] }), `${b.address}: it has the tag "ssd"`],
    ];
    for (const [needs, words] of unmet) {
      const refusal = { kind: 'invalid', message: expect.stringContaining(words) };
      await expect(provider.plan(needs, signal)).rejects.toMatchObject(refusal);
    }
    const needs = wanting({ tags: ['ssd'], cores: 1 }, { base: 'debian@12' });
    expect(await claim(provider, { needs })).toMatchObject({ id: b.address, zone: 'west' });
    await expect(claim(provider, { needs })).rejects.toMatchObject({ kind: 'capacity' });
  });

  test("another cluster's claim under the same names is found only by its key", async () => {
    const ours = await open([entry(a)]);
    const { id, key } = await claim(ours);
    const theirs = await connect({ ssh: { hosts: [entry(a)] } }, login(), OWNER, allowedNetworks(lxd), 'another');
    expect(await theirs.list(undefined, signal)).toEqual([]);
    expect(await theirs.list(key, signal)).toMatchObject([{ id }]);
    expect(await (await open([entry(a)])).list(undefined, signal)).toMatchObject([{ id }]);
  });

  test("a host that has Juju's agent is left alone", async () => {
    await lxd.shell(a.name, 'mkdir -p /var/lib/juju/agents');
    onTestFinished(async () => void (await lxd.shell(a.name, 'rm -r /var/lib/juju')));
    await expect(claim(await open([entry(a)]))).rejects.toThrow('it already has an agent, in /var/lib/juju/agents');
  });

  test('a boot outlasts its connection, runs as root, and fails with its stderr', async () => {
    const provider = await open([entry(a)]);
    const userData = `until [ -e /run/go ]; do sleep 0.05; done; rm /run/go; echo "it's $(id -un)" >&2; exit 7`;
    const instance = await claim(provider, { userData });
    expect(instance.state).toBe('starting');
    await lxd.shell(a.name, `loginctl terminate-user ${a.user} 2>/dev/null || :; ${END_SESSIONS}; touch /run/go`);
    await reach(provider, instance, { state: 'failed', message: "the boot script ended with code 7: it's root" });
  });

  test('a host that was dropped from the list is unknown, and cannot be freed', async () => {
    const instance = await claim(await open([entry(a)]));
    const without = await open([entry(b)]);
    await reach(without, instance, { state: 'unknown', message: expect.stringContaining('no longer in the Cloud') });
    await expect(without.destroy(instance, signal)).rejects.toThrow('put it back');
  });

  test('a host that was down is not waited for again, and the others serve meanwhile', async () => {
    let hangs = false;
    const held: Socket[] = [];
    const server = createServer((socket) =>
      hangs ? held.push(socket.on('error', () => {}).resume()) : socket.destroy(),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void (server.close(), held.forEach((socket) => socket.destroy())));
    const { port } = server.address() as AddressInfo;
    const provider = await open([entry(a, { address: '127.0.0.1', port }), entry(b)]);
    const instance = await claim(provider);
    await reach(provider, instance, { state: 'running' });

    hangs = true;
    const dead = { id: `127.0.0.1:${port}`, key: 'any' };
    await eventually(async () => {
      const seen = await provider.observe([dead, instance], signal);
      expect(seen).toMatchObject([{ state: 'unknown' }, { state: 'running' }]);
      expect(
        held.filter((socket) => !socket.closed),
        'the question that is still unanswered',
      ).toHaveLength(1);
    });
  });

  test('polls do not each log in', async () => {
    const provider = await open([entry(a)]);
    const instance = await claim(provider);
    const logins = async () =>
      Number(await lxd.shell(a.name, 'journalctl --sync; journalctl -u ssh | grep -c Accepted'));
    const before = await logins();
    for (let poll = 0; poll < 5; poll++) await provider.observe([instance], signal);
    // A connection that stalls is replaced, so there may be a few.
    expect((await logins()) - before).toBeLessThan(5);
  });
});

/** The processes of sshd that serve a connection. */
const END_SESSIONS = `kill -9 $(grep -ls '^sshd: admin' /proc/[0-9]*/cmdline | cut -d/ -f3) 2>/dev/null || :`;

describe('logging in', () => {
  const refusal = (words: string | RegExp) => ({ kind: 'auth', message: expect.stringMatching(words) });
  const account = async (...args: Parameters<typeof open>) => (await open(...args)).account(signal);

  test('a changed host key is refused with both fingerprints, and its instance is not gone', async () => {
    const instance = await claim(await open([entry(a)]));
    const provider = await open([entry(a, { hostKey: b.hostKey })]);
    const actual = await lxd.shell(a.name, `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2`);
    const message = expect.stringContaining(`its host key has changed: it showed ${actual}, and the Cloud has SHA256:`);
    await expect(provider.destroy(instance, signal)).rejects.toMatchObject({ kind: 'auth', message });
    await reach(provider, instance, { state: 'unknown', message });
  });

  test('each type of host key can be pinned, as its file has it', async () => {
    for (const type of ['rsa', 'ecdsa']) {
      const file = `/etc/ssh/ssh_host_${type}_key`;
      const make = `[ -e ${file} ] || ssh-keygen -q -t ${type} -N '' -f ${file}; systemctl restart ssh; cat ${file}.pub`;
      const hostKey = `${await lxd.shell(a.name, make)}\r\n`;
      expect(await account([entry(a, { hostKey })])).toBe('ssh');
    }
  });

  test('a key that is wrong, public or locked says which', async () => {
    const [plain, locked] = [await newKey(), await newKey('-N', 'open sesame', '-a', '1')];
    const using = (key: string) => account([entry(a)], OWNER, { 'ssh-privatekey': key });
    await expect(using(plain.publicKey)).rejects.toMatchObject(refusal('it is a public key'));
    await expect(using(locked.privateKey)).rejects.toMatchObject(refusal('it has a passphrase'));
    await expect(using(plain.privateKey)).rejects.toMatchObject(
      refusal('the private key was refused for the user admin'),
    );
    expect(await using(`\ufeff${a.privateKey.replaceAll('\n', '\r\n')}`)).toBe('ssh');
  });

  test('a user with no sudo is told so', async () => {
    await lxd.shell(a.name, 'useradd -mp "*" plain; cp -r ~admin/.ssh ~plain; chown -R plain ~plain');
    await expect(account([entry(a, { user: 'plain' })])).rejects.toMatchObject(refusal('needs sudo with no password'));
  });

  test("a host outside the operator's networks is not dialled", async () => {
    const provider = await connect({ ssh: { hosts: [entry(a)] } }, login());
    const message = expect.stringContaining('--allow-networks');
    await expect(provider.account(signal)).rejects.toMatchObject({ kind: 'invalid', message });
  });
});

describe('a model on SSH hosts', () => {
  const UNIT = '[Service]\nExecStart=/usr/bin/python3 -m http.server 8080 -d /srv\n';
  const web = charmFrom({
    files: {
      'metadata.yaml': 'name: test\n',
      'hooks/install': `#!/bin/sh\necho "hello from $JUJU_UNIT_NAME" >/srv/index.html\nprintf '${UNIT}' >/etc/systemd/system/web.service\n`,
      'hooks/start': '#!/bin/sh\nsystemctl start web\nstatus-set active serving\n',
      'hooks/stop': '#!/bin/sh\nsystemctl stop web\n',
    },
  });
  const leftOn = ({ name }: SshHost) =>
    lxd.shell(name, 'ls -d /var/lib/billet* /var/lib/juju /etc/systemd/system/billet* /home/ubuntu 2>/dev/null || :');
  const setHosts = (model: Model, ...hosts: object[]) => model.patch('Cloud', 'default', { spec: { ssh: { hosts } } });

  async function begin(spec: object = {}) {
    // So that one failure does not fail the tests after it.
    onTestFinished(async () => {
      for (const { name } of [a, b]) await lxd.shell(name, `[ ! -e ${CLAIM} ] || sh ${CLAIM}/release`);
    });
    const model = await startModel({ cloud: false, bridge: lxd.bridge });
    await model.apply(...cloudManifests({ ssh: { hosts: [entry(a), entry(b)] }, ...spec }, login()), web);
    return model;
  }

  test('units serve from both hosts, people log in, and deleting frees the hosts', async () => {
    const model = await begin();
    const key = await newKey();
    await succeeds(model.billet(['add-ssh-key', key.publicKey]));
    await model.apply(application('web', { replicas: 2 }));
    await eventually(() => expect(model.get('Application', 'web').status.readyReplicas).toBe(2), 300_000);
    const [first, second] = [model.machineOf('web-0'), model.machineOf('web-1')];
    const address = first.status.instance.addresses[0];
    const page = await eventually(() => fetch(`http://${address}:8080`));
    expect(await page.text()).toBe('hello from web/0\n');

    await useOpenSsh(model, key.file);
    await model.delete('Application', 'web');
    for (const { metadata } of [first, second]) await model.gone('Machine', metadata.name);
    expect([await leftOn(a), await leftOn(b)]).toEqual(['', '']);
  });

  async function useOpenSsh(model: Model, identity: string) {
    const own = ['-F', 'none', '-i', identity, '-o', 'BatchMode=yes'];
    const ssh = (target: string, ...command: string[]) => model.billet(['ssh', target, ...own, ...command]);
    const [host, other] = [model.machineOf('web-0'), model.machineOf('web-1')];
    await eventually(() => expect(model.machineOf('web-0').status.sshHostKeys).toBeDefined());
    const odd = `it's $HOME; -m "x"`;
    expect(await ssh('web/leader', 'printf', '%s|', odd, '')).toEqual({ code: 0, stdout: `${odd}||`, stderr: '' });
    expect(await ssh(host.status.id, 'sudo id -un; exit 9')).toMatchObject({ code: 9, stdout: 'root\n' });

    writeFileSync(model.path('a b:c'), 'there and back');
    await succeeds(model.billet(['scp', '--', ...own, model.path('a b:c'), 'web/0:/tmp/x $y']));
    await succeeds(model.billet(['scp', ...own, '-3', 'web/0:/tmp/x $y', `ubuntu@${other.metadata.name}:z`]));
    await succeeds(model.billet(['scp', ...own, 'web/1:z', model.path('back')]));
    expect(model.read('back')).toBe('there and back');

    // With no operator to correct them, statuses are written that lead to the second host: as a container, and falsely.
    await model.stopOperator();
    const leadTo = async (name: string, spec: object, sshHostKeys?: string[]) => {
      await model.apply(machine(name, spec));
      const status = { instance: other.status.instance, sshHostKeys };
      const patch = ['--subresource=status', '--type=merge', '-p', JSON.stringify({ status })];
      await succeeds(model.kubectl(['patch', 'bmachine', name, ...patch]));
    };
    await leadTo('inner', { hostRef: { name: host.metadata.name } }, model.machineOf('web-1').status.sshHostKeys);
    const jumped = await succeeds(ssh('inner', 'echo $SSH_CLIENT'));
    expect(jumped.stdout.split(' ')[0]).toBe(host.status.instance.addresses[0]);
    await leadTo('impostor', {}, host.status.sshHostKeys);
    expect(await ssh('impostor', 'true')).toMatchObject({ code: 255, stderr: expect.stringContaining('HAS CHANGED') });
    await leadTo('keyless', {});
    await refuses(ssh('keyless', 'true'), 'has reported no host key');
    await succeeds(model.billet(['ssh', '--no-host-key-checks', 'keyless', ...own, 'true']));
    for (const name of ['inner', 'impostor', 'keyless']) await model.delete('Machine', name);
    await model.startOperator();
  }

  test('a failed bootScript shows its stderr, and leaves the host free', async () => {
    const model = await begin({ bootScript: 'echo no licence >&2; exit 3' });
    await model.apply(machine('box'));
    await model.unready('Machine', 'box', 'InstanceFailed', /exit code 3:?\s+no licence/);
    await model.delete('Machine', 'box');
    await model.gone('Machine', 'box');
    expect([await leftOn(a), await leftOn(b)]).toEqual(['', '']);
  });

  test('a claim that got no answer outlives the operator: no second host is taken, and deletion frees the first', async () => {
    const LOCK = '/run/billet-claim.lock';
    const model = await begin({ ssh: { hosts: [entry(a)] }, bootScript: 'sleep 100000' });
    await lxd.shell(
      a.name,
      `systemd-run --unit holder flock ${LOCK} sleep 100000; while flock -n ${LOCK} true; do sleep 0.05; done`,
    );
    onTestFinished(async () => void (await lxd.shell(a.name, 'systemctl stop holder || :; systemctl start ssh')));
    await model.apply(machine('box'));
    await eventually(() => lxd.shell(a.name, 'grep -qsxz 9 $(grep -lsxz flock /proc/[0-9]*/cmdline) /dev/null'));

    // The claim goes through with nobody to hear of it, and then the host cannot be reached.
    await model.stopOperator();
    await lxd.shell(
      a.name,
      `systemctl stop ssh holder; until [ -e ${CLAIM}/started ]; do sleep 0.05; done; ${END_SESSIONS}`,
    );
    await model.startOperator();
    await model.unready('Machine', 'box', 'CloudUnavailable', 'ECONNREFUSED');
    await setHosts(model, entry(a), entry(b));
    await model.unready('Machine', 'box', 'DestroyFailed', 'ECONNREFUSED');
    await model.delete('Machine', 'box');
    expect([await leftOn(a), await leftOn(b)]).toEqual([expect.stringContaining(CLAIM), '']);

    await lxd.shell(a.name, 'systemctl start ssh');
    await model.skipUntil(() => expect(model.names('Machine')).toEqual([]));
    expect([await leftOn(a), await leftOn(b)]).toEqual(['', '']);
  });

  test('a retry restarts the agent; a host that cannot be reached is Unknown, and can be abandoned', async () => {
    const model = await begin({ ssh: { hosts: [entry(a)] } });
    const status = () => model.get('Machine', 'box').status;
    await model.apply(machine('box'));
    await eventually(() => expect(status().agent.state).toBe('Started'), 300_000);
    await lxd.shell(a.name, 'systemctl stop billet-agent');
    await model.skipUntil(() => expect(status().agent.state).toBe('Down'));
    await model.annotate('Machine', 'box', 'retry', '1');
    await model.ready('Machine', 'box');

    await lxd.shell(a.name, `systemctl stop billet-agent ssh; ${END_SESSIONS}`);
    const unknown = { state: 'Unknown', message: expect.stringContaining('ECONNREFUSED') };
    await model.skipUntil(() => expect(status().instance).toMatchObject(unknown));
    await setHosts(model, entry(b));
    await model.skipUntil(() => expect(status().instance.message).toContain('no longer in the Cloud'));
    await setHosts(model, entry(a), entry(b));
    await model.delete('Machine', 'box');
    await model.unready('Machine', 'box', 'DestroyFailed', /ECONNREFUSED.*keep-instance/);
    await model.annotate('Machine', 'box', 'keep-instance');
    await model.gone('Machine', 'box');
    expect(model.history.versions('Machine').map((each) => each.status.instance?.state)).not.toContain('Gone');

    await lxd.shell(a.name, `systemctl start ssh; sh ${CLAIM}/release`);
    expect(await leftOn(a)).toBe('');
  });
});
