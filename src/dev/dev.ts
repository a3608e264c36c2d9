import { execFile } from 'node:child_process';
import { accessSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { destination, pino } from 'pino';
import { Registry } from 'prom-client';
import which from 'which';
import { SYSTEM_NAMESPACE } from '../api/names.js';
import { applicationKind } from '../api/application.js';
import { cloudKind } from '../api/cloud.js';
import { AgentPrograms } from '../artifacts/agent-programs.js';
import { Metrics } from '../controllers/metrics.js';
import type { World } from '../controllers/world.js';
import { Client } from '../kube/client.js';
import { Connection } from '../kube/connection.js';
import { ignoring } from '../kube/errors.js';
import { formatAddress } from '../operator/address.js';
import { runOperator } from '../operator/operator.js';
import { AGENT_FILE, packagePath } from '../operator/package-files.js';
import { providerFactory } from '../operator/providers.js';
import { quote } from '../platform/shell.js';
import { BootConfig } from '../protocol/link.js';
import { LocalHost } from '../providers/local/host.js';
import { ControlPlane } from './control-plane.js';
import { lockFolder } from './folder-lock.js';
import { LOOPBACK, writePrivate } from './identity.js';
import { findPrograms } from './programs.js';
import { awaitResumedUnits, followApplications } from './progress.js';
import { installUserRoles } from './roles.js';

export interface DevOptions {
  folder: string;
  /** Manifests to apply. */
  files: string[];
  allowNetworks: string[];
  say: (line: string) => void;
}

/** A whole billet on this host, until `stop` aborts. All its state is in one folder, from which the next run resumes. */
export async function runDev(options: DevOptions, stop: AbortSignal): Promise<void> {
  const { say, files } = options;
  if (process.platform !== 'linux') throw new Error('billet dev runs on Linux only');
  for (const file of files) accessSync(file);
  const folder = resolve(options.folder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  await lockFolder(folder, { wait: false });

  const programs = await findPrograms({ say, signal: stop });
  const plane = await ControlPlane.start({ folder, programs, say, signal: stop });
  const host = new LocalHost({ folder, agentFile: AGENT_FILE });
  const ending = new AbortController();
  stop.addEventListener('abort', () => ending.abort());
  if (stop.aborted) ending.abort();
  let operator: Promise<void> | undefined;
  try {
    const connection = await Connection.open({ kubeconfig: plane.kubeconfig });
    const client = new Client(connection, { signal: ending.signal });
    await client
      .create(cloudKind, { metadata: { namespace: 'default', name: 'default' }, spec: { local: {} } })
      .catch(ignoring(409));
    await installUserRoles(client);
    const listen = { host: LOOPBACK, port: plane.identity.gatewayPort };
    await resumeInstances(host, formatAddress(listen), say);

    say(`Starting the operator, which logs to ${join(folder, 'operator.log')}`);
    const { promise: world, resolve: onWorld } = Promise.withResolvers<World>();
    operator = runOperator(
      {
        connection,
        listen,
        systemNamespace: SYSTEM_NAMESPACE,
        leaderElect: false,
        allowNetworks: options.allowNetworks,
        cacheFolder: join(folder, 'charms'),
        programs: new AgentPrograms({ agentFile: AGENT_FILE }),
        providers: providerFactory({ local: host, allowNetworks: options.allowNetworks }),
        onWorld,
        metrics: new Metrics(new Registry()),
        log: pino(destination({ dest: join(folder, 'operator.log'), mode: 0o600, sync: true })),
      },
      ending.signal,
    );
    const session = async (): Promise<void> => {
      for (const file of files) say(await apply(programs.kubectl, plane.kubeconfig, file));
      await awaitResumedUnits(await world, ending.signal);
      await followApplications(client, say, ending.signal);
      if (!ending.signal.aborted) {
        const [first] = (await client.list(applicationKind, { namespace: 'default' })).items;
        say(nextSteps(plane.kubeconfig, programs.kubectl, first?.metadata.name));
      }
      await operator;
    };
    await Promise.race([operator, session(), plane.failed.then((reason) => Promise.reject(new Error(reason)))]);
  } finally {
    say('Stopping');
    ending.abort();
    await operator?.catch(() => {});
    await Promise.all([plane.stop(), ...host.labels().map((label) => host.stop(label))]);
  }
}

/** Before the operator starts, so that it never sees them stopped. To their units, this is a reboot. */
async function resumeInstances(host: LocalHost, gateway: string, say: (line: string) => void): Promise<void> {
  const labels = host.labels().filter((label) => host.inspect(label).state !== 'failed');
  if (labels.length > 0) say(`Resuming ${labels.length} local instance${labels.length > 1 ? 's' : ''}`);
  for (const label of labels) {
    const file = host.agentConfigFile(label);
    // The gateway has moved if its port was taken.
    writePrivate(file, JSON.stringify({ ...BootConfig.parse(JSON.parse(readFileSync(file, 'utf8'))), gateway }));
    await host.restart(label);
  }
}

async function apply(kubectl: string, kubeconfig: string, file: string): Promise<string> {
  const args = [
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    join(dirname(kubeconfig), 'kubectl-cache'),
    'apply',
    '--filename',
    file,
  ];
  try {
    return (await promisify(execFile)(kubectl, args)).stdout.trimEnd();
  } catch (cause) {
    throw new Error(`cannot apply ${file}: ${(cause as { stderr?: string }).stderr?.trim()}`, { cause });
  }
}

function nextSteps(kubeconfig: string, kubectl: string, application: string | undefined): string {
  const quoted = (text: string): string => (/^[\w./-]+$/.test(text) ? text : quote(text));
  const commands = [
    `export KUBECONFIG=${quoted(kubeconfig)}`,
    ...(which.sync('kubectl', { nothrow: true }) ? [] : [`export PATH=${quoted(dirname(kubectl))}:"$PATH"`]),
    ...(application ? [] : [`kubectl apply -f ${quoted(packagePath('examples/hello.yaml'))}`]),
    'kubectl get billet',
    `kubectl scale bapp/${application ?? 'hello'} --replicas=3`,
    `kubectl wait bapp/${application ?? 'hello'} --for=condition=Ready`,
    `kubectl delete bapp/${application ?? 'hello'}`,
  ];
  const heading = 'billet is running. Ctrl-C stops it, and the next start resumes. In another terminal, try:';
  return ['', heading, '', ...commands.map((command) => `  ${command}`), ''].join('\n');
}
