import type { Logger } from 'pino';
import { type Listing, publishGateway, readClientAuthority } from '../gateway/directory.js';
import type { Gateway } from '../gateway/server.js';
import type { Client } from '../kube/client.js';
import { type Clock, pause } from '../kube/clock.js';
import { messageOf } from '../kube/errors.js';

const EVERY_MS = 60_000;

interface Upkeep {
  gateway: Gateway;
  listing: Listing;
  systemNamespace: string;
  client: Client;
  clock: Clock;
  log: Logger;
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
