import { createHash, randomBytes, X509Certificate } from 'node:crypto';

/** A short digest of a JSON value. zod and the API server both give keys a fixed order. */
export function fingerprint(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}

export function randomId(length: number): string {
  return randomBytes(length).toString('hex').slice(0, length);
}

/** Names this billet among others by the key of its first CA, which outlives an uninstall, a restore and a rotation. */
export function installationOf(caCertificate: string): string {
  return fingerprint(new X509Certificate(caCertificate).publicKey.export({ type: 'spki', format: 'pem' })).slice(0, 16);
}
