import type { Verdict } from '../kube/conditions.js';
import { refusedWrite } from './verdict.js';

/** Writes status after `act`, with what stood in its way: the obstacle that it returns, or a write that was refused. */
export async function actAndReport(
  act: () => Promise<Verdict | undefined>,
  writeStatus: (obstacle: Verdict | undefined) => Promise<void>,
): Promise<Verdict | undefined> {
  const obstacle = await act().catch(async (error: unknown) => {
    const refusal = refusedWrite(error);
    if (refusal) await writeStatus(refusal);
    throw error;
  });
  await writeStatus(obstacle);
  return obstacle;
}
