import { z } from 'zod';
import { reserved } from './fields.js';
import { commonStatus, defineKind, exactlyOneOf, type Resource, withRules } from './resource.js';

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
    charmhub: reserved('A charm on Charmhub, by name, channel and revision.'),
  })
  .meta(
    withRules('Where the charm comes from.', exactlyOneOf(['files', 'url', 'charmhub']), {
      rule: 'has(self.url) == has(self.sha256)',
      message: 'url and sha256 must be set together',
    }),
  );
export type CharmSpec = z.infer<typeof CharmSpec>;

export const CharmStatus = z.object({
  ...commonStatus,
  name: z.string().describe('The name in metadata.yaml.').optional(),
  digest: z.string().describe('Identifies the content. Units upgrade when it changes.').optional(),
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
