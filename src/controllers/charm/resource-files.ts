import type { Application } from '../../api/application.js';
import { holderName, type ResourceSource } from '../../api/charm.js';
import { CharmError } from '../../charm/error.js';
import type { Verdict } from '../../kube/conditions.js';
import type { Release } from '../../protocol/goal.js';
import { stalled, via, waiting } from '../verdict.js';
import type { CharmLibrary, LoadedCharm } from './library.js';
import type { Pin } from './pins.js';

export type ResourceFiles =
  { files: Release['resources']; problem?: undefined } | { files?: undefined; problem: Verdict };

export interface WantedFile {
  /** The same for Applications that want the same file. */
  key: string;
  name: string;
  filename: string;
  source: ResourceSource;
}

/** The content of the charm's file resources, for this Application. One that nothing gives is left out. */
export function resourceFilesOf(application: Application, content: LoadedCharm): ResourceFiles {
  const declared = Object.keys(content.metadata.resources);
  const unknown = Object.keys(application.spec?.resources ?? {}).find((name) => !declared.includes(name));
  if (unknown !== undefined) {
    const message = `resources: the charm has no file resource "${unknown}"; it has ${declared.join(', ') || 'none'}`;
    return { problem: stalled('InvalidConfig', message) };
  }
  const files: Release['resources'] = {};
  let loading: Verdict | undefined;
  for (const { key, name, filename } of wantedFiles(application, content)) {
    const outcome = content.resourceLoads?.get(key)?.outcome;
    if (outcome?.problem) return { problem: via(`resource ${name}`, outcome.problem) };
    if (outcome) files[name] = { sha256: outcome.content, filename };
    else loading ??= waiting('CharmLoading', `loading the resource ${name}`);
  }
  return loading ? { problem: loading } : { files };
}

/** What the spec gives, and for the rest what was released with the charm. */
export function wantedFiles({ spec }: Application, { metadata, pin }: LoadedCharm): WantedFile[] {
  const released = Object.entries(pin?.resources ?? {}).map(([name, { revision }]) => [name, { revision }] as const);
  const sources = new Map<string, ResourceSource>([...released, ...Object.entries(spec?.resources ?? {})]);
  return Object.entries(metadata.resources).flatMap(([name, filename]) => {
    const source = sources.get(name);
    return source ? [{ key: JSON.stringify([name, source]), name, filename, source }] : [];
  });
}

/** Puts the file on the operator's disk, and gives its SHA-256. */
export async function fetchResource(
  { store, uploads }: Pick<CharmLibrary, 'store' | 'uploads'>,
  namespace: string,
  { name, source: { url, sha256, upload, revision = 0 } }: WantedFile,
  pin: Pin | undefined,
  signal: AbortSignal,
): Promise<string> {
  if (url !== undefined) return store.fetch(namespace, { url, sha256, what: 'the file at the url' }, signal);
  if (upload) {
    const parts = uploads.read({ namespace, name: holderName(upload) }, upload, signal);
    return store.add(namespace, parts, { ...upload, what: 'the upload' });
  }
  if (!pin) throw new CharmError('a revision is for a charm from Charmhub; give a url, or use billet attach-resource');
  const pinned = pin.resources[name]?.revision === revision ? pin.resources[name].sha256 : undefined;
  if (pinned !== undefined && store.has(namespace, pinned)) return pinned;
  const { resources } = await store.charmhub.revision(pin.name, pin.revision, { [name]: revision }, signal);
  const found = resources.get(name);
  if (found?.revision !== revision) throw new CharmError(`Charmhub has no revision ${revision} of it; choose another`);
  const { download } = found;
  return store.fetch(
    namespace,
    { ...download, sha256: pinned ?? download.sha256, what: `revision ${revision}` },
    signal,
  );
}
