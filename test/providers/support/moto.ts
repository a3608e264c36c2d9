import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { installFromCondaForge } from '../../../src/dev/programs.js';

const MOTO = { folder: 'moto-5.1.22', title: 'moto 5.1.22', megabytes: 150, packages: ['moto=5.1.22'] };

const image = (ami_id: string, owner_id: string, name: string, creation_date = '2026-01-01T00:00:00.000Z') => ({
  ami_id,
  owner_id,
  name,
  creation_date,
  public: true,
  architecture: name.includes('arm64') ? 'arm64' : 'x86_64',
  root_device_type: 'ebs',
  root_device_name: name.startsWith('debian') ? '/dev/xvda' : '/dev/sda1',
  virtualization_type: 'hvm',
});

const NOBLE = 'ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04';
const IMAGES = [
  image('ami-0000000a', '099720109477', `${NOBLE}-amd64-server-20250101`, '2025-01-01T00:00:00.000Z'),
  image('ami-0000000b', '099720109477', `${NOBLE}-amd64-server-20260101`),
  image('ami-0000000c', '099720109477', `${NOBLE}-arm64-server-20260101`),
  image('ami-0000000d', '136693071363', 'debian-12-amd64-20260101-2000'),
  // A stranger's, with the newest date and the official name.
  image('ami-0000000e', '111111111111', `${NOBLE}-amd64-server-20990101`, '2099-01-01T00:00:00.000Z'),
];

/** Ends with its standard input, so a test run that is killed leaves no server. moto's backends are not thread-safe. */
const SERVER = `
import logging, os, sys, threading
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app))
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
os._exit(0)
`;

/** moto on a free loopback port. It keeps accounts apart, so one serves a whole test file. */
export async function startMoto() {
  const prefix = await installFromCondaForge(MOTO, { say: console.log });
  const folder = mkdtempSync(join(tmpdir(), 'billet-moto-'));
  writeFileSync(join(folder, 'images.json'), JSON.stringify(IMAGES));
  const env = {
    AWS_EC2_METADATA_DISABLED: 'true',
    MOTO_AMIS_PATH: join(folder, 'images.json'),
    MOTO_ENABLE_AMI_VALIDATION: 'true',
    MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION: 'true',
  };
  const child = spawn(join(prefix, 'bin/python'), ['-c', SERVER], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const [port] = await Promise.race([
    once(createInterface(child.stdout), 'line'),
    exited.then(([code]) => Promise.reject(new Error(`moto ended with ${code}`))),
  ]);
  return {
    url: `http://127.0.0.1:${port}`,
    async stop() {
      child.stdin.end();
      await exited;
      rmSync(folder, { recursive: true });
    },
  };
}
