import { worstOf } from '../../kube/errors.js';
import { cascadeToContainers } from '../container/departures.js';
import { noticeFirewall } from '../firewall/apply.js';
import { refusedWrite } from '../verdict.js';
import type { World } from '../world.js';
import { admitUnits, forgetTombstones } from './agent.js';
import { sendGoal } from './goal.js';
import { claimMachine, finishDeletion } from './claim.js';
import { cascadeToUnits, releaseUnits } from './departures.js';
import { makeMachine } from './made.js';
import { publishStatus } from './publish.js';
import { upgradeAgents } from './upgrade.js';

/** Each reads the caches afresh and checks its own conditions, so one that fails need not hold up the others. */
const STEPS: ((world: World, key: string) => Promise<void> | void)[] = [
  makeMachine,
  claimMachine,
  cascadeToUnits,
  cascadeToContainers,
  releaseUnits,
  admitUnits,
  forgetTombstones,
  sendGoal,
  noticeFirewall,
  upgradeAgents,
  finishDeletion,
];

/** One key does a Machine and all the Units on it, whether or not that Machine exists. It never waits on a cloud. */
export async function reconcileMachine(world: World, key: string): Promise<number | undefined> {
  const errors: unknown[] = [];
  for (const step of STEPS) {
    try {
      await step(world, key);
    } catch (error) {
      errors.push(error);
    }
  }
  const failure = worstOf(errors);
  const nextMs = await publishStatus(world, key, refusedWrite(failure));
  if (errors.length > 0) throw failure;
  return nextMs;
}
