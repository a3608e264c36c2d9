import { bringUp, newModel, type Shape, tearDown } from './fleet/models.js';
import { Fleet } from './fleet/operator.js';
import type { Rig, Row } from './rig.js';

export const startsOperator = true;

/** The same thousand units in other shapes, against one Application. One run each. */
export async function measure(rig: Rig): Promise<Row[]> {
  const fleet = new Fleet(rig);
  await fleet.start();
  try {
    const namespaces: string[] = [];
    while (namespaces.length < 200) namespaces.push(await newModel(rig));
    const one = namespaces.slice(0, 1);
    const cycle = async (shape: Shape): Promise<number[]> => [await bringUp(rig, shape), await tearDown(rig, shape)];
    const plain = await cycle({ namespaces: one, applications: 1, replicas: 1000 });
    const shapes: Record<string, Shape> = {
      '1,000 applications of one unit': { namespaces: one, applications: 1000, replicas: 1 },
      '200 models of five units': { namespaces, applications: 1, replicas: 5 },
    };
    const rows: Row[] = [];
    for (const [name, shape] of Object.entries(shapes)) {
      for (const [index, measured] of (await cycle(shape)).entries()) {
        const baseline = { name: 'one application of 1,000', measured: plain[index] ?? NaN };
        rows.push({ work: `${index === 0 ? 'Apply to Ready' : 'Tear down'}, ${name}`, measured, baseline });
      }
    }
    return rows;
  } finally {
    await fleet.close();
  }
}
