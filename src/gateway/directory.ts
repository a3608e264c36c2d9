import { CLAIMS, hashOfModel, holderOf } from '../api/shards.js';
import type { Client } from '../kube/client.js';
import { ignoring } from '../kube/errors.js';
import { configMapKind } from '../kube/objects.js';
import type { Contact } from '../protocol/link.js';

/**
 * Any user may read this ConfigMap, and only operators write it. It is not in each model, since whoever could edit it
 * there would be sent the credentials of the next administrator to call.
 */
export const DIRECTORY_NAME = 'billet-gateway';
const CA_KEY = 'ca.crt';
const DEFAULT_KEY = 'address';

export interface Listing {
  address: string;
  caCertificate: string;
  /** The models served at that address; all others if absent. */
  namespaces: string[] | undefined;
}

function keyOfModel(namespace: string): string {
  return `${DEFAULT_KEY}.${hashOfModel(namespace)}`;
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

type Entry = Omit<Listing, 'namespaces'>;

async function readEntries(client: Client, systemNamespace: string, keys: string[]): Promise<Entry[]> {
  const data = (await readData(client, systemNamespace, DIRECTORY_NAME)) ?? {};
  const caCertificate = data[CA_KEY];
  const addresses = new Set(keys.map((key) => data[key]));
  return [...addresses].flatMap((address) => (address && caCertificate ? [{ address, caCertificate }] : []));
}

/** Where a model may be served, the likeliest first: an entry or a claim can outlive the operator that wrote it. */
export async function findGateways(client: Client, systemNamespace: string, model: string): Promise<Entry[]> {
  const claims = await client.get(configMapKind, CLAIMS).catch(ignoring(403, 404));
  const holder = holderOf(claims?.data, model) ?? systemNamespace;
  const read = (namespace: string): Promise<Entry[]> =>
    readEntries(client, namespace, [keyOfModel(model), DEFAULT_KEY]);
  const claimed = holder === systemNamespace ? [] : ((await read(holder).catch(ignoring(403))) ?? []);
  // A cluster of shards need not have the default system namespace, nor so the right to read in it.
  return [...claimed, ...((await read(systemNamespace).catch(ignoring(...(claimed.length > 0 ? [403] : [])))) ?? [])];
}

export async function contactOfShard(client: Client, systemNamespace: string): Promise<Contact | undefined> {
  const [entry] = await readEntries(client, systemNamespace, [DEFAULT_KEY]);
  return entry && { gateway: entry.address, caCertificate: entry.caCertificate };
}

/** The CA whose client certificates the API server accepts, if it accepts any. */
export async function readClientAuthority(client: Client): Promise<string | undefined> {
  return (await readData(client, 'kube-system', 'extension-apiserver-authentication'))?.['client-ca-file'];
}
