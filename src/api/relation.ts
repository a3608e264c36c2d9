import * as z from 'zod';
import { objectName } from './fields.js';
import { commonStatus, defineKind, type Resource, withRules } from './resource.js';

const Endpoint = z.object({
  application: objectName('An Application in this namespace.', 50),
  endpoint: z.string().min(1).max(255).describe("One of its charm's endpoints. If absent, it is inferred.").optional(),
});

export const RelationSpec = z
  .object({ endpoints: z.array(Endpoint.describe('One end.')).min(2).max(2).describe('The two ends.') })
  .meta(
    withRules(
      'What to relate. It is fixed.',
      { rule: 'self == oldSelf', message: "a Relation's spec cannot be changed" },
      {
        rule: 'size(self.endpoints) != 2 || self.endpoints[0].application != self.endpoints[1].application',
        message: 'an Application cannot be related to itself; its peer relations form by themselves',
      },
    ),
  );
export type RelationSpec = z.infer<typeof RelationSpec>;

export const RelationEnd = z.object({
  application: z.string().describe('The Application.'),
  endpoint: z.string().describe("Its charm's endpoint."),
  role: z.enum(['provider', 'requirer', 'peer']).describe('Its side of the interface.'),
});
export type RelationEnd = z.infer<typeof RelationEnd>;

export const RelationStatus = z.object({
  ...commonStatus,
  id: z.int().describe('The id that charms know it by. It gets a new one each time that it forms.').optional(),
  interface: z.string().describe('The interface that both ends speak.').optional(),
  scope: z.enum(['global', 'container']).describe('With container, a unit sees only the one beside it.').optional(),
  endpoints: z.array(RelationEnd.describe('One end.')).describe('The provider, then the requirer.').optional(),
});
export type RelationStatus = z.infer<typeof RelationStatus>;

export type Relation = Resource<RelationSpec, RelationStatus>;

export const relationKind = defineKind({
  kind: 'Relation',
  shortName: 'brel',
  description: 'Lets the units of two Applications exchange data. It outlives them, and forms again when both exist.',
  spec: RelationSpec,
  status: RelationStatus,
  rules: [{ rule: 'size(self.metadata.name) <= 200', message: "a Relation's name has at most 200 characters" }],
  columns: [
    { name: 'Provider', jsonPath: '.status.endpoints[0].application' },
    { name: 'Requirer', jsonPath: '.status.endpoints[1].application' },
    { name: 'Interface', jsonPath: '.status.interface' },
    { name: 'ID', jsonPath: '.status.id', type: 'integer', wide: true },
  ],
});
