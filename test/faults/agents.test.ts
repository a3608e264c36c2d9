import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { secretText } from '../../src/kube/objects.js';
import { operatorFor } from '../support/installations.js';
import { application, machine, placedOn, task } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { isAlive } from '../support/processes.js';
import { eventually } from '../support/wait.js';
import { Relay } from './support/relay.js';
import { NO_AGENT, superviseAgent } from './support/supervised-agent.js';

/**
 * One unit with a daemon, under a real agent. Each new config adds one to a count in its relation data, so a write that
 * is lost or applied twice shows. The hook then runs `mishap`, if the test has left one, once.
 */
async function counter(files: Record<string, string> = {}, stallAfter = Infinity) {
  const model = await startModel({ cloud: NO_AGENT });
  const relay = Object.assign(await Relay.open(), { stallAfter });
  onTestFinished(() => relay.close());
  await model.stopOperator();
  const operator = await operatorFor([model], { advertise: { host: '127.0.0.1', port: relay.port } });
  await operator.serving;
  relay.leadTo(model.port);
  const hooks = {
    start: `sleep 100000 >/dev/null 2>&1 & echo $! >'${model.path('daemon')}'; status-set active`,
    'config-changed': `set -e; [ -n "$(config-get port)" ] || exit 0
      r=$(relation-ids cluster); n=$(relation-get -r $r count $JUJU_UNIT_NAME); relation-set -r $r count=$((n + 1))
      cd '${model.folder}'; if [ -e mishap ]; then mv mishap mishap.begun; . ./mishap.begun; fi`,
  };
  const charm = model.charm(hooks, { 'metadata.yaml': 'name: test\npeers: {cluster: peers}', ...files });
  await model.apply(charm, machine('box'), application('web', placedOn('box')));
  const agent = await superviseAgent(model, 'box');
  let [port, retries] = [0, 0];
  const countIn = (text: string) => Number(/"count":"(\d+)"/.exec(text)?.[1] ?? 0);
  const stored = async () => {
    const record = (await model.secrets()).find(({ metadata }) => metadata.name === 'billet-unit-web-0');
    return countIn(Object.values(secretText(record!)).join());
  };
  return {
    ...{ model, relay, operator, agent, stored },
    saved: () => countIn(readFileSync(agent.path('agents/unit-web-0/state.json'), 'utf8')),
    runs: () => model.hooks('web/0').filter((hook) => hook === 'config-changed').length - 1,
    reached: (name: string) => eventually(() => expect(existsSync(model.path(name)), name).toBe(true)),
    retry: () => model.annotate('Unit', 'web-0', 'retry', String(++retries)),
    async count(mishap: string) {
      writeFileSync(model.path('mishap'), mishap);
      await model.patch('Application', 'web', { spec: { config: { port: ++port } } });
    },
    /** Ready, with each count so far applied once. */
    async settled() {
      await model.ready('Application', 'web');
      await eventually(async () => expect(await stored()).toBe(port));
    },
  };
}

test('an agent that is killed in a download, in a hook or just after one loses no write, and applies none twice', async () => {
  const blob = randomBytes(450_000).toString('base64');
  const { model, relay, agent, count, settled, reached, retry, runs } = await counter({ blob }, 100_000);
  const archives = () => readdirSync(agent.path('archives'));
  await eventually(() => expect(statSync(agent.path(`archives/${archives()[0]}`)).size).toBeGreaterThan(0));
  expect(archives()).toEqual([expect.stringMatching(/\.downloading$/)]);
  relay.stallAfter = Infinity;
  await agent.kill();
  await settled();
  expect(readFileSync(agent.path('agents/unit-web-0/charm/blob'), 'utf8')).toBe(blob);
  expect(archives()).toEqual([expect.stringMatching(/^\w{64}$/)]);

  await count('echo $$ >hook.pid; touch hangs; sleep 100000');
  await reached('hangs');
  await agent.kill();
  await eventually(() => expect(isAlive(Number(model.read('hook.pid')))).toBe(false));
  await retry();
  await settled();

  // The agent is frozen, so it never learns that the hook has succeeded.
  await count('echo $$ >hook.pid; kill -STOP $PPID; touch exits');
  await reached('exits');
  await agent.kill();
  await retry();
  await settled();
  expect(runs()).toBe(4);
  expect(model.hooks('web/0').filter((hook) => /install|start/.test(hook))).toEqual(['install', 'start']);
  expect(isAlive(Number(model.read('daemon')))).toBe(true);
});

test('cut off from the gateway, a machine works on, and what it did meanwhile arrives once, even after a crash', async () => {
  const { model, relay, operator, agent, count, settled, reached, runs, saved, stored } = await counter();
  await settled();
  const instances = model.instances();
  await count(`touch begun; ${model.gate('hook')}`);
  await reached('begun');
  relay.cut();
  model.open('hook');
  await eventually(() => expect(saved()).toBe(1));
  await agent.kill();
  await model.skipUntil(() => expect(model.get('Unit', 'web-0').status.agent.state).toBe('Lost'), 5000);
  model.clock.skip(3_600_000);
  expect(await stored()).toBe(0);
  relay.leadTo(model.port);
  await settled();
  expect(runs()).toBe(1);

  const command = `echo ran >>'${model.path('task')}'; ${model.gate('command')}; echo done`;
  await model.apply(task('once', { unitRef: { name: 'web-0' }, command }));
  await reached('task');
  relay.cut();
  model.open('command');
  const record = () => readFileSync(agent.path(`tasks/${readdirSync(agent.path('tasks'))[0]}`), 'utf8');
  await eventually(() => expect(record()).toContain('Completed'));
  await agent.kill();
  relay.leadTo(model.port);
  await model.ready('Task', 'once');
  expect(model.read('task')).toBe('ran\n');

  await operator.stop();
  expect([isAlive(Number(model.read('daemon'))), model.instances()]).toEqual([true, instances]);
});

test('a full disk shows on the unit, damages nothing, and heals when there is room', async () => {
  const { model, agent, count, settled, retry, runs, saved, stored } = await counter();
  await settled();
  const fill = (leftKiB: number) =>
    `cat /dev/zero >'${agent.disk}/filler' 2>/dev/null || truncate -s -${leftKiB}K '${agent.disk}/filler'`;
  const free = () => rmSync(agent.path('filler'));
  // The files of a tool's call go a moment after it, which would make room again.
  const swept = 'while ls $JUJU_AGENT_SOCKET_ADDRESS/*.call >/dev/null 2>&1; do sleep 0.01; done';
  // The state no longer fits, though the start of it does.
  const outgrow = `relation-set -r $r big=$(head -c 50000 /dev/urandom | od -An -tx8 | tr -d ' \\n'); ${swept}; ${fill(32)}`;

  await count(outgrow);
  await model.unready('Unit', 'web-0', 'HookFailed', /cannot save the unit's state: ENOSPC/);
  expect([saved(), await stored()]).toEqual([0, 0]);
  free();
  await settled();
  expect(runs()).toBe(1);

  await count(`${outgrow}; ${fill(0)}`);
  await model.unready('Unit', 'web-0', 'HookFailed', /ENOSPC/);
  await agent.kill();
  await model.unready('Unit', 'web-0', 'HookFailed', /cut short|could not run: ENOSPC/);
  await model.apply(task('never', { machineRef: { name: 'box' }, command: `touch '${model.path('ran')}'` }));
  await model.until('Task', 'never', 'Stalled', { message: /could not start: ENOSPC/ });
  expect([await stored(), existsSync(model.path('ran'))]).toEqual([1, false]);
  free();
  await retry();
  await settled();

  const input = `{ printf 'half: '; head -c 100000 /dev/zero | tr '\\0' x; }`;
  await count(`set +e; ${swept}; ${fill(32)}; ${input} | relation-set -r $r --file - 2>said; echo $? >>said
    ${fill(0)}; is-leader 2>>said; echo $? >>said; rm '${agent.disk}/filler'`);
  await settled();
  expect(model.read('said')).toMatch(/is the disk full\?\n1\n.*is the disk full\?\n1\n$/);
});
