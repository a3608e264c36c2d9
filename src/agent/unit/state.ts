import * as z from 'zod';
import { Bag, SharedData, UnitData } from '../../protocol/data.js';
import { Leadership, MachineIdentity, RelationGoal, Release, UnitGoal, UnitName } from '../../protocol/goal.js';
import { WorkloadReport } from '../../protocol/report.js';
import { HookEvent } from '../choice/event.js';

/** A relation that the unit has entered. Bags are known here by their digests, so that saving stays cheap. */
const Membership = RelationGoal.extend({
  created: z.boolean(),
  /** The units that have joined, each with the bag that `changed` last completed for. */
  members: z.record(z.string(), z.string()),
  /** The unit that has just joined, and is owed its `changed`. */
  newcomer: z.string().optional(),
  application: z.string().optional(),
});
export type Membership = z.infer<typeof Membership>;

/** What a hook's tools change only if it exits 0. */
const Kept = z.object({
  own: UnitData,
  /** The revision that the unit tracks of each secret that it has read, its own included. */
  held: z.record(z.string(), z.object({ revision: z.int(), content: Bag, label: z.string().optional() })),
  /** The endpoints that each range is open for, or `*`. */
  ports: z.record(z.string(), z.array(z.string())),
  charmState: Bag,
  /** The ids of its storage, attached or about to be. */
  storage: z.array(z.string()),
});
export type Kept = z.infer<typeof Kept>;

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
  applicationDying: z.boolean(),
  paused: z.boolean(),
  principal: UnitName.optional(),
  relationGoals: z.array(RelationGoal).optional(),
  leadership: Leadership.optional(),
  secretRevisions: UnitGoal.shape.secretRevisions,
  revisionsInUse: UnitGoal.shape.revisionsInUse,
  handledRetry: z.string().optional(),
  handledSkipHook: z.string().optional(),

  /** The charm whose files are on disk. */
  unpacked: z.string().optional(),
  /** Its teardown failed and its charm has been edited since. Otherwise a dying unit keeps the files that it has. */
  mended: z.boolean(),
  installed: z.boolean(),
  /** The charm that `install` or `upgrade-charm` last completed for. */
  charmDigest: z.string().optional(),
  /** The config, and the machine's addresses, that `config-changed` last completed for. */
  configHash: z.string().optional(),
  address: z.string().optional(),
  /** The boot of the machine in which `start` last completed. Cleared by `stop`. */
  startedIn: z.string().optional(),
  /** The boot that the charm has asked to end. */
  rebootFrom: z.string().optional(),
  /** By id. */
  relations: z.record(z.string(), Membership),
  /** What the last leadership hook completed for. */
  toldLeadership: z.string().optional(),
  /** When each secret hook last completed, by `noticeOf`. */
  secretNotices: z.record(z.string(), z.number()),
  /** Where each storage that has had its `attached` hook is declared to be, or '' if the charm does not say. */
  attached: z.record(z.string(), z.string()),

  /** Found set after a restart, it means that the agent died in mid-hook. */
  running: z.object({ event: HookEvent, contextId: z.string() }).optional(),
  /** The last hook was ended by a signal, and is given one more run before that counts as a failure. */
  interrupted: z.boolean(),
  /** `news` is that of its last run, so that skipping it does not skip what has come since. */
  failure: z
    .object({
      event: HookEvent,
      news: z.string().optional(),
      message: z.string(),
      attempts: z.int(),
      target: z.string(),
    })
    .optional(),

  workload: WorkloadReport,
  workloadSetByCharm: z.boolean(),
  version: z.string().optional(),
  kept: Kept,
  /** What it has written as leader in the current term, and the commit that last changed that. */
  led: z.object({ term: z.int(), data: SharedData, sequence: z.int() }).optional(),
  /** Of its latest commit; 0 before the first. */
  sequence: z.int(),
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
    applicationDying: false,
    paused: false,
    secretRevisions: {},
    revisionsInUse: {},
    mended: false,
    installed: false,
    relations: {},
    secretNotices: {},
    attached: {},
    interrupted: false,
    workload: { state: 'Unknown', message: '' },
    workloadSetByCharm: false,
    kept: { own: { bags: {}, secrets: {}, tracked: {} }, held: {}, ports: {}, charmState: {}, storage: [] },
    sequence: 0,
  };
}
