import { createHash } from 'node:crypto';
import * as z from 'zod';
import { type Application, applicationKind } from '../../api/application.js';
import { cliAnnotations, cliLabels } from '../../api/cli-marks.js';
import { labels } from '../../api/names.js';
import { type Secret, secretKind } from '../../kube/objects.js';
import { SecretId } from '../../protocol/data.js';
import type { OpenModel } from '../cluster/open-model.js';
import { find, listAll } from '../cluster/read.js';

const Info = z.object({
  name: z.string(),
  description: z.string().optional(),
  autoPrune: z.boolean().optional(),
  revision: z.int().min(1),
  /** When this revision was made. */
  revised: z.string(),
  updated: z.string(),
});
export type Info = z.infer<typeof Info>;

/** A Secret that was made some other way has no annotation, and reads as at its first revision. */
export function infoOf({ metadata }: Secret): Info {
  const { name, creationTimestamp: made = '' } = metadata;
  const initial = { name, revision: 1, revised: made, updated: made };
  try {
    return { ...initial, ...Info.partial().parse(JSON.parse(metadata.annotations[cliAnnotations.secretInfo] ?? '{}')) };
  } catch {
    return initial;
  }
}

export function infoAnnotation(info: Partial<Info>): Record<string, string> {
  return { [cliAnnotations.secretInfo]: JSON.stringify(info) };
}

export function checksumOf({ data }: Pick<Secret, 'data'>): string {
  const entries = Object.entries(data).sort(([a], [b]) => (a < b ? -1 : 1));
  return createHash('sha256').update(JSON.stringify(entries)).digest('hex');
}

export function grantsOf({ spec }: Application): string[] {
  return spec?.secretRefs?.map(({ name }) => name) ?? [];
}

export function isMadeHere({ metadata }: Secret): boolean {
  return cliLabels.userSecret in metadata.labels;
}

/** Those that `add-secret` made, and any other that an Application is granted. */
export async function listUserSecrets(model: OpenModel, applications: Application[]): Promise<Secret[]> {
  const made = await listAll(model, secretKind, cliLabels.userSecret);
  const others = new Set(applications.flatMap(grantsOf));
  for (const { metadata } of made) others.delete(metadata.name);
  const granted = await Promise.all([...others].map((name) => find(model, secretKind, name)));
  return [...made, ...granted.flatMap((secret) => (secret && !isInternal(secret) ? secret : []))];
}

/** What follows `secret:` or `secret://MODEL/`, if `text` is a URI. */
export function idIn(text: string): string | undefined {
  return /^secret:(?:\/\/[^/]*\/)?(.*)$/.exec(text)?.[1];
}

/** By URI, by the name that it was given, or by that of the Kubernetes Secret. */
export async function findSecret(model: OpenModel, text: string): Promise<Secret | undefined> {
  const id = idIn(text);
  const known = id === undefined ? await listUserSecrets(model, await listAll(model, applicationKind)) : [];
  const named = known.find((each) => infoOf(each).name === text);
  const secret =
    named ?? (SecretId.safeParse(id ?? text).success ? await find(model, secretKind, id ?? text) : undefined);
  return secret && !isInternal(secret) ? secret : undefined;
}

export async function getSecret(model: OpenModel, text: string): Promise<Secret> {
  const secret = await findSecret(model, text);
  if (!secret) throw new Error(`secret "${text}" not found; see billet secrets -m ${model.namespace}`);
  return secret;
}

/** The copies of its earlier revisions, the oldest first. */
export async function earlierRevisions(model: OpenModel, secret: Secret): Promise<Secret[]> {
  const copies = await listAll(model, secretKind, `${cliLabels.revisionOf}=${secret.metadata.uid}`);
  return copies.sort((a, b) => infoOf(a).revision - infoOf(b).revision);
}

function isInternal({ metadata }: Secret): boolean {
  return labels.record in metadata.labels || cliLabels.revisionOf in metadata.labels;
}
