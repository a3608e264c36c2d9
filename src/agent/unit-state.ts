import { z } from 'zod';
import { MachineIdentity, Release, UnitName } from '../protocol/goal.js';
import { Hook, WorkloadReport } from '../protocol/report.js';

/** What a unit has been asked for and what it has been told. It is kept on disk from its admission on. */
export const UnitState = z.object({
  format: z.literal(1),
  id: z.string(),
  name: UnitName,

  // From the last goal, so that hooks still run while the operator is away.
  machine: MachineIdentity,
  release: Release.optional(),
  admitted: z.boolean(),
  dying: z.boolean(),
  paused: z.boolean(),
  handledRetry: z.string().optional(),
  handledSkipHook: z.string().optional(),

  /** The charm whose files are on disk. */
  unpacked: z.string().optional(),
  /** Its teardown failed and its charm has been edited since. Otherwise a dying unit keeps the files that it has. */
  mended: z.boolean(),
  installed: z.boolean(),
  /** The charm that `install` or `upgrade-charm` last completed for. */
  charmDigest: z.string().optional(),
  /** The config that `config-changed` last completed for. */
  configHash: z.string().optional(),
  /** The boot of the machine in which `start` last completed. Cleared by `stop`. */
  startedIn: z.string().optional(),

  /** Found set after a restart, it means that the agent died in mid-hook. */
  running: z.object({ hook: Hook, contextId: z.string() }).optional(),
  /** The last hook was ended by a signal, and is given one more run before that counts as a failure. */
  interrupted: z.boolean(),
  failure: z.object({ hook: Hook, message: z.string(), attempts: z.int(), target: z.string() }).optional(),

  workload: WorkloadReport,
  workloadSetByCharm: z.boolean(),
  version: z.string().optional(),
});
export type UnitState = z.infer<typeof UnitState>;

export function newUnitState(id: string, name: string, machine: MachineIdentity): UnitState {
  return {
    format: 1,
    id,
    name,
    machine,
    admitted: false,
    dying: false,
    paused: false,
    mended: false,
    installed: false,
    interrupted: false,
    workload: { state: 'Unknown', message: '' },
    workloadSetByCharm: false,
  };
}
