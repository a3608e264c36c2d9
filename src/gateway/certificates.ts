import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

/** Both in PEM. */
export interface KeyPair {
  certificate: string;
  key: string;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;
/** A new machine's clock is often wrong until it has synchronised. */
const BACKDATE_DAYS = 30;
const AUTHORITY_MS = 30 * 365 * DAY_MS;
export const SERVER_MS = 365 * DAY_MS;

export async function createAuthority(name: string, now: Date): Promise<KeyPair> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=${name}`,
    keys,
    signingAlgorithm: ALGORITHM,
    ...validity(now, AUTHORITY_MS),
    extensions: await authorityExtensions(keys.publicKey),
  });
  return toPem(certificate, keys);
}

/** A certificate for the CA `successor`, signed by `authority`: whoever trusts the one is led to trust the other. */
export async function vouchFor(authority: KeyPair, successor: string, now: Date): Promise<string> {
  const { subjectName: subject, publicKey } = new x509.X509Certificate(successor);
  const { keyId, ...signature } = await signedBy(authority);
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    publicKey,
    ...signature,
    ...validity(now, AUTHORITY_MS),
    extensions: [...(await authorityExtensions(publicKey)), keyId],
  });
  return `${certificate.toString('pem')}\n`;
}

export async function issueServerCertificate(
  authority: KeyPair,
  hosts: string[],
  now: Date,
  lifetimeMs = SERVER_MS,
): Promise<KeyPair> {
  const { keyId, ...signature } = await signedBy(authority);
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: 'CN=billet',
    publicKey: keys.publicKey,
    ...signature,
    ...validity(now, lifetimeMs),
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
      keyId,
    ],
  });
  return toPem(certificate, keys);
}

interface Signature {
  issuer: x509.Name;
  signingKey: webcrypto.CryptoKey;
  signingAlgorithm: typeof ALGORITHM;
  keyId: x509.Extension;
}

async function signedBy({ certificate, key }: KeyPair): Promise<Signature> {
  const { subjectName, publicKey } = new x509.X509Certificate(certificate);
  const der = createPrivateKey(key).export({ type: 'pkcs8', format: 'der' });
  return {
    issuer: subjectName,
    signingKey: await webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']),
    signingAlgorithm: ALGORITHM,
    keyId: await x509.AuthorityKeyIdentifierExtension.create(publicKey),
  };
}

/** With no limit on the length of the path, which each rotation adds to. */
async function authorityExtensions(publicKey: x509.PublicKeyType): Promise<x509.Extension[]> {
  return [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    await x509.SubjectKeyIdentifierExtension.create(publicKey),
  ];
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

function validity(now: Date, ms: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(+now - BACKDATE_DAYS * DAY_MS), notAfter: new Date(+now + ms) };
}

function toPem(certificate: x509.X509Certificate, { privateKey }: webcrypto.CryptoKeyPair): KeyPair {
  const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { certificate: `${certificate.toString('pem')}\n`, key };
}
