import * as z from 'zod';
import { Constraints, provisioningFields } from './constraints.js';
import { commonStatus, defineKind, exactlyOneOf, immutable, type Resource, withRules } from './resource.js';

export const MAX_UPLOAD_BYTES = 256 * 1024 ** 2;

const Upload = z.object({
  sha256: z
    .string()
    .max(64)
    .regex(/^[0-9a-f]{64}$/)
    .describe('The SHA-256 of the file, in hex.'),
  size: z.int().min(0).max(MAX_UPLOAD_BYTES).describe('Its size in bytes, at most 256 MiB.'),
});
export type Upload = z.infer<typeof Upload>;

const url = z
  .string()
  .max(2048)
  .regex(/^https?:\/\/[^/\s]+\S*$/);
const sha256 = z
  .string()
  .regex(/^[0-9a-fA-F]{64}$/)
  .describe('The SHA-256 of the file at url, in hex.')
  .optional();
const URL_WITH_SHA256 = { rule: 'has(self.url) == has(self.sha256)', message: 'url and sha256 must be set together' };

const revision = z.int().min(0);
const resourceRevisions = z.record(z.string(), revision.describe('A revision of the resource.'));

export const CharmhubSource = z.object({
  name: z
    .string()
    .max(100)
    .regex(/^[a-z][a-z0-9-]*$/)
    .describe('Its name on Charmhub.'),
  channel: z
    .string()
    .max(255)
    .regex(/^[\w.+-]+(\/[\w.+-]+){0,2}$/)
    .describe('Such as 14/edge; by default, stable.')
    .optional(),
  revision: revision.describe("By default, the channel's latest when it is first resolved.").optional(),
  base: provisioningFields.base.describe('The system that it must be built for. By default, Charmhub chooses.'),
  arch: Constraints.shape.arch.describe('The CPU architecture that it must be built for; by default, amd64.'),
  resources: resourceRevisions.describe('Its file resources; by default, those in the channel.').optional(),
});
export type CharmhubSource = z.infer<typeof CharmhubSource>;

export const ResourceSource = z
  .object({
    url: url.describe('Where to fetch the file.').optional(),
    sha256,
    revision: revision.describe('A revision on Charmhub, for a charm that comes from there.').optional(),
    upload: Upload.describe('A file that billet has stored, for --resource or attach-resource.').optional(),
  })
  .meta(withRules('Where one file comes from.', exactlyOneOf(['url', 'revision', 'upload']), URL_WITH_SHA256));
export type ResourceSource = z.infer<typeof ResourceSource>;

/** The Charm that owns the ConfigMaps of an uploaded resource. */
export function holderName({ sha256 }: Upload): string {
  return `resource-${sha256.slice(0, 16)}`;
}

export const CharmSpec = z
  .object({
    files: z
      .record(z.string(), z.string().describe('The text of the file.'))
      .describe('The charm itself, by path. dispatch, hooks, actions and files that begin with #! are executable.')
      .optional(),
    url: url.describe('Where to fetch a packed charm (a .charm file).').optional(),
    sha256,
    upload: Upload.describe(
      'A packed charm that billet deploy has stored in ConfigMaps. They go when this Charm does.',
    ).optional(),
    resource: z
      .boolean()
      .describe('The upload is no charm, but a file that Applications name in spec.resources.')
      .optional(),
    charmhub: CharmhubSource.describe(
      'A charm on Charmhub. It is resolved once, and again only when this field is edited.',
    ).optional(),
  })
  .meta(
    withRules(
      'Where the charm comes from.',
      exactlyOneOf(['files', 'url', 'charmhub', 'upload']),
      immutable('upload'),
      URL_WITH_SHA256,
      { rule: '!has(self.resource) || has(self.upload)', message: 'resource needs an upload' },
    ),
  );
export type CharmSpec = z.infer<typeof CharmSpec>;

const CharmOption = z.object({
  name: z.string().describe('The name of the option.'),
  type: z.enum(['string', 'int', 'float', 'boolean', 'secret']).describe('The type of its values.'),
  default: z.string().describe('Its default, as text. Absent if it has none.').optional(),
});
export type CharmOption = z.infer<typeof CharmOption>;

export const CharmStatus = z.object({
  ...commonStatus,
  name: z.string().describe('The name in metadata.yaml.').optional(),
  digest: z.string().describe('Identifies the content. Units upgrade when it changes.').optional(),
  charmhub: z
    .object({
      revision: revision.describe("The charm's revision."),
      base: z.string().describe('The system that it was chosen for.').optional(),
      resources: resourceRevisions.describe('The file resources that go with it.'),
    })
    .describe('What spec.charmhub is pinned to.')
    .optional(),
  resources: z.array(z.string().describe('One name.')).describe('The names of its file resources.').optional(),
  options: z
    .array(CharmOption.describe('One option.'))
    .describe('The options in config.yaml. Absent if they come to more than 256 KiB.')
    .optional(),
});
export type CharmStatus = z.infer<typeof CharmStatus>;

export type Charm = Resource<CharmSpec, CharmStatus>;

export const charmKind = defineKind({
  kind: 'Charm',
  shortName: 'bcharm',
  description: 'A Juju machine charm: the code that installs and runs a workload.',
  spec: CharmSpec,
  status: CharmStatus,
  columns: [
    { name: 'Charm', jsonPath: '.status.name' },
    { name: 'Revision', jsonPath: '.status.charmhub.revision', type: 'integer' },
    { name: 'Digest', jsonPath: '.status.digest', wide: true },
  ],
});
