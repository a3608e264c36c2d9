import { z } from 'zod';
import { parseCharmYaml } from './yaml.js';

const Endpoint = z.union([z.string(), z.object({ interface: z.string() })], 'must name an interface');
const Endpoints = z.record(z.string(), Endpoint).nullish();

const Storage = z.object({
  type: z.enum(['filesystem', 'block']),
  multiple: z.object({ range: z.union([z.string(), z.bigint()]) }).nullish(),
});

const Metadata = z.object({
  name: z.string('a charm needs a name').min(1).max(255),
  subordinate: z.boolean().nullish(),
  provides: Endpoints,
  requires: Endpoints,
  peers: Endpoints,
  storage: z.record(z.string(), Storage).nullish(),
  containers: z.record(z.string(), z.unknown()).nullish(),
  series: z.array(z.string()).nullish(),
});
export type Metadata = z.infer<typeof Metadata>;

export function parseMetadata(text: string): Metadata {
  return parseCharmYaml('metadata.yaml', text, Metadata);
}

/** What the charm cannot run without, and billet does not give it. */
export function unmetNeed({ containers, series, subordinate, peers, storage }: Metadata): string | undefined {
  if (Object.keys(containers ?? {}).length > 0 || series?.includes('kubernetes')) {
    return 'it is a Kubernetes charm, and billet runs machine charms';
  }
  if (subordinate) return 'it is a subordinate, and billet does not support relations yet';
  const [peer] = Object.keys(peers ?? {});
  if (peer !== undefined) return `it has the peer relation "${peer}", and billet does not support relations yet`;
  const required = Object.entries(storage ?? {}).find(([, { multiple }]) => parseInt(`${multiple?.range ?? 1}`) > 0);
  return required && `it needs the storage "${required[0]}", and billet does not support storage yet`;
}
