import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { SYSTEM_NAMESPACE } from '../../src/api/names.js';
import { AgentPrograms } from '../../src/artifacts/agent-programs.js';
import { LOOPBACK_NETWORKS } from '../../src/artifacts/network-guard.js';
import { Metrics } from '../../src/controllers/metrics.js';
import type { Clock } from '../../src/kube/clock.js';
import { Connection } from '../../src/kube/connection.js';
import { runOperator } from '../../src/operator/operator.js';
import type { OperatorOptions } from '../../src/operator/options.js';
import { AGENT_FILE, packagePath } from '../../src/operator/package-files.js';
import type { ProviderFactory } from '../../src/providers/factory.js';

export const CLI = packagePath('dist/cli/main.js');

export interface OperatorSetting {
  kubeconfig: string;
  namespaces: string[];
  port: number;
  /** The port on loopback that agents dial, if it is another. Only for an operator in this process. */
  advertisedPort?: number;
  /** Where to listen, in place of loopback, and a network that the operator may dial beside loopback. */
  bridge?: { address: string; cidr: string };
  folder: string;
  /** Gets each line that the operator logs. */
  log: string[];
  programs?: AgentPrograms | undefined;
}

let sharedPrograms: AgentPrograms | undefined;

/** One for all the operators of a test file, so that the runtime is compressed once. */
export function agentPrograms() {
  return (sharedPrograms ??= new AgentPrograms({ agentFile: AGENT_FILE }));
}

export function allowedNetworks({ bridge }: Pick<OperatorSetting, 'bridge'>) {
  return [...LOOPBACK_NETWORKS, ...(bridge ? [bridge.cidr] : [])];
}

export interface RunningOperator {
  /** Resolves when it has begun to serve. */
  serving: Promise<unknown>;
  stop(): Promise<void>;
}

/** The operator inside the test's own process, where its clock and its providers can be the test's. */
export async function operatorInProcess(
  setting: OperatorSetting,
  providers: ProviderFactory,
  clock: Clock,
  metrics = new Metrics(new Registry()),
  overrides: Partial<OperatorOptions> = {},
) {
  const stop = new AbortController();
  let onServing: (port: number) => void = () => {};
  const served = new Promise((resolve) => (onServing = resolve));
  const ended = runOperator(
    {
      connection: await Connection.open({ kubeconfig: setting.kubeconfig }),
      listen: { host: setting.bridge?.address ?? '127.0.0.1', port: setting.port },
      advertise: setting.advertisedPort ? { host: '127.0.0.1', port: setting.advertisedPort } : undefined,
      systemNamespace: SYSTEM_NAMESPACE,
      namespaces: setting.namespaces,
      leaderElect: false,
      allowNetworks: allowedNetworks(setting),
      cacheFolder: join(setting.folder, 'charms'),
      log: pino({ level: 'debug' }, { write: (line) => void setting.log.push(line) }),
      providers,
      programs: setting.programs ?? agentPrograms(),
      metrics,
      clock,
      onServing,
      ...overrides,
    },
    stop.signal,
  );
  return { serving: Promise.race([served, ended]), stop: () => (stop.abort(), ended) } satisfies RunningOperator;
}

/** `billet operator` as users run it. Stopping it is `kill -9`. */
export function operatorProcess(
  { kubeconfig, namespaces, port, bridge, folder, log }: OperatorSetting,
  flags = ['--no-leader-elect', '--local-dir', folder],
) {
  const scope = namespaces.length > 0 ? ['--watch-namespaces', namespaces.join(',')] : [];
  const listen = ['--listen', `${bridge?.address ?? '127.0.0.1'}:${port}`];
  const allow = bridge ? ['--allow-networks', allowedNetworks({ bridge }).join(',')] : [];
  const args = [CLI, 'operator', '--kubeconfig', kubeconfig, ...listen, ...allow, ...scope, ...flags];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const serving = new Promise((resolve) => {
    createInterface({ input: child.stdout }).on(
      'line',
      (line) => log.push(line) && line.includes('"msg":"serving"') && resolve(true),
    );
  });
  const stop = async (signal: NodeJS.Signals = 'SIGKILL') => void (child.kill(signal), await exited);
  return { child, exited, serving: Promise.race([serving, exited]), stop };
}
