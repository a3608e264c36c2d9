import { type Actions, parseActions } from './actions.js';
import { text } from 'node:stream/consumers';
import { type ArchiveEntry, withArchive } from './archive.js';
import { type Options, parseOptions } from './config.js';
import { CharmError } from './error.js';
import { type Metadata, parseMetadata } from './metadata.js';
import { followLinks } from './paths.js';
import { MAX_YAML_BYTES } from './yaml.js';

export interface CharmDescription {
  metadata: Metadata;
  options: Options;
  actions: Actions;
}

/** Reads what a packed charm says about itself, without unpacking it. */
export function describeCharm(file: string): Promise<CharmDescription> {
  return withArchive(file, async (entries) => {
    const byPath = new Map(entries.map((entry) => [entry.path, entry]));
    const metadata = await readYaml('metadata.yaml', byPath);
    if (metadata === undefined) {
      const hint = byPath.has('charmcraft.yaml') ? '; this is a source tree, so pack it with charmcraft first' : '';
      throw new CharmError(`the charm has no metadata.yaml at its top level${hint}`);
    }
    return {
      metadata: parseMetadata(metadata),
      options: parseOptions((await readYaml('config.yaml', byPath)) ?? ''),
      actions: parseActions((await readYaml('actions.yaml', byPath)) ?? ''),
    };
  });
}

async function readYaml(path: string, byPath: Map<string, ArchiveEntry>): Promise<string | undefined> {
  const entry = byPath.get(followLinks(path, byPath));
  if (entry?.type !== 'file') return undefined;
  if (entry.size > MAX_YAML_BYTES) throw new CharmError(`${path} is larger than 1 MiB`);
  return text(entry.read());
}
