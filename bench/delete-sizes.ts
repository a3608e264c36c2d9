import { deleteNeverRun, stuckModel } from './fleet/never-run.js';
import type { Rig, Row } from './rig.js';
import { type Run, RUN_SIZES, tenfold } from './sizes.js';

export async function measure(rig: Rig): Promise<Row[]> {
  const namespace = await stuckModel(rig);
  const runs: Run[] = [];
  for (const size of RUN_SIZES) runs.push({ size, ms: await deleteNeverRun(rig, namespace, size) });
  return tenfold(runs, (size) => `Delete ${size} never-run units`);
}
