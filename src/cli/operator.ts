import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { AgentPrograms } from '../artifacts/agent-programs.js';
import { LOOPBACK_NETWORKS } from '../artifacts/network-guard.js';
import { Metrics } from '../controllers/metrics.js';
import { Connection, type ConnectionOptions } from '../kube/connection.js';
import { isWildcard, parseAddress } from '../operator/address.js';
import { serveMetrics } from '../operator/metrics-server.js';
import { runOperator } from '../operator/operator.js';
import { AGENT_FILE } from '../operator/package-files.js';
import { providerFactory } from '../operator/providers.js';
import { LocalHost } from '../providers/local/host.js';
import { MemoryCloud } from '../providers/memory/cloud.js';
import { stopSignal } from './signals.js';

export interface OperatorFlags extends ConnectionOptions {
  listen: string;
  advertiseAddress?: string;
  localDir?: string;
  runtimesDir?: string;
  leaderElect: boolean;
  systemNamespace: string;
  watchNamespaces?: string[];
  allowNetworks?: string[];
  ambientIdentityNamespaces?: string[];
  charmhubUrl?: string;
  metricsListen?: string;
  memoryProvider?: boolean;
  logLevel: string;
}

export async function operator(flags: OperatorFlags): Promise<void> {
  const stop = stopSignal();
  const listen = parseAddress(flags.listen);
  const advertise = flags.advertiseAddress === undefined ? undefined : parseAddress(flags.advertiseAddress);
  if (isWildcard(advertise ?? listen) && flags.localDir === undefined) {
    throw new Error(
      `agents cannot dial ${(advertise ?? listen).host}; give --advertise-address, an address that they can reach`,
    );
  }
  if (flags.memoryProvider && flags.localDir !== undefined)
    throw new Error('give --memory-provider or --local-dir, not both');
  const connection = await Connection.open(flags);
  const local =
    flags.localDir === undefined ? undefined : new LocalHost({ folder: flags.localDir, agentFile: AGENT_FILE });
  const memory = flags.memoryProvider ? new MemoryCloud({ now: () => performance.now() }) : undefined;

  const allowNetworks = flags.allowNetworks ?? (local ? LOOPBACK_NETWORKS : []);
  const registry = new Registry();
  if (flags.metricsListen !== undefined) {
    collectDefaultMetrics({ register: registry });
    (await serveMetrics(registry, parseAddress(flags.metricsListen))).unref();
  }
  const cacheFolder = local ? join(local.folder, 'charms') : mkdtempSync(join(tmpdir(), 'billet-charms-'));
  try {
    await runOperator(
      {
        connection,
        listen,
        advertise,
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
        log: pino({ level: flags.logLevel }),
      },
      stop,
    );
  } finally {
    if (!local) rmSync(cacheFolder, { recursive: true, force: true });
  }
}
