import * as z from 'zod';
import { handledRetry, LastFailure, reference, stateFields, Workload } from './fields.js';
import { MACHINE_NAME_LENGTH } from './machine.js';
import { annotations } from './names.js';
import { commonStatus, conditionOf, defineKind, type Resource, withRules } from './resource.js';

export const UnitSpec = z
  .object({
    incarnation: z.string().max(63).describe('Tells its Application apart from an earlier one of the same name.'),
    machineRef: reference('Machine', MACHINE_NAME_LENGTH).describe('The Machine that it runs on.'),
    principalRef: reference('Unit', 63).describe('For a subordinate: the Unit that it serves.').optional(),
    ownsMachine: z.boolean().default(false).describe('The Machine is made for this unit, and goes when it is empty.'),
    hostRef: reference('Machine', MACHINE_NAME_LENGTH)
      .describe('The Machine that is made for this unit is a container on this one.')
      .optional(),
    ownsHost: z.boolean().describe('That host is made for this unit too.').optional(),
  })
  .meta(
    withRules('Set by the operator, and fixed.', {
      rule: 'self == oldSelf',
      message: "a Unit's spec cannot be changed",
    }),
  );
export type UnitSpec = z.infer<typeof UnitSpec>;

const Agent = z.object(stateFields(['Allocating', 'Waiting', 'Executing', 'Idle', 'Error', 'Lost']));
export type UnitAgentStatus = z.infer<typeof Agent>;

export const UnitStatus = z.object({
  ...commonStatus,
  agent: Agent.describe(
    "What the agent does for this unit. Executing means that it holds its machine's lock.",
  ).optional(),
  workload: Workload.describe('What the charm last said with status-set.').optional(),
  version: z.string().describe('The version of the workload, as the charm reports it.').optional(),
  charmDigest: z.string().describe('The charm whose install or upgrade-charm hook it has run.').optional(),
  passedOver: z
    .boolean()
    .describe('It has waited for its turn at another charm since it took this one, so it holds up no rollback.')
    .optional(),
  configHash: z.string().describe('Identifies the config whose config-changed hook it has run.').optional(),
  ports: z.array(z.string().describe('Such as 80/tcp.')).describe('The ports that the charm has opened.').optional(),
  portEndpoints: z
    .record(z.string(), z.array(z.string().describe('An endpoint.')).describe('Its endpoints.'))
    .describe('Of those ports, the ones that were opened only for some endpoints.')
    .optional(),
  lastFailure: LastFailure.optional(),
  handledRetry,
  handledSkipHook: z.string().describe('The value of billet.dev/skip-hook that was last acted on.').optional(),
});
export type UnitStatus = z.infer<typeof UnitStatus>;

export type Unit = Resource<UnitSpec, UnitStatus>;

export const unitKind = defineKind({
  kind: 'Unit',
  shortName: 'bunit',
  description: 'One copy of an Application on one Machine. The operator makes Units: web/0 is named web-0.',
  spec: UnitSpec,
  status: UnitStatus,
  rules: [
    {
      rule: "size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z][a-z0-9-]*-(0|[1-9][0-9]{0,8})$')",
      message: "a Unit's name is that of its Application, a hyphen and a number",
    },
  ],
  columns: [
    { name: 'Workload', jsonPath: '.status.workload.state' },
    { name: 'Agent', jsonPath: '.status.agent.state' },
    { name: 'Machine', jsonPath: '.spec.machineRef.name' },
    { name: 'Version', jsonPath: '.status.version', wide: true },
  ],
});

export function applicationOf({ metadata: { name } }: Unit): string {
  return withoutNumber(name);
}

/** From a Unit's name or key, that of its Application. */
export function withoutNumber(name: string): string {
  return name.slice(0, name.lastIndexOf('-'));
}

export function numberOf({ metadata: { name } }: Unit): number {
  return Number(name.slice(name.lastIndexOf('-') + 1));
}

/** The name that Juju and charms use, such as `web/0`. */
export function jujuName(unit: Unit): string {
  return unitNameOf(unit.metadata.name);
}

/** `web/0`, from the name of the Unit object. */
export function unitNameOf(objectName: string): string {
  return objectName.replace(/-(\d+)$/, '/$1');
}

/** The key of the instance on which the unit may have run a hook. Without one, it has certainly run none. */
export function ranOn(unit: Unit): string | undefined {
  return unit.metadata.annotations[annotations.ranOn];
}

/** A hook has failed. A slow retry shows as Executing, and the failure has not ended. */
export function isFailing(unit: Unit): boolean {
  return unit.status.agent?.state === 'Error' || conditionOf(unit, 'Ready')?.reason === 'HookFailed';
}
