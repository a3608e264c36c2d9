import type { CharmStore } from '../artifacts/charm-store.js';
import { UploadRoom } from '../controllers/charm/upload-room.js';
import { startControllers } from '../controllers/controllers.js';
import { installationOf } from '../controllers/fingerprint.js';
import { traceCall } from '../controllers/reconcile-log.js';
import type { World } from '../controllers/world.js';
import { Access } from '../gateway/access.js';
import type { Authority } from '../gateway/authority.js';
import { contactOfShard } from '../gateway/directory.js';
import type { Port } from '../gateway/port.js';
import { createGateway, type Gateway } from '../gateway/server.js';
import { Client } from '../kube/client.js';
import { type Clock, pause, systemClock } from '../kube/clock.js';
import { isStale, messageOf } from '../kube/errors.js';
import { scopeOf, whenAborted } from '../kube/scope.js';
import { WriteLanes } from '../kube/write-lanes.js';
import { Links } from '../links/links.js';
import type { Contact } from '../protocol/link.js';
import { sharingOverlaps } from '../platform/overlap.js';
import { formatAddress } from './address.js';
import { claimAll } from './claims.js';
import { awaitAuthority, followAuthority, startUpkeep } from './gateway-upkeep.js';
import type { Notify } from './notices.js';
import type { OperatorOptions } from './options.js';
import { Routing } from './routing.js';
import { Shard } from './shard.js';

/** A caller waits for these, and a stream goes on meanwhile. */
const GATEWAY_CALL_MS = 10_000;
const CLAIM_AGAIN_MS = 2000;

/** What outlives a term. */
export interface Replica extends OperatorOptions {
  clock: Clock;
  charmStore: CharmStore;
  notify: Notify;
}

interface Term {
  replica: Replica;
  client: Client;
  identity: World['gateway'];
  routing: Routing;
  uploadRoom: UploadRoom;
  lanes: WriteLanes;
  open: () => void;
}

/**
 * Leads until `leading` aborts, or the gateway's CA changes. Everything is built anew for each term, so nothing that
 * an earlier one believed carries over.
 */
export async function serveTerm(replica: Replica, port: Port, leading: AbortSignal): Promise<void> {
  const { listen, advertise, clock, log } = replica;
  const { signal: stop, end } = scopeOf(leading);
  const client = new Client(replica.connection, { signal: stop, deadlineMs: GATEWAY_CALL_MS });
  try {
    const authority = await awaitAuthority({ ...replica, client }, stop);
    if (!authority) return;
    const address = formatAddress(advertise ?? { host: listen.host, port: port.number });
    const gateway = await startGateway(replica, authority, port, stop);
    const identity = {
      address,
      caCertificate: authority.certificate,
      formerCertificates: authority.former.map(({ certificate }) => certificate),
    };
    const listing = { ...identity, namespaces: replica.namespaces };
    followAuthority({ ...replica, client }, authority, stop, end);
    await startUpkeep({ ...replica, gateway, listing, client }, stop);
    const routing = new Routing({ access: new Access(client, clock), clock, log });
    const open = (): void => {
      if (stop.aborted) return;
      gateway.serve((request) => routing.routesFor(request));
      log.info({ address }, 'serving');
      replica.onServing?.(port.number);
    };
    const serve = replica.namespaceSelector === undefined ? serveWhole : serveShard;
    const uploadRoom = new UploadRoom(clock);
    const lanes = new WriteLanes();
    await serve(
      { replica, client, identity, routing, uploadRoom, lanes, open },
      installationOf(authority.founder),
      stop,
    );
  } finally {
    end();
    log.info('stopped serving');
  }
}

async function startGateway(replica: Replica, authority: Authority, port: Port, stop: AbortSignal): Promise<Gateway> {
  const { listen, advertise = listen, certificateMs, clock, log } = replica;
  const onError = (error: unknown): void => log.error({ err: error }, 'gateway error');
  const gateway = await createGateway({
    hosts: [advertise.host],
    authority,
    lobby: port.lobby,
    certificateMs,
    clock,
    stop,
    onError,
  });
  if (stop.aborted) return gateway;
  port.direct({ accept: gateway.accept });
  stop.addEventListener('abort', () => port.direct(undefined));
  return gateway;
}

async function serveWhole(term: Term, installation: string, stop: AbortSignal): Promise<void> {
  const { namespaces } = term.replica;
  if (!namespaces) await awaitClaimToAll(term, installation, stop);
  const { world, stopped } = await startWorld(term, namespaces, installation, stop);
  term.routing.add(world, stop);
  term.open();
  await stopped;
}

async function awaitClaimToAll({ replica, client }: Term, installation: string, stop: AbortSignal): Promise<void> {
  const { systemNamespace, notify, log } = replica;
  while (!stop.aborted) {
    try {
      const obstacle = await claimAll(client, systemNamespace, installation);
      if (obstacle === undefined) return;
      notify('NamespaceHeld', obstacle);
    } catch (error) {
      if (!isStale(error) && !stop.aborted) log.warn(`cannot check for shards: ${messageOf(error)}`);
    }
    await pause(systemClock, CLAIM_AGAIN_MS, stop);
  }
}

async function serveShard(term: Term, installation: string, stop: AbortSignal): Promise<void> {
  const { replica, client, routing } = term;
  const shard = new Shard({
    ...replica,
    client,
    selector: replica.namespaceSelector ?? '',
    self: replica.systemNamespace,
    installation,
    async serve(namespace, shared, held) {
      const { world, stopped } = await startWorld(term, [namespace], shared, held);
      routing.add(world, held, namespace);
      await stopped;
      if (!stop.aborted) replica.charmStore.keepOnly(namespace, new Set());
    },
  });
  // The agents of a model that has moved all dial at once, and none has to show who it is.
  const together = sharingOverlaps<Contact | undefined>();
  routing.referTo(async (namespace) => {
    const holder = shard.otherHolder(namespace);
    return holder === undefined ? undefined : together(holder, () => contactOfShard(client, holder));
  });
  term.open();
  await shard.run(stop);
}

/** The reconcilers and agents' links of some namespaces. All of it ends together, when `stop` aborts. */
async function startWorld(
  { replica, identity, uploadRoom, lanes }: Term,
  namespaces: string[] | undefined,
  installation: string,
  stop: AbortSignal,
): ReturnType<typeof startControllers> {
  const { connection, clock, metrics, log } = replica;
  const links = new Links(clock, { gateway: identity.address, caCertificate: identity.caCertificate }, stop);
  links.onEvent(({ machine, error }) => error && log.warn({ machine }, `link closed: ${error.message}`));
  const client = new Client(connection, {
    signal: stop,
    lanes,
    onResponse(method, code, path) {
      metrics.apiCalls.inc({ method, code });
      traceCall('API call', { method, path, code });
    },
  });
  const controllers = await startControllers({
    ...replica,
    namespaces,
    client,
    gateway: identity,
    installation,
    links,
    uploadRoom,
    stop,
  });
  links.start();
  void whenAborted(stop).then(() => links.stop());
  replica.onWorld?.(controllers.world);
  return controllers;
}
