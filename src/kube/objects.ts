import * as z from 'zod';

const stringMap = z.record(z.string(), z.string());

export const ObjectMeta = z.object({
  name: z.string(),
  namespace: z.string().default(''),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.number().default(0),
  creationTimestamp: z.string().optional(),
  deletionTimestamp: z.string().optional(),
  labels: stringMap.default({}),
  annotations: stringMap.default({}),
  finalizers: z.array(z.string()).default([]),
});
export type ObjectMeta = z.infer<typeof ObjectMeta>;

export interface KubeObject {
  metadata: ObjectMeta;
}

/** Where a kind lives in the API, and how to read its objects. */
export interface Kind<T extends KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Must accept whatever the API server can hold: an object that cannot be read would look absent. */
  parse(raw: unknown): T;
}

export const Condition = z.object({
  type: z.string().describe('What the condition is about.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().describe('The cause, as one word for programs.'),
  message: z.string().describe('The cause, for people.'),
  observedGeneration: z.int().describe('The metadata.generation that it describes.'),
  lastTransitionTime: z.string().meta({ format: 'date-time', description: 'When status last changed.' }),
});
export type Condition = z.infer<typeof Condition>;

export function keyOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}

export function splitKey(key: string): { namespace: string; name: string } {
  const slash = key.indexOf('/');
  return { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function isDeleting(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined;
}

/** A kind that Kubernetes itself defines, and so validates. */
export function builtInKind<T extends KubeObject>(
  apiVersion: string,
  kind: string,
  plural: string,
  schema: z.ZodType<T>,
): Kind<T> {
  return { apiVersion, kind, plural, parse: (raw) => schema.parse(raw) };
}

export const MetadataOnly = z.object({ metadata: ObjectMeta });
export const namespaceKind = builtInKind('v1', 'Namespace', 'namespaces', MetadataOnly);

const Secret = z.object({ metadata: ObjectMeta, data: stringMap.default({}) });
export type Secret = z.infer<typeof Secret>;
export const secretKind = builtInKind('v1', 'Secret', 'secrets', Secret);

const ConfigMap = z.object({ metadata: ObjectMeta, data: stringMap.default({}) });
export type ConfigMap = z.infer<typeof ConfigMap>;
export const configMapKind = builtInKind('v1', 'ConfigMap', 'configmaps', ConfigMap);

export function secretText(secret: Secret): Record<string, string> {
  const entries = Object.entries(secret.data);
  return Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}
