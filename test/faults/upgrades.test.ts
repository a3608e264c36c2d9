import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { UPGRADES_AT_ONCE } from '../../src/controllers/machine/upgrade.js';
import { agentOn, untilAgent, upgradeOperator } from '../support/builds.js';
import { machine } from '../support/manifests.js';
import { startModel } from '../support/model.js';
import { eventually } from '../support/wait.js';

test('a build that leaves machines dead stops at a few, which say so, and a retry frees a turn', async () => {
  const model = await startModel();
  const names = Array.from({ length: UPGRADES_AT_ONCE + 1 }, (_, index) => `box${index}`);
  await model.apply(...names.map((name) => machine(name)));
  for (const name of names) await model.ready('Machine', name);
  const [tries, mended] = ['tries', 'mended'].map((name) => JSON.stringify(model.path(name)));
  // Its parent is the old agent, which would otherwise start again.
  const die = `fs.appendFileSync(${tries}, 'x'); process.kill(process.ppid, 'SIGKILL'); process.exit(1)`;
  const build = await upgradeOperator(model, `{ const fs = require('fs'); if (!fs.existsSync(${mended})) { ${die} } }`);
  await eventually(() => expect(model.read('tries')).toHaveLength(UPGRADES_AT_ONCE));
  const dead = () => names.filter((name) => /not come back from an upgrade/.test(agentOn(model, name).message));
  await model.skipUntil(() => expect(dead()).toHaveLength(UPGRADES_AT_ONCE), 2000);

  const last = names.find((name) => !dead().includes(name))!;
  await untilAgent(model, last, { state: 'Started', message: '' });
  model.open('mended');
  const [lost] = dead() as [string];
  // A retry also reboots it. With this file its agent cannot start, so only the retry itself can free the turn.
  writeFileSync(model.path(`instances/${model.get('Machine', lost).status.instance.id}/juju/boot.json`), '');
  await model.annotate('Machine', lost, 'retry', '1');
  await untilAgent(model, last, { build });
});
