import * as z from 'zod';
import { reference, time } from './fields.js';
import { MACHINE_NAME_LENGTH } from './machine.js';
import { commonStatus, defineKind, exactlyOneOf, immutable, type Resource, withRules } from './resource.js';

export const TaskSpec = z
  .object({
    unitRef: reference('Unit', 63).describe('The Unit to run on, with its hook tools.').optional(),
    machineRef: reference('Machine', MACHINE_NAME_LENGTH).describe('The Machine to run a command on.').optional(),
    action: z.string().min(1).max(200).describe("One of the charm's actions.").optional(),
    params: z
      .record(z.string(), z.unknown())
      .describe("The action's parameters, checked against the charm's actions.yaml. Read once, before it is queued.")
      .optional(),
    command: z.string().min(1).max(65_536).describe('A command line for bash.').optional(),
    timeoutSeconds: z.number().positive().max(604_800).describe('Kills it this long after it has started.').optional(),
    cancel: z.boolean().describe('Set it to take the task out of the queue, or to kill it.').optional(),
  })
  .meta(
    withRules(
      'What to run, and where.',
      exactlyOneOf(['unitRef', 'machineRef']),
      exactlyOneOf(['action', 'command']),
      { rule: '!has(self.action) || has(self.unitRef)', message: 'an action needs a unitRef' },
      { rule: '!has(self.params) || has(self.action)', message: 'params are for an action' },
      ...['unitRef', 'machineRef', 'action', 'command', 'timeoutSeconds'].map(immutable),
    ),
  );
export type TaskSpec = z.infer<typeof TaskSpec>;

const STATES = ['Pending', 'Waiting', 'Running', 'Completed', 'Failed', 'Cancelled', 'TimedOut'] as const;

export const TaskStatus = z.object({
  ...commonStatus,
  state: z
    .enum(STATES)
    .describe(`One of ${STATES.join(', ')}. Waiting means for the machine lock.`)
    .optional(),
  exitCode: z.int().describe('How the action or command exited.').optional(),
  startedAt: time('When it was first seen to run.').optional(),
  finishedAt: time('When it ended.').optional(),
  resultRef: reference('Secret').describe('The Secret that holds its output and results.').optional(),
});
export type TaskStatus = z.infer<typeof TaskStatus>;

export type Task = Resource<TaskSpec, TaskStatus>;

export const taskKind = defineKind({
  kind: 'Task',
  shortName: 'btask',
  description: 'An action or a command, run at most once. It is Ready if it exits 0, and Stalled if it ends otherwise.',
  spec: TaskSpec,
  status: TaskStatus,
  rules: [{ rule: 'size(self.metadata.name) <= 200', message: "a Task's name has at most 200 characters" }],
  columns: [
    { name: 'State', jsonPath: '.status.state' },
    { name: 'Unit', jsonPath: '.spec.unitRef.name' },
    { name: 'Action', jsonPath: '.spec.action' },
    { name: 'Machine', jsonPath: '.spec.machineRef.name', wide: true },
  ],
});
