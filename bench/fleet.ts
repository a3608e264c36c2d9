import { setTimeout as sleep } from 'node:timers/promises';
import { machineKind } from '../src/api/machine.js';
import { unitKind } from '../src/api/unit.js';
import { application, machine } from '../test/support/manifests.js';
import { bareWrites, bringUp, newModel, type Shape, tearDown } from './fleet/models.js';
import { Fleet } from './fleet/operator.js';
import { measureRestart } from './fleet/restart.js';
import { limit, median, type Rig, type Row, timed } from './rig.js';

export const startsOperator = true;

const COUNT = 1000;
const RUNS = 3;
/** Long enough for one poll of the cloud. */
const REST_MS = 60_000;

export async function measure(rig: Rig): Promise<Row[]> {
  const bare = await bareWrites(rig, 10 * COUNT);
  const fleet = new Fleet(rig);
  await fleet.start();
  try {
    const shape = { namespaces: [await newModel(rig)], applications: 1, replicas: COUNT };
    const bursts = await measureBursts(rig, fleet, shape, bare);
    await bringUp(rig, shape);
    return [...bursts, ...(await measureRest(fleet)), ...(await measureRestart(rig, fleet, RUNS))];
  } finally {
    await fleet.close();
  }
}

async function measureBursts(rig: Rig, fleet: Fleet, shape: Shape, bare: number): Promise<Row[]> {
  const runs: Record<'up' | 'down' | 'writes' | 'unit' | 'failure' | 'memory', number>[] = [];
  for (let run = 0; run < RUNS; run++) {
    const other = await newModel(rig);
    const before = await fleet.settledWrites();
    const [up, { unit, failure }] = await Promise.all([
      bringUp(rig, shape),
      sleep(bare / 2).then(() => intrude(rig, other)),
    ]);
    const writes = ((await fleet.settledWrites()) - before) / COUNT;
    const memory = fleet.memoryMb('VmRSS');
    runs.push({ up, writes, unit, failure, memory, down: await tearDown(rig, shape) });
  }
  const of = (field: keyof (typeof runs)[number]): number => median(runs.map((run) => run[field]));
  const [first = NaN, last = NaN] = [runs[0]?.memory, runs.at(-1)?.memory];
  const upWork = 'Apply to Ready, 1,000 units on new machines';
  return [
    { work: upWork, measured: of('up'), baseline: { name: '10,000 bare writes', measured: bare }, target: 2 },
    limit('Writes for each of those units with its machine, Events included', of('writes'), 12, 'writes'),
    {
      work: 'Tear them down',
      measured: of('down'),
      baseline: { name: 'bringing them up', measured: of('up') },
      target: 1,
    },
    limit('A new unit in another model shows, during that burst', of('unit'), 1000),
    limit('A failure in another model shows, during that burst', of('failure'), 1000),
    limit("The operator's peak memory, 1,000 machines", fleet.memoryMb('VmHWM'), 250, 'MB'),
    {
      work: `Its memory with the fleet up for the last of ${RUNS} times`,
      measured: last,
      baseline: { name: 'the first time', measured: first },
      unit: 'MB',
    },
  ];
}

/** Times a new unit and a failure until each has a status. */
async function intrude(rig: Rig, namespace: string): Promise<{ unit: number; failure: number }> {
  const shown = rig.until(unitKind, { namespace }, ([unit]) => unit?.status.agent !== undefined);
  const unit = await timed(() => rig.create(namespace, application('one')).then(() => shown));
  const failed = rig.until(
    machineKind,
    { namespace, name: 'bad' },
    ([bad]) => bad?.status.instance?.state === 'ProvisioningError',
  );
  const bad = machine('bad', { constraints: { zones: ['nowhere'] } });
  const failure = await timed(() => rig.create(namespace, bad).then(() => failed));
  // Each later try at it would be an Event, and count as a write of the fleet's.
  await rig.client.delete(machineKind, await rig.client.get(machineKind, { namespace, name: 'bad' }));
  return { unit, failure };
}

async function measureRest(fleet: Fleet): Promise<Row[]> {
  const writes = await fleet.settledWrites();
  const share = async (): Promise<number> => {
    const cpuMs = fleet.cpuMs();
    await sleep(REST_MS);
    return (100 * (fleet.cpuMs() - cpuMs)) / REST_MS;
  };
  return [
    // In this one, V8 gives back the memory that the burst took.
    limit('At rest with 1,000 machines: CPU in the first minute', await share(), 2, '% of a core'),
    limit('CPU in the second minute', await share(), 2, '% of a core'),
    limit('Writes in those minutes, beside the Lease', (await fleet.writes()) - writes, 0, 'writes'),
  ];
}
