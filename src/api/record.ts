import type * as z from 'zod';
import { type Secret, secretText } from '../kube/objects.js';
import { labels, RECORD_KEY } from './names.js';

// How a record is kept in a Secret. docs/recovery.md lists the kinds.

export const RECORD_TYPE = 'billet.dev/record';

/** The `data` of the Secret. */
export function encodeRecord(record: object): Record<string, string> {
  return { [RECORD_KEY]: Buffer.from(JSON.stringify(record)).toString('base64') };
}

/** Throws if the Secret is missing, or holds anything else. */
export function decodeRecord<T>(secret: Secret | undefined, schema: z.ZodType<T>): T {
  return schema.parse(JSON.parse((secret && secretText(secret)[RECORD_KEY]) ?? ''));
}

/** For a Secret that has the name of a record. */
export function requireRecord({ metadata }: Secret): void {
  if (!(labels.record in metadata.labels))
    throw new Error(`the Secret "${metadata.name}" is in the way of billet's record; rename it`);
}
