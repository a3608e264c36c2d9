import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Client } from '../kube/client.js';
import { ignoring } from '../kube/errors.js';
import { builtInKind, ObjectMeta } from '../kube/objects.js';

/**
 * Any user may read this ConfigMap, and only operators write it. It is not in each model, since whoever could edit it
 * there would be sent the credentials of the next administrator to call.
 */
export const DIRECTORY_NAME = 'billet-gateway';
const CA_KEY = 'ca.crt';
const DEFAULT_KEY = 'address';

const ConfigMap = z.object({ metadata: ObjectMeta, data: z.record(z.string(), z.string()).default({}) });
const configMapKind = builtInKind('v1', 'ConfigMap', 'configmaps', ConfigMap);

export interface Listing {
  address: string;
  caCertificate: string;
  /** The models served at that address; all others if absent. */
  namespaces: string[] | undefined;
}

/** Hashed, so that the directory is no list of models. */
function keyOfModel(namespace: string): string {
  return `${DEFAULT_KEY}.${createHash('sha256').update(namespace).digest('hex').slice(0, 20)}`;
}

async function readData(client: Client, namespace: string, name: string): Promise<Record<string, string> | undefined> {
  return (await client.get(configMapKind, { namespace, name }).catch(ignoring(404)))?.data;
}

/** Writes only what differs, and only its own keys: other operators share the ConfigMap. */
export async function publishGateway(client: Client, systemNamespace: string, listing: Listing): Promise<void> {
  const keys = listing.namespaces?.map(keyOfModel) ?? [DEFAULT_KEY];
  const data = { [CA_KEY]: listing.caCertificate, ...Object.fromEntries(keys.map((key) => [key, listing.address])) };
  const metadata = { namespace: systemNamespace, name: DIRECTORY_NAME };
  const stored = await readData(client, systemNamespace, DIRECTORY_NAME);
  if (Object.entries(data).every(([key, value]) => stored?.[key] === value)) return;
  if (!stored && (await client.create(configMapKind, { metadata, data }).catch(ignoring(409)))) return;
  await client.patch(configMapKind, metadata, { data });
}

/** Where a model may be served, the likeliest first: its own entry can outlive the operator that wrote it. */
export async function findGateways(
  client: Client,
  systemNamespace: string,
  model: string,
): Promise<Omit<Listing, 'namespaces'>[]> {
  const data = (await readData(client, systemNamespace, DIRECTORY_NAME)) ?? {};
  const addresses = new Set([data[keyOfModel(model)], data[DEFAULT_KEY]]);
  const caCertificate = data[CA_KEY];
  return [...addresses].flatMap((address) => (address && caCertificate ? [{ address, caCertificate }] : []));
}

/** The CA whose client certificates the API server accepts, if it accepts any. */
export async function readClientAuthority(client: Client): Promise<string | undefined> {
  return (await readData(client, 'kube-system', 'extension-apiserver-authentication'))?.['client-ca-file'];
}
