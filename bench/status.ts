import { applicationKind } from '../src/api/application.js';
import { charmKind } from '../src/api/charm.js';
import { conditionOf, holds } from '../src/api/resource.js';
import { unitKind } from '../src/api/unit.js';
import { application, charmFrom, cloud, machine, placedOn } from '../test/support/manifests.js';
import { CLI } from '../test/support/operators.js';
import { run } from '../test/support/run.js';
import { paired, type Rig, type Row, timed } from './rig.js';

const UNITS = 1000;
const MACHINES = 10;

/** Both programs run as users run them, from process start to exit. kubectl's discovery cache is warm. */
export async function measure(rig: Rig): Promise<Row[]> {
  const namespace = await deployUnits(rig);
  const env = { ...process.env, KUBECONFIG: rig.cluster.kubeconfig, KUBECACHEDIR: `${rig.folder}/kubectl-cache` };
  const time = (program: string, args: string[]) => (): Promise<number> =>
    timed(async () => {
      const { code, stderr } = await run(program, args, { env });
      if (code !== 0) throw new Error(stderr);
    });
  const row = async (args: string[], name: string, other: () => Promise<number>, target: number): Promise<Row> => {
    const [measured, baseline] = await paired(11, time(process.execPath, [CLI, ...args]), other);
    const work = args[0] === 'status' ? `\`billet ${args.slice(0, -2).join(' ')}\`, 1,000 units` : '`billet version`';
    return { work, measured, baseline: { name, measured: baseline }, target };
  };
  const get = (...args: string[]) => time(rig.cluster.kubectl, ['get', 'billet', '-n', namespace, ...args]);
  return [
    await row(['status', '-n', namespace], '`kubectl get billet`', get(), 1),
    await row(['status', '--format=json', '-n', namespace], '`kubectl get billet -o json`', get('-o', 'json'), 1),
    await row(['--version'], 'empty Node start', time(process.execPath, ['-e', '']), 3),
  ];
}

/** The Cloud has no room, so every object gets a full status while no agent competes for the processor. */
async function deployUnits(rig: Rig): Promise<string> {
  const namespace = await rig.newModel();
  await rig.create(
    namespace,
    cloud({ local: { maxInstances: 0 } }),
    charmFrom({ files: { 'metadata.yaml': 'name: test' } }),
  );
  await rig.until(charmKind, { namespace }, ([charm]) => charm !== undefined && holds(charm, 'Ready'));
  for (let index = 0; index < MACHINES; index++) {
    await rig.create(
      namespace,
      machine(`m${index}`),
      application(`app${index}`, placedOn(`m${index}`, UNITS / MACHINES)),
    );
  }
  const isRefused = (object: Parameters<typeof conditionOf>[0]): boolean =>
    ['NoCapacity', 'QuotaExceeded'].includes(conditionOf(object, 'Ready')?.reason ?? '');
  await rig.until(unitKind, { namespace }, (units) => units.length === UNITS && units.every(isRefused));
  await rig.until(applicationKind, { namespace }, (all) => all.every(isRefused));
  return namespace;
}
