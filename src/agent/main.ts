import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { parseArgs } from 'node:util';
import { BootConfig } from '../protocol/link.js';
import { Agent } from './agent.js';
import { Archives } from './archives.js';
import { GatewayClient } from './gateway-client.js';
import { Journal } from './journal.js';
import { Layout } from './layout.js';
import { Link } from './link.js';
import { ToolServer } from './tools/server.js';
import { UnitFiles } from './unit-files.js';

/** Set when the agent is bundled. */
declare const BILLET_VERSION: string;

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      'data-dir': { type: 'string', default: '/var/lib/juju' },
      // These two are for an instance that shares its kernel and network with others.
      'boot-id': { type: 'string' },
      address: { type: 'string' },
    },
  });
  const layout = new Layout(values['data-dir']);
  const boot = BootConfig.parse(JSON.parse(readFileSync(layout.bootConfig, 'utf8')));
  rmSync(layout.run, { recursive: true, force: true });
  mkdirSync(layout.run, { mode: 0o700 });

  const journal = new Journal(layout);
  const gateway = new GatewayClient(boot, layout.key);
  const host = {
    layout,
    journal,
    gateway: boot.gateway,
    bootId: values['boot-id'] ?? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
    files: new UnitFiles(layout),
    archives: new Archives(layout.archives, gateway),
    tools: await ToolServer.start(layout),
  };
  const addresses = (): string[] => (values.address === undefined ? ownAddresses() : [values.address]);
  const agent = new Agent(host, new Link(gateway, journal), () => ({
    version: BILLET_VERSION,
    addresses: addresses(),
  }));
  process.on('SIGTERM', () => void agent.stop().then(() => process.exit(0)));
  agent.start();
}

function ownAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  return all.flatMap(({ internal, address }) => (internal ? [] : [address])).slice(0, 256);
}

void main();
