import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { LEASE_NAME } from '../api/names.js';
import type { AgentPrograms } from '../artifacts/agent-programs.js';
import { CharmStore } from '../artifacts/charm-store.js';
import { Charmhub } from '../artifacts/charmhub.js';
import { guardedDispatcher, parseNetworks } from '../artifacts/network-guard.js';
import { startControllers } from '../controllers/controllers.js';
import { bootingInstance } from '../controllers/instance/boot-report.js';
import { identifyAgent } from '../controllers/instance/enrolment.js';
import { archiveFor } from '../controllers/machine/agent.js';
import type { Metrics } from '../controllers/metrics.js';
import type { World } from '../controllers/world.js';
import { Access } from '../gateway/access.js';
import { type AgentGate, agentRoutes } from '../gateway/agent-routes.js';
import { loadAuthority } from '../gateway/authority.js';
import { type BootGate, bootRoutes } from '../gateway/boot-routes.js';
import type { KeyPair } from '../gateway/certificates.js';
import { jujuRoute } from '../gateway/juju/route.js';
import { modelRoutes } from '../gateway/model-routes.js';
import { openGateway, type Route } from '../gateway/server.js';
import { Client } from '../kube/client.js';
import { backoff, type Clock, pause, systemClock } from '../kube/clock.js';
import type { Connection } from '../kube/connection.js';
import { hasCode, ignoring, messageOf } from '../kube/errors.js';
import { Election } from '../kube/leader.js';
import { namespaceKind } from '../kube/objects.js';
import { Links } from '../links/links.js';
import type { ProviderFactory } from '../providers/factory.js';
import { type Address, formatAddress } from './address.js';
import { startUpkeep } from './gateway-upkeep.js';
import { feedsOf, modelsOf } from './services.js';

/** Well inside the time that a leader has to renew its Lease. */
const LEASE_CALL_MS = 4000;
/** A caller waits for these, and a stream goes on meanwhile. */
const GATEWAY_CALL_MS = 10_000;

export interface OperatorOptions {
  connection: Connection;
  listen: Address;
  /** Where agents dial; the listening address if absent. */
  advertise?: Address | undefined;
  systemNamespace: string;
  /** The namespaces to serve; all of them if absent. */
  namespaces?: string[] | undefined;
  leaderElect: boolean;
  /** CIDRs that models may make the operator dial, beside public addresses. */
  allowNetworks: string[];
  /** By default, `BILLET_CHARMHUB_URL`, and then the public Charmhub. */
  charmhubUrl?: string | undefined;
  cacheFolder: string;
  providers: ProviderFactory;
  programs: AgentPrograms;
  metrics: Metrics;
  log: Logger;
  clock?: Clock;
  /** Called each time this process has begun to serve. */
  onServing?: (port: number) => void;
}

/** Runs the operator until `stop` aborts. While the API server is away it waits; it never gives up and exits. */
export async function runOperator(options: OperatorOptions, stop: AbortSignal): Promise<void> {
  const { connection, systemNamespace: namespace, log } = options;
  const dispatcher = guardedDispatcher(parseNetworks(options.allowNetworks));
  const charmhub = new Charmhub(options.charmhubUrl ?? process.env.BILLET_CHARMHUB_URL, dispatcher);
  const charmStore = new CharmStore(options.cacheFolder, dispatcher, charmhub);
  try {
    const authority = await awaitAuthority(options, stop);
    if (!authority) return;
    const serve = (term: AbortSignal): Promise<void> => serveTerm(options, authority, charmStore, term);
    if (!options.leaderElect) return await serve(stop);
    const election = new Election({
      client: new Client(connection, { deadlineMs: LEASE_CALL_MS }),
      clock: systemClock,
      namespace,
      name: LEASE_NAME,
      identity: `${hostname()}_${randomUUID()}`,
      onError: (error) => log.warn(`leader election: ${messageOf(error)}`),
    });
    log.info('waiting to be the leader');
    await election.run(stop, serve);
  } finally {
    await dispatcher.destroy();
  }
}

async function awaitAuthority(
  { connection, systemNamespace: name, log }: OperatorOptions,
  stop: AbortSignal,
): Promise<KeyPair | undefined> {
  const client = new Client(connection, { signal: stop });
  const load = (): Promise<KeyPair> => loadAuthority(client, name, systemClock.now());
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

/** Everything is built anew for each term as leader, so nothing that an earlier one believed carries over. */
async function serveTerm(
  options: OperatorOptions,
  authority: KeyPair,
  charmStore: CharmStore,
  stop: AbortSignal,
): Promise<void> {
  const { listen, advertise, log, metrics, clock = systemClock } = options;
  setMaxListeners(0, stop);
  const onError = (error: unknown): void => log.error({ err: error }, 'gateway error');
  const gateway = await openGateway({ listen, hosts: [(advertise ?? listen).host], authority, clock, onError });
  metrics.leader.set(1);
  const links = new Links(clock);
  links.onEvent(({ machine, error }) => error && log.warn({ machine }, `link closed: ${error.message}`));
  try {
    const address = formatAddress(advertise ?? { host: listen.host, port: gateway.port });
    const identity = { address, caCertificate: authority.certificate };
    const client = new Client(options.connection, { signal: stop, deadlineMs: GATEWAY_CALL_MS });
    const listing = { ...identity, namespaces: options.namespaces };
    await startUpkeep({ ...options, gateway, listing, client, clock }, stop);
    const { world, stopped } = await startControllers({
      ...options,
      namespaces: options.namespaces,
      client: new Client(options.connection, {
        signal: stop,
        onResponse: (method, code) => metrics.apiCalls.inc({ method, code }),
      }),
      gateway: identity,
      clock,
      links,
      charmStore,
      stop,
    });
    if (!stop.aborted) {
      links.start();
      gateway.serve(routesOf(world, new Access(client, clock), log));
      log.info({ address }, 'serving');
      options.onServing?.(gateway.port);
    }
    await stopped;
  } finally {
    metrics.leader.set(0);
    links.stop();
    await gateway.close();
    log.info('stopped serving');
  }
}

function routesOf(world: World, access: Access, log: Logger): Route[] {
  const { links, clock } = world;
  const gate: AgentGate & BootGate = {
    booting: (machine, joinToken) => bootingInstance(world, machine, joinToken),
    identify: (machine, key, joinToken) => identifyAgent(world, machine, key, joinToken),
    archiveFor: (agent, sha256) => archiveFor(world, agent, sha256),
  };
  const services = { access, models: modelsOf(world), feeds: feedsOf(world), links, clock, log };
  return [...agentRoutes(gate, links), ...bootRoutes(gate, world.programs), modelRoutes(services), jujuRoute(services)];
}
