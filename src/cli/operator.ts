import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { AgentPrograms } from '../artifacts/agent-programs.js';
import { LOOPBACK_NETWORKS } from '../artifacts/network-guard.js';
import { Metrics } from '../controllers/metrics.js';
import { Client } from '../kube/client.js';
import { Connection, type ConnectionOptions } from '../kube/connection.js';
import { hasCode, messageOf } from '../kube/errors.js';
import { namespaceKind } from '../kube/objects.js';
import { type Address, isWildcard, parseAddress } from '../operator/address.js';
import { serveMonitoring } from '../operator/monitoring.js';
import { runOperator } from '../operator/operator.js';
import { AGENT_FILE } from '../operator/package-files.js';
import { providerFactory } from '../operator/providers.js';
import { awaitServiceAddress } from '../operator/service-address.js';
import { LocalHost } from '../providers/local/host.js';
import { sharedMemoryCloud } from '../providers/memory/parent.js';
import { parseLength } from './duration.js';
import { stopSignal } from './signals.js';

const SELECTOR_CHECK_MS = 3000;

export interface OperatorFlags extends ConnectionOptions {
  listen: string;
  advertiseAddress?: string;
  advertiseService?: string;
  localDir?: string;
  cacheDir?: string;
  runtimesDir?: string;
  leaderElect: boolean;
  leaseDuration: string;
  peerAddress?: string;
  certificateLifetime: string;
  systemNamespace: string;
  namespaceSelector?: string;
  watchNamespaces?: string[];
  allowNetworks?: string[];
  ambientIdentityNamespaces?: string[];
  charmhubUrl?: string;
  metricsListen?: string;
  healthListen?: string;
  memoryProvider?: boolean;
  logLevel: string;
}

export async function operator(flags: OperatorFlags): Promise<void> {
  const stop = stopSignal();
  const peer = peerAddress(flags);
  const listen = parseAddress(flags.listen, peer);
  let advertise = optionalAddress(flags.advertiseAddress);
  const leaseMs = lengthBetween(flags.leaseDuration, '--lease-duration', '1s', '1m');
  const certificateMs = lengthBetween(flags.certificateLifetime, '--certificate-lifetime', '1s', '87600h');
  if (isWildcard(advertise ?? listen) && flags.localDir === undefined && flags.advertiseService === undefined) {
    throw new Error(
      `agents cannot dial ${(advertise ?? listen).host}; give --advertise-address, an address that they can reach`,
    );
  }
  if (flags.memoryProvider && flags.localDir !== undefined)
    throw new Error('give --memory-provider or --local-dir, not both');
  const connection = await Connection.open(flags);
  await checkSelector(connection, flags.namespaceSelector);
  const local =
    flags.localDir === undefined ? undefined : new LocalHost({ folder: flags.localDir, agentFile: AGENT_FILE });
  const memory = flags.memoryProvider ? await sharedMemoryCloud() : undefined;

  const allowNetworks = flags.allowNetworks ?? (local ? LOOPBACK_NETWORKS : []);
  const registry = new Registry();
  let problem: string | undefined = 'starting; the log says what it waits for';
  await serveMonitoring({
    metrics: optionalAddress(flags.metricsListen, peer),
    health: optionalAddress(flags.healthListen, peer),
    registry,
    unready: () => (stop.aborted ? 'stopping' : problem),
  });
  const log = pino({ level: flags.logLevel });
  if (flags.advertiseService !== undefined) {
    const service = { namespace: flags.systemNamespace, name: flags.advertiseService };
    advertise = await awaitServiceAddress(new Client(connection, { signal: stop }), service, log, stop);
    if (!advertise) return;
  }
  // A folder of its own, since whatever is in it and that no Charm needs is deleted.
  const lastingCache = flags.cacheDir ? join(flags.cacheDir, 'billet-charms') : local && join(local.folder, 'charms');
  const cacheFolder = lastingCache ?? mkdtempSync(join(tmpdir(), 'billet-charms-'));
  try {
    await runOperator(
      {
        connection,
        listen,
        advertise,
        peer,
        leaseMs,
        certificateMs,
        namespaceSelector: flags.namespaceSelector,
        systemNamespace: flags.systemNamespace,
        namespaces: flags.watchNamespaces,
        leaderElect: flags.leaderElect,
        allowNetworks,
        charmhubUrl: flags.charmhubUrl,
        cacheFolder,
        programs: new AgentPrograms({ agentFile: AGENT_FILE, runtimesFolder: flags.runtimesDir }),
        providers: providerFactory({
          local,
          memory,
          allowNetworks,
          ambientIdentityNamespaces: flags.ambientIdentityNamespaces,
        }),
        metrics: new Metrics(registry),
        onReadiness: (given) => (problem = given),
        log,
      },
      stop,
    );
  } finally {
    if (!lastingCache) rmSync(cacheFolder, { recursive: true, force: true });
  }
}

function optionalAddress(text: string | undefined, reachedAt?: Address): Address | undefined {
  return text === undefined ? undefined : parseAddress(text, reachedAt);
}

function peerAddress({ peerAddress: text, leaderElect }: OperatorFlags): Address | undefined {
  const peer = optionalAddress(text);
  if (peer && !leaderElect) throw new Error('give --peer-address or --no-leader-elect, not both');
  if (peer && (isWildcard(peer) || peer.port === 0))
    throw new Error(`other replicas cannot dial --peer-address ${text}; give this one's own address, and its port`);
  return peer;
}

function lengthBetween(text: string, flag: string, least: string, most: string): number {
  const ms = parseLength(text, flag);
  if (ms >= parseLength(least, flag) && ms <= parseLength(most, flag)) return ms;
  throw new Error(`${flag} ${text} is out of range; give one from ${least} to ${most}`);
}

/** The API server is the judge of its own syntax. If it is away, the operator's log says so later. */
async function checkSelector(connection: Connection, labels: string | undefined): Promise<void> {
  if (labels === undefined) return;
  const advice = 'give labels as for kubectl --selector, such as billet.dev/shard=a';
  if (labels.trim() === '') throw new Error(`--namespace-selector is empty; ${advice}`);
  await new Client(connection, { deadlineMs: SELECTOR_CHECK_MS }).list(namespaceKind, { labels }).catch((cause) => {
    if (hasCode(cause, 400)) throw new Error(`--namespace-selector: ${messageOf(cause)}; ${advice}`, { cause });
  });
}
