import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';
import * as x509 from '@peculiar/x509';
import * as z from 'zod';
import { readCredentials, unusable } from '../shared/credentials.js';
import { type Dialer, jsonOf, unreachable } from '../shared/http.js';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-384', hash: 'SHA-384' };
const DAY_MS = 86_400_000;

const Credentials = z
  .object({ 'tls.crt': z.string().optional(), 'tls.key': z.string().optional(), token: z.string().optional() })
  .refine((given) => 'tls.crt' in given === 'tls.key' in given, 'it has only one of "tls.crt" and "tls.key"')
  .refine((given) => 'tls.crt' in given || 'token' in given, 'it has neither "tls.crt" and "tls.key", nor "token"');

const Token = z.object({ fingerprint: z.string(), secret: z.string(), type: z.string().optional() });

export interface Trust {
  pair?: { cert: string; key: string } | undefined;
  token?: (z.infer<typeof Token> & { text: string }) | undefined;
}

export function readTrust(credentials: Record<string, string>): Trust {
  const { 'tls.crt': cert, 'tls.key': key, token: text } = readCredentials(Credentials, credentials);
  const pair = cert === undefined || key === undefined ? undefined : { cert, key };
  if (pair && !isPair(pair)) throw unusable('"tls.crt" and "tls.key" are not a certificate and its key, in PEM');
  if (text === undefined) return { pair };
  const token = Token.safeParse(jsonOf(Buffer.from(text, 'base64').toString())).data;
  if (!token) throw unusable('"token" is not a trust token; give only the last line of lxc config trust add');
  return { pair, token: { ...token, text } };
}

function isPair({ cert, key }: { cert: string; key: string }): boolean {
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** A client certificate and its key, as entries of the credentials Secret. */
export async function newPair(now: number): Promise<Record<string, string>> {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=billet',
    keys,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(now - DAY_MS),
    notAfter: new Date(now + 3650 * DAY_MS),
    extensions: [new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth])],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { 'tls.crt': certificate.toString('pem'), 'tls.key': key };
}

/** As LXD spells it. */
export function fingerprintOf({ fingerprint256 }: { fingerprint256: string }): string {
  return fingerprint256.replaceAll(':', '').toLowerCase();
}

/** The certificate that the server shows. Nothing is sent to it, and it is trusted with nothing yet. */
export async function shownCertificate(dialer: Dialer, url: URL, signal: AbortSignal): Promise<X509Certificate> {
  let failure: unknown;
  const addresses = await dialer.resolve(url.hostname).catch((error: unknown) => ((failure = error), []));
  for (const host of addresses) {
    const socket = connect({ host, port: Number(url.port || 443), rejectUnauthorized: false });
    try {
      await once(socket, 'secureConnect', { signal });
      return new X509Certificate(socket.getPeerCertificate().raw);
    } catch (error) {
      failure = error;
    } finally {
      socket.destroy();
    }
  }
  throw unreachable(url.host, failure);
}
