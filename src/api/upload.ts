import * as z from 'zod';
import { builtInKind, ObjectMeta } from '../kube/objects.js';
import type { Upload } from './charm.js';

/** A ConfigMap holds 1 MiB. */
export const PART_BYTES = 768 * 1024;
/** Each is in the memory of both ends while it travels. */
export const PARTS_IN_FLIGHT = 4;

/** The value of `billet.dev/discard` that waives the grace period. */
export const DISCARD_NOW = 'now';

const Part = z.object({ metadata: ObjectMeta, binaryData: z.record(z.string(), z.string()).default({}) });

/** Not a Secret: the operator lists those, and a list makes the API server read every object of the kind. */
export const partKind = builtInKind('v1', 'ConfigMap', 'configmaps', Part);

/** The ConfigMaps of an upload, in order. Their names follow from the Charm, so nothing ever has to list them. */
export function partNames(charmName: string, { sha256, size }: Upload): string[] {
  const prefix = `billet-upload-${charmName}-${sha256.slice(0, 8)}`;
  return Array.from({ length: Math.ceil(size / PART_BYTES) }, (_, index) => `${prefix}-${index}`);
}

/** The call that deletes a part by name, which spares reading it first. */
export function partRemoval(namespace: string, name: string): { method: string; path: string } {
  return {
    method: 'DELETE',
    path: `/api/v1/namespaces/${encodeURIComponent(namespace)}/configmaps/${encodeURIComponent(name)}`,
  };
}
