import { createPrivateKey, X509Certificate } from 'node:crypto';
import * as z from 'zod';
import type { Client } from '../kube/client.js';
import { ignoring } from '../kube/errors.js';
import { type Secret, secretKind, secretText } from '../kube/objects.js';
import { createAuthority, type KeyPair, vouchFor } from './certificates.js';

export const AUTHORITY_SECRET = 'billet-gateway-ca';
export const ROTATE_ANNOTATION = 'billet.dev/rotate';
/** Each lengthens every handshake, and TLS libraries limit the length of a chain. */
const MAX_FORMER = 4;

const Lineage = z.object({
  /** The CA that this describes. Whoever replaces that with `kubectl apply` leaves this behind. */
  of: z.string(),
  /** The first CA of the line, which names the installation. */
  founder: z.string(),
  /** The CAs before it, the latest first, each with the certificate in which it vouches for its successor. */
  former: z.array(z.object({ certificate: z.string(), voucher: z.string() })),
});

/** The CA that agents trust. One that still trusts a former CA is led to this one by the vouchers. */
export type Authority = KeyPair & Omit<z.infer<typeof Lineage>, 'of'>;

function firstOfLine(pair: KeyPair): Authority {
  return { ...pair, founder: pair.certificate, former: [] };
}

function dataOf({ certificate, key, founder, former }: Authority): Record<string, string> {
  const lineage = JSON.stringify({ of: certificate, founder, former });
  return { 'tls.crt': certificate, 'tls.key': key, 'lineage.json': lineage };
}

function read(secret: Secret): Authority {
  const { 'tls.crt': certificate = '', 'tls.key': key = '', 'lineage.json': text } = secretText(secret);
  try {
    const [parsed, privateKey] = [new X509Certificate(certificate), createPrivateKey(key)];
    if (
      !parsed.ca ||
      !parsed.checkPrivateKey(privateKey) ||
      privateKey.asymmetricKeyDetails?.namedCurve !== 'prime256v1'
    )
      throw new Error('not a pair');
    const { of, ...lineage } = text === undefined ? { of: undefined } : Lineage.parse(JSON.parse(text));
    return { ...firstOfLine({ certificate, key }), ...(of === certificate && lineage) };
  } catch (cause) {
    const what = `the Secret ${secret.metadata.namespace}/${AUTHORITY_SECRET} does not hold a CA with its P-256 key`;
    throw new Error(`${what}; restore it from a backup`, { cause });
  }
}

async function succeed(earlier: Authority, next: Authority, now: Date): Promise<Authority> {
  const step = { certificate: earlier.certificate, voucher: await vouchFor(earlier, next.certificate, now) };
  return { ...next, former: [step, ...earlier.former].slice(0, MAX_FORMER) };
}

/**
 * Gives the stored CA, after making or rotating it if that is due. `inUse` is the one that agents have been told of
 * so far: it is put back if the Secret has gone, and vouches for one that somebody has put in its place.
 */
export async function settleAuthority(
  client: Client,
  namespace: string,
  now: Date,
  inUse?: Authority,
): Promise<Authority> {
  const metadata = { namespace, name: AUTHORITY_SECRET };
  const create = async (): Promise<Authority> =>
    firstOfLine(await createAuthority(`billet gateway CA ${now.getTime()}`, now));
  let secret = await client.get(secretKind, metadata).catch(ignoring(404));
  if (!secret) {
    const stringData = dataOf(inUse ?? (await create()));
    await client.create(secretKind, { metadata, type: 'kubernetes.io/tls', stringData }).catch(ignoring(409));
    secret = await client.get(secretKind, metadata);
  }
  const stored = read(secret);
  let next = stored;
  if (inUse && ![stored, ...stored.former].some(({ certificate }) => certificate === inUse.certificate))
    next = await succeed(inUse, stored, now);
  if (ROTATE_ANNOTATION in secret.metadata.annotations)
    next = await succeed(next, { ...(await create()), founder: next.founder }, now);
  if (next === stored) return stored;
  const guard = { resourceVersion: secret.metadata.resourceVersion, annotations: { [ROTATE_ANNOTATION]: null } };
  return read(await client.patch(secretKind, metadata, { metadata: guard, stringData: dataOf(next) }));
}
