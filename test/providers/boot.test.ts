import { appendFileSync, copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { jujuArch } from '../../src/platform/architecture.js';
import { UNINSTALL_SCRIPT } from '../../src/providers/shared/uninstall.js';
import { agentOn, machineStatesSince, untilAgent, upgradeOperator } from '../support/builds.js';
import { application, charmFrom, machine, placedOn } from '../support/manifests.js';
import { type Model, startModel } from '../support/model.js';
import { run } from '../support/run.js';
import { succeeds } from '../support/verbs.js';
import { eventually } from '../support/wait.js';
import { type LxdHost, startLxdHost } from './support/lxd-host.js';

const SLOW_MS = 300_000;
const KEYS_FILE = '/home/ubuntu/.ssh/authorized_keys';
const DISPATCH = `#!/bin/sh
case $JUJU_HOOK_NAME in
install) trap 'trap "" TERM; kill 0' EXIT ;;
start) sleep 100000 >/dev/null 2>&1 & echo $! >/root/daemon; status-set active ;;
esac
echo $JUJU_HOOK_NAME >>/root/hooks
`;

let lxd: LxdHost;
beforeAll(async () => void (lxd = await startLxdHost()));
afterAll(() => lxd?.stop());

const sh = (script: string) => lxd.shell('box', script);
const until = (script: string, output: string) =>
  eventually(async () => expect(await sh(script)).toBe(output), SLOW_MS);
const HOOKS = 'grep -v leader /root/hooks | xargs';
const DAEMON_STATE = 'grep -s ^State /proc/$(cat /root/daemon)/status | cut -f2';
const RESTARTS = 'systemctl show -P NRestarts billet-agent';

/** One machine's life, since each boot takes seconds. The cloud is the memory one, so that nothing but boot is tested. */
test('a machine boots by cloud-init, follows its keys, upgrades, reboots and is uninstalled', async () => {
  const key = readFileSync(`${lxd.folder}/id.pub`, 'utf8');
  const cloud = { authorizedKeys: [key], bootScript: 'echo ran >>/root/boot-script' };
  const model = await startModel({ memory: { agents: false }, bridge: lxd.bridge, cloud });
  const charm = charmFrom({ files: { 'metadata.yaml': 'name: test\n', dispatch: DISPATCH } });
  await model.apply(charm, machine('box'), application('web', placedOn('box')));
  await model.unready('Machine', 'box', 'WaitingForAgent');
  const { userData } = [...model.memory.instances.values()][0]!.launch;
  const address = await lxd.launch('box', { userData });
  await model.ready('Application', 'web');
  expect(await sh(`cloud-init status; ${RESTARTS}`)).toBe('status: done\n0');
  expect(await sh("env -i /usr/bin/juju-exec web/0 'echo $JUJU_UNIT_NAME'")).toBe('web/0');
  expect(await sh('sh /var/lib/cloud/instance/user-data.txt; cat /root/boot-script')).toBe('ran');
  const secrets = '/var/lib/juju/boot.json /var/lib/juju/agent.key /var/lib/juju/*.jsonl';
  expect(await sh(`find ${secrets} -perm /o=r`)).toBe('');

  await followsKeys(model, address, key.trim());
  await upgrades(model);

  await sh('juju-exec web/0 juju-reboot').catch(() => {});
  await until(HOOKS, 'install config-changed start start');
  await model.ready('Application', 'web');

  await until(DAEMON_STATE, 'S (sleeping)');
  await sh(UNINSTALL_SCRIPT);
  await sh(UNINSTALL_SCRIPT);
  await until(DAEMON_STATE, '');
  const left = 'find /etc /usr/bin /var/lib /home -name "*billet*" -o -name "*juju*" -o -path /home/ubuntu';
  expect(await sh(`${left}; systemctl is-active billet-agent || true`)).toBe('inactive');
});

async function followsKeys(model: Model, address: string, key: string) {
  const { sshHostKeys } = model.get('Machine', 'box').status;
  appendFileSync(model.path('known'), sshHostKeys.map((each: string) => `${address} ${each}\n`).join(''));
  const options = ['BatchMode=yes', 'StrictHostKeyChecking=yes', `UserKnownHostsFile=${model.path('known')}`];
  const login = ['-F', 'none', '-i', `${lxd.folder}/id`, ...options.map((each) => `-o${each}`), `ubuntu@${address}`];
  await sh('systemctl start ssh');
  await succeeds(run('ssh', [...login, 'sudo true']));

  const [theirs, odd] = ['ssh-ed25519 AAAA theirs', `ssh-ed25519 BBBB $(touch /tmp/x) '" \\n &`];
  await sh(`printf %s '${theirs}' >>${KEYS_FILE}`);
  await model.patch('Cloud', 'default', { spec: { authorizedKeys: [key, odd] } });
  await until(`cat ${KEYS_FILE}`, `${theirs}\n${key} #billet\n${odd} #billet`);
  await model.patch('Cloud', 'default', { spec: { authorizedKeys: null } });
  await until(`cat ${KEYS_FILE}; ls /etc/sudoers.d | grep billet || true`, theirs);
  expect((await run('ssh', [...login, 'true'])).stderr).toContain('Permission denied');

  await sh(`chown root ${KEYS_FILE}`);
  await model.patch('Cloud', 'default', { spec: { authorizedKeys: [key] } });
  await untilAgent(model, 'box', { message: expect.stringMatching(/^cannot set the authorized keys: .*denied/) });
  await sh(`chown ubuntu ${KEYS_FILE}`);
  await model.patch('Cloud', 'default', { spec: { authorizedKeys: [odd] } });
  await untilAgent(model, 'box', { message: '' });
}

async function upgrades(model: Model) {
  const [old, from] = [agentOn(model, 'box').build, model.history.seen.length];
  await upgradeOperator(model, `throw new Error('no good')`);
  await untilAgent(model, 'box', { build: old, message: expect.stringMatching(/upgrade failed.*Error: no good$/) });

  const arch = jujuArch(process.arch);
  mkdirSync(model.path(`runtimes/${arch}`), { recursive: true });
  copyFileSync(process.execPath, model.path(`runtimes/${arch}/node`));
  appendFileSync(model.path(`runtimes/${arch}/node`), 'another');
  const library = await sh('cd /var/lib/billet/runtimes/*; base64 libatomic.so.1');
  writeFileSync(model.path(`runtimes/${arch}/libatomic.so.1`), library, 'base64');
  const build = await upgradeOperator(model, '// mended', model.path('runtimes'));
  await untilAgent(model, 'box', { build, message: '' });
  const runtime = (await model.programs!.runtime(arch))!.node;
  await until('ls /var/lib/billet/runtimes', runtime);
  expect(await sh('readlink /proc/$(systemctl show -P MainPID billet-agent)/exe')).toContain(runtime);
  // The machine has none of its own.
  expect(await sh('ldconfig -p')).not.toContain('libatomic');
  expect(await sh(`${HOOKS}; ${DAEMON_STATE}; ${RESTARTS}`)).toBe('install config-changed start\nS (sleeping)\n3');
  expect(machineStatesSince(model, from)).toEqual(['Running', 'Started']);
}
