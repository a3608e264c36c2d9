import { text } from 'node:stream/consumers';
import { Agent } from 'undici';
import { CharmStore } from '../../artifacts/charm-store.js';
import { Charmhub, type Published } from '../../artifacts/charmhub.js';
import { withArchive } from '../../charm/archive.js';
import type { BundleFile } from '../../charm/bundle/bundle.js';
import { MAX_YAML_BYTES } from '../../charm/yaml.js';
import { scratchFolder } from './charm-source.js';

const dispatcher = new Agent({ headersTimeout: 30_000, bodyTimeout: 30_000 });
export const charmhub = (): Charmhub => new Charmhub(process.env.BILLET_CHARMHUB_URL, dispatcher);

export async function fetchBundle(name: string, { revision, download }: Published): Promise<BundleFile> {
  const title = `revision ${revision} of the bundle ${name}`;
  const store = new CharmStore(scratchFolder(), dispatcher, charmhub());
  const sha256 = await store.fetch('bundles', { ...download, what: title }, new AbortController().signal);
  return withArchive(store.path('bundles', sha256), async (entries) => {
    const entry = entries.find(({ path, type }) => path === 'bundle.yaml' && type === 'file');
    if (!entry || entry.size > MAX_YAML_BYTES) throw new Error(`${title} has no bundle.yaml of at most 1 MiB`);
    return { title, text: await text(entry.read()), folder: undefined };
  });
}
