import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { applicationKind } from '../src/api/application.js';
import { holds } from '../src/api/resource.js';
import { application, charmFrom, cloud, CONFIG_YAML } from '../test/support/manifests.js';
import { median, type Rig, type Row } from './rig.js';

const CALLS = 300;
const ROUNDS = 5;
const COMMANDS = {
  baseline: '/bin/true',
  '`juju-log`': 'juju-log -l INFO hello',
  '`config-get`': 'config-get greeting',
  '`status-set`, a new message each time': 'status-set maintenance "step $i"',
};

/** Timed inside a real hook, in nanoseconds for a loop of calls. */
export async function measure(rig: Rig): Promise<Row[]> {
  const results = join(rig.folder, 'hook-tools');
  const loops = Object.values(COMMANDS).map(
    (command, index) =>
      `began=$(date +%s%N); for i in $(seq ${CALLS}); do ${command}; done >/dev/null; echo ${index} $(($(date +%s%N) - began)) >>'${results}'`,
  );
  const install = [
    '#!/bin/sh',
    'set -e',
    `for round in $(seq ${ROUNDS}); do`,
    ...loops,
    'done',
    'status-set active',
  ].join('\n');
  const namespace = await rig.newModel();
  const files = { 'metadata.yaml': 'name: test', 'config.yaml': CONFIG_YAML, 'hooks/install': install };
  await rig.create(namespace, cloud(), charmFrom({ files }), application('web'));
  await rig.until(applicationKind, { namespace }, ([web]) => web !== undefined && holds(web, 'Ready'));

  const samples = readFileSync(results, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map(Number));
  const perCall = (index: number): number =>
    median(samples.flatMap(([which, ns = NaN]) => (which === index ? [ns / 1e6 / CALLS] : [])));
  const baseline = { name: '`/bin/true`', measured: perCall(0) };
  return Object.keys(COMMANDS)
    .slice(1)
    .map((name, index) => ({ work: `One call of ${name}`, measured: perCall(index + 1), baseline, target: 4 }));
}
