import { z } from 'zod';
import type { Client } from '../kube/client.js';
import { ignoring } from '../kube/errors.js';
import { secretKind, secretText } from '../kube/objects.js';
import { createAuthority, type KeyPair } from './certificates.js';

export const AUTHORITY_SECRET = 'billet-gateway-ca';

const Stored = z.object({ 'tls.crt': z.string(), 'tls.key': z.string() });

/** The CA that every agent trusts. It is made once and kept in a Secret, since agents cannot be told of another. */
export async function loadAuthority(client: Client, namespace: string, now: Date): Promise<KeyPair> {
  const metadata = { namespace, name: AUTHORITY_SECRET };
  let secret = await client.get(secretKind, metadata).catch(ignoring(404));
  if (!secret) {
    const { certificate, key } = await createAuthority('billet gateway CA', now);
    const stringData = { 'tls.crt': certificate, 'tls.key': key };
    await client.create(secretKind, { metadata, type: 'kubernetes.io/tls', stringData }).catch(ignoring(409));
    secret = await client.get(secretKind, metadata);
  }
  const stored = Stored.safeParse(secretText(secret));
  if (!stored.success) throw new Error(`the Secret ${namespace}/${AUTHORITY_SECRET} lacks tls.crt or tls.key`);
  return { certificate: stored.data['tls.crt'], key: stored.data['tls.key'] };
}
