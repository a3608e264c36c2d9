import { z } from 'zod';
import { reserved } from './fields.js';
import { commonStatus, defineKind, exactlyOneOf, immutable, type Resource, withRules } from './resource.js';

export const MAX_UPLOAD_BYTES = 256 * 1024 ** 2;

const Upload = z.object({
  sha256: z
    .string()
    .max(64)
    .regex(/^[0-9a-f]{64}$/)
    .describe('The SHA-256 of the archive, in hex.'),
  size: z.int().min(1).max(MAX_UPLOAD_BYTES).describe('Its size in bytes, at most 256 MiB.'),
});
export type Upload = z.infer<typeof Upload>;

export const CharmSpec = z
  .object({
    files: z
      .record(z.string(), z.string().describe('The text of the file.'))
      .describe('The charm itself, by path. dispatch, hooks, actions and files that begin with #! are executable.')
      .optional(),
    url: z
      .string()
      .max(2048)
      .regex(/^https?:\/\/[^/\s]+\S*$/)
      .describe('Where to fetch a packed charm (a .charm file).')
      .optional(),
    sha256: z
      .string()
      .regex(/^[0-9a-fA-F]{64}$/)
      .describe('The SHA-256 of the file at url, in hex.')
      .optional(),
    upload: Upload.describe(
      'A packed charm that billet deploy has stored in ConfigMaps. They go when this Charm does.',
    ).optional(),
    charmhub: reserved('A charm on Charmhub, by name, channel and revision.'),
  })
  .meta(
    withRules(
      'Where the charm comes from.',
      exactlyOneOf(['files', 'url', 'charmhub', 'upload']),
      immutable('upload'),
      {
        rule: 'has(self.url) == has(self.sha256)',
        message: 'url and sha256 must be set together',
      },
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
    { name: 'Digest', jsonPath: '.status.digest', wide: true },
  ],
});
