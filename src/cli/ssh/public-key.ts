import { createHash } from 'node:crypto';

export interface PublicKey {
  type: string;
  /** In base64. */
  data: string;
  comment: string;
}

/** Reads `TYPE BASE64 [COMMENT]`. The data of a real key is a run of sized fields, and the first repeats its type. */
export function parsePublicKey(line: string): PublicKey | undefined {
  const [, type, data, comment = ''] =
    /^([\w@.-]+)[ \t]+([A-Za-z0-9+/]+={0,2})(?:[ \t]+(.*))?$/.exec(line.trim()) ?? [];
  if (type === undefined || data === undefined) return undefined;
  const fields = fieldsOf(Buffer.from(data, 'base64'));
  return fields.length > 1 && fields[0]?.toString() === type ? { type, data, comment } : undefined;
}

/** None, if the last is cut short. */
function fieldsOf(bytes: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  let offset = 0;
  while (offset + 4 <= bytes.length) {
    const start = offset + 4;
    offset = start + bytes.readUInt32BE(offset);
    fields.push(bytes.subarray(start, offset));
  }
  return offset === bytes.length ? fields : [];
}

/** As `ssh-keygen -l` prints it. */
export function fingerprintOf({ data }: PublicKey): string {
  return `SHA256:${createHash('sha256').update(data, 'base64').digest('base64').replace(/=+$/, '')}`;
}

export function lineOf({ type, data, comment }: PublicKey): string {
  return `${type} ${data} ${comment}`.trim();
}
