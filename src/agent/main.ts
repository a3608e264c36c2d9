import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { Upgrade } from '../protocol/build.js';
import { BootConfig } from '../protocol/link.js';
import { Agent } from './agent.js';
import { Board } from './board.js';
import { Archives } from './disk/archives.js';
import { Layout } from './disk/layout.js';
import { readJson } from './disk/read-json.js';
import { GatewayClient } from './gateway-client.js';
import type { Host } from './host.js';
import { execClient } from './jobs/exec-client.js';
import { TaskRecords } from './jobs/task-records.js';
import { Tasks } from './jobs/tasks.js';
import { Journal } from './journal/journal.js';
import { Link } from './link.js';
import { kernelBootId, realBoot, SimulatedBoot } from './machine/boot.js';
import { Login } from './machine/login.js';
import { Network } from './machine/network.js';
import { installExec } from './machine/programs.js';
import { GroupSignals } from './process/group-signals.js';
import { Pipes } from './process/pipes.js';
import { ToolServer } from './tools/server.js';
import { UnitFiles } from './unit/files.js';
import { handOver } from './upgrade/hand-over.js';
import { Installation } from './upgrade/installation.js';
import { Upgrader } from './upgrade/upgrader.js';

/** Set when the agent is bundled. */
declare const BILLET_VERSION: string;

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      'data-dir': { type: 'string', default: '/var/lib/juju' },
      'installed-in': { type: 'string', default: '/var/lib/billet' },
      // These two are for an instance that shares its kernel and network with others.
      'boot-id': { type: 'string' },
      address: { type: 'string' },
    },
  });
  // The start script sets these for Node alone, and no command that the agent runs may inherit them.
  const libraries = process.env.LD_LIBRARY_PATH ?? '';
  delete process.env.LD_LIBRARY_PATH;
  delete process.env.MALLOC_ARENA_MAX;
  const layout = new Layout(values['data-dir']);
  const boot = readJson(layout.bootConfig, BootConfig);
  rmSync(layout.run, { recursive: true, force: true });
  mkdirSync(layout.run, { mode: 0o700 });

  const journal = new Journal(layout);
  const gateway = new GatewayClient(boot, layout.key, layout.bootConfig);
  const link = new Link(gateway, journal);
  const isLocal = values.address !== undefined;
  const bootId = values['boot-id'] ?? kernelBootId();
  const host: Host = {
    layout,
    journal,
    isLocal,
    ...(isLocal ? { groupSignals: new GroupSignals() } : { login: new Login() }),
    gateway: boot.gateway,
    operator: link,
    board: new Board(),
    network: new Network(values.address),
    boot: isLocal ? new SimulatedBoot(bootId, layout) : realBoot(bootId),
    files: new UnitFiles(layout),
    archives: new Archives(layout.archives, gateway),
    tools: await ToolServer.start(layout),
    pipes: new Pipes(layout.run),
  };
  // Charms call it by its full path.
  for (const folder of isLocal ? [layout.tools] : [layout.tools, '/usr/bin'])
    await installExec(folder, layout, libraries).catch(({ message }: Error) =>
      journal.log('ERROR', `no juju-exec: ${message}`),
    );
  const agent = new Agent(host, link, new Tasks(new TaskRecords(layout.tasks), link, journal), BILLET_VERSION);
  const stop = (): void => void agent.stop().then(() => process.exit(0));
  process.on('SIGTERM', () => void (async () => (await host.groupSignals?.isFromHook()) || stop())());
  process.on('SIGUSR2', stop);

  const installation = new Installation(realpathSync(values['installed-in']), realpathSync(process.argv[1] ?? ''));
  // On a real machine, systemd starts the next one.
  const restart = (upgrade: Upgrade): Promise<void> =>
    installation.build.runtime ? Promise.resolve() : handOver(installation, upgrade);
  new Upgrader({ installation, gateway, link, agent, journal, restart }).start();
  await agent.start(installation);
}

const [mode, runFolder = '', ...args] = process.argv.slice(2);
if (mode === 'juju-exec') void execClient(runFolder, args).then((code) => (process.exitCode = code));
else void main();
