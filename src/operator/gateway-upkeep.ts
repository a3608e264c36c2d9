import type { Logger } from 'pino';
import { type Authority, AUTHORITY_SECRET, settleAuthority } from '../gateway/authority.js';
import { type Listing, publishGateway, readClientAuthority } from '../gateway/directory.js';
import type { Gateway } from '../gateway/server.js';
import type { Client } from '../kube/client.js';
import { backoff, type Clock, pause, systemClock } from '../kube/clock.js';
import { hasCode, ignoring, messageOf } from '../kube/errors.js';
import { keyOf, namespaceKind, secretKind } from '../kube/objects.js';
import { Queue } from '../kube/queue.js';
import { Store } from '../kube/store.js';

const EVERY_MS = 60_000;

interface Keeper {
  systemNamespace: string;
  client: Client;
  clock: Clock;
  log: Logger;
}

interface Upkeep extends Keeper {
  gateway: Gateway;
  listing: Listing;
}

/** The gateway's CA, which is made if there is none. Gives nothing if `stop` aborts first. */
export async function awaitAuthority(
  { client, systemNamespace: name, clock, log }: Keeper,
  stop: AbortSignal,
): Promise<Authority | undefined> {
  const load = (): Promise<Authority> => settleAuthority(client, name, clock.now());
  for (let failures = 1; !stop.aborted; failures++) {
    try {
      return await load().catch(async (error: unknown) => {
        if (!hasCode(error, 404)) throw error;
        await client.create(namespaceKind, { metadata: { name } }).catch(ignoring(409));
        return load();
      });
    } catch (error) {
      if (!stop.aborted) log.warn(`cannot load the gateway's keys: ${messageOf(error)}`);
      await pause(systemClock, backoff(failures, 250, 5000), stop);
    }
  }
  return undefined;
}

/** Looks after the CA's Secret until `stop`, and calls `onReplaced` once it holds another CA than `inUse`. */
export function followAuthority(
  { client, systemNamespace: namespace, clock, log }: Keeper,
  inUse: Authority,
  stop: AbortSignal,
  onReplaced: () => void,
): void {
  const address = { namespace, name: AUTHORITY_SECRET };
  const warn = (error: unknown): unknown => stop.aborted || log.warn(`the gateway's keys: ${messageOf(error)}`);
  const pass = async (): Promise<void> => {
    const stored = await settleAuthority(client, namespace, clock.now(), inUse).catch((error: unknown) => {
      warn(error);
      throw error;
    });
    if (stored.certificate === inUse.certificate) return;
    log.info("the gateway's CA has changed");
    onReplaced();
  };
  const queue = new Queue({ clock: systemClock, workers: 1, pass });
  const secrets = new Store(client, secretKind);
  secrets.onChange(() => queue.add(keyOf(address)));
  stop.addEventListener('abort', () => void queue.stop());
  if (!stop.aborted) queue.start();
  void secrets.follow(address, stop, warn);
}

/**
 * Keeps the gateway's address published and the cluster's client CA trusted, until `stop`. Resolves after the first
 * round, even one that failed: agents need neither.
 */
export async function startUpkeep(upkeep: Upkeep, stop: AbortSignal): Promise<void> {
  const { gateway, listing, systemNamespace, client, clock, log } = upkeep;
  const warn = (what: string) => (error: unknown) => stop.aborted || log.warn(`cannot ${what}: ${messageOf(error)}`);
  const round = (): Promise<unknown> =>
    Promise.all([
      publishGateway(client, systemNamespace, listing).catch(warn("publish the gateway's address")),
      readClientAuthority(client)
        .then((certificates) => gateway.trustClients(certificates))
        .catch(warn("read the cluster's client CA")),
    ]);
  const repeat = async (): Promise<void> => {
    while (!stop.aborted) await pause(clock, EVERY_MS, stop).then(round);
  };
  await round();
  void repeat();
}
