import { bringUp, newModel, tearDown } from './fleet/models.js';
import { Fleet } from './fleet/operator.js';
import { limit, type Rig, type Row } from './rig.js';

export const startsOperator = true;

/** Ten times the size, against the size before it. One run each. */
export async function measure(rig: Rig): Promise<Row[]> {
  const fleet = new Fleet(rig);
  await fleet.start();
  try {
    const namespaces = [await newModel(rig)];
    const rows: Row[] = [];
    let smaller: number[] | undefined;
    for (const replicas of [10, 100, 1000, 10_000]) {
      const shape = { namespaces, applications: 1, replicas };
      const times = [await bringUp(rig, shape), await tearDown(rig, shape)];
      await fleet.settledWrites();
      for (const [index, measured] of (smaller ?? []).entries()) {
        rows.push({
          work: `${index === 0 ? 'Apply to Ready' : 'Tear down'}, ${replicas.toLocaleString('en')} units and machines`,
          measured: times[index] ?? NaN,
          baseline: { name: 'a tenth of them', measured },
          target: 12,
        });
      }
      smaller = times;
    }
    return [...rows, limit("The operator's peak memory, 10,000 machines", fleet.memoryMb('VmHWM'), 1000, 'MB')];
  } finally {
    await fleet.close();
  }
}
