import { bringUp, newModel, tearDown } from './fleet/models.js';
import { Fleet } from './fleet/operator.js';
import { measureRestart } from './fleet/restart.js';
import { limit, type Rig, type Row } from './rig.js';
import { LARGEST, type Run, RUN_SIZES, tenfold } from './sizes.js';

export const startsOperator = true;

export async function measure(rig: Rig): Promise<Row[]> {
  const fleet = new Fleet(rig);
  await fleet.start();
  try {
    const namespaces = [await newModel(rig)];
    const [up, down]: [Run[], Run[]] = [[], []];
    const largest: Row[] = [];
    for (const size of RUN_SIZES) {
      const shape = { namespaces, applications: 1, replicas: size };
      const before = await fleet.settledWrites();
      up.push({ size, ms: await bringUp(rig, shape) });
      if (size === LARGEST) largest.push(...(await measureLargest(rig, fleet, before)));
      down.push({ size, ms: await tearDown(rig, shape) });
    }
    return [
      ...tenfold(up, (size) => `Apply to Ready, ${size} units on new machines`),
      ...tenfold(down, (size) => `Tear down ${size} units and their machines`),
      ...largest,
      limit('Peak memory from that restart to the end of the teardown', fleet.memoryMb('VmHWM'), 1000, 'MB'),
    ];
  } finally {
    await fleet.close();
  }
}

async function measureLargest(rig: Rig, fleet: Fleet, writesBefore: number): Promise<Row[]> {
  const writes = ((await fleet.settledWrites()) - writesBefore) / fleet.agents.length;
  return [
    limit('Writes for each of 10,000 units with its machine', writes, 12, 'writes'),
    limit("The operator's peak memory, 10,000 machines", fleet.memoryMb('VmHWM'), 1000, 'MB'),
    ...(await measureRestart(rig, fleet, 1)),
  ];
}
