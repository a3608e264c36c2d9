import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import * as z from 'zod';
import { createAuthority } from '../gateway/certificates.js';
import { saveFile } from '../platform/save-file.js';

export const LOOPBACK = '127.0.0.1';

const Identity = z.object({
  format: z.literal(1),
  token: z.string(),
  serviceAccountKey: z.string(),
  authority: z.object({ certificate: z.string(), key: z.string() }),
  apiPort: z.int(),
  gatewayPort: z.int(),
});
export type Identity = z.infer<typeof Identity>;

/** A control plane's credentials and ports. They stay the same from one start to the next, unless a port is taken. */
export async function loadIdentity(folder: string): Promise<Identity> {
  const file = join(folder, 'identity.json');
  const stored = existsSync(file) ? Identity.parse(JSON.parse(readFileSync(file, 'utf8'))) : undefined;
  const identity: Identity = {
    format: 1,
    token: stored?.token ?? randomBytes(32).toString('hex'),
    serviceAccountKey: stored?.serviceAccountKey ?? newKey(),
    authority: stored?.authority ?? (await createAuthority('billet dev CA', new Date())),
    apiPort: await freePort(stored?.apiPort),
    gatewayPort: await freePort(stored?.gatewayPort),
  };
  writePrivate(file, JSON.stringify(identity));
  return identity;
}

/** Below the range that the kernel gives to outgoing connections, one of which could take the port before we do. */
export function freePort(preferred?: number): Promise<number> {
  const random = Array.from({ length: 64 }, () => 20_000 + Math.floor(Math.random() * 12_000));
  return getPort({ host: LOOPBACK, port: [...(preferred ? [preferred] : []), ...random] });
}

export function writePrivate(file: string, text: string): void {
  saveFile(file, text, { mode: 0o600 });
}

function newKey(): string {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return privateKey.export({ type: 'sec1', format: 'pem' }).toString();
}
