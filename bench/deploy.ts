import { applicationKind } from '../src/api/application.js';
import { charmKind } from '../src/api/charm.js';
import { machineKind } from '../src/api/machine.js';
import { holds } from '../src/api/resource.js';
import { application, charmFrom, cloud } from '../test/support/manifests.js';
import { run } from '../test/support/run.js';
import { paired, type Rig, type Row, timed } from './rig.js';

const HOOK = '#!/bin/sh\nstatus-set active serving\n';
const FILES = {
  'metadata.yaml': 'name: test',
  'hooks/install': HOOK,
  'hooks/config-changed': HOOK,
  'hooks/start': HOOK,
};

/** Each unit gets a new local machine, so the least that it can cost is starting one Node process. */
export async function measure(rig: Rig): Promise<Row[]> {
  const namespace = await rig.newModel();
  await rig.create(namespace, cloud(), charmFrom({ files: FILES }));
  await rig.until(charmKind, { namespace }, ([charm]) => charm !== undefined && holds(charm, 'Ready'));

  const deploy = async (replicas: number): Promise<number> => {
    const ready = rig.until(applicationKind, { namespace }, ([web]) => web !== undefined && holds(web, 'Ready'));
    const ms = await timed(() => rig.create(namespace, application('web', { replicas })).then(() => ready));
    await rig.client.delete(applicationKind, await rig.client.get(applicationKind, { namespace, name: 'web' }));
    await rig.until(applicationKind, { namespace }, (all) => all.length === 0);
    await rig.until(machineKind, { namespace }, (all) => all.length === 0);
    return ms;
  };
  const startNodes = (count: number): Promise<number> =>
    timed(() => Promise.all(Array.from({ length: count }, () => run(process.execPath, ['-e', '']))));

  const rows: Row[] = [];
  for (const count of [1, 20]) {
    const [measured, baseline] = await paired(
      5,
      () => deploy(count),
      () => startNodes(count),
    );
    const work = `Apply to Ready, ${count} unit${count > 1 ? 's on new local machines' : ' on a new local machine'}`;
    rows.push({
      work,
      measured,
      baseline: { name: `${count} empty Node start${count > 1 ? 's' : ''}`, measured: baseline },
    });
  }
  return rows;
}
