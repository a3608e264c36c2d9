import { spawn } from 'node:child_process';
import { createHash, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CACHE, installPackages, underLock } from '../../support/debian.js';
import { freePort } from '../../support/ports.js';
import { run } from '../../support/run.js';

const PACKAGES = 'lxd lxd-client dnsmasq-base nftables btrfs-progs debootstrap iproute2 openssh-client openssl';

/** The alias of the plain image: Debian 12 with systemd, cloud-init, curl, Python and sshd. */
export const IMAGE = 'debian12';
/** The alias of the image that has LXD too, and the name of the profile that it needs. See `LxdHost.addNesting`. */
export const NESTING = 'nesting';
/** Where an instance with the `NESTING` profile finds the plain image. */
export const NESTED_IMAGE_FILE = '/opt/image.tar';

export interface Bridge {
  name: string;
  /** This machine's address on it. */
  address: string;
  cidr: string;
}

export interface SshHost {
  name: string;
  address: string;
  /** It has sudo with no password. */
  user: string;
  privateKey: string;
  privateKeyFile: string;
  /** `ssh-ed25519 AAAA…` */
  hostKey: string;
}

/**
 * A real LXD with a folder, bridge, subnet and port of its own. It needs root, and installs what it lacks. Its
 * containers reach this machine at `bridge.address`, and nothing else. Start one for a test file, and `stop` it.
 */
export async function startLxdHost(): Promise<LxdHost> {
  await installPackages(PACKAGES);
  const host = new LxdHost(await builtImages(), await freePort());
  try {
    await host.start();
    return host;
  } catch (error) {
    await host.stop();
    throw error;
  }
}

export class LxdHost {
  /** Short, since it holds Unix sockets. */
  readonly folder = mkdtempSync(join(tmpdir(), 'billet-lxd-'));
  readonly env = { ...process.env, LXD_DIR: join(this.folder, 'lxd'), LXD_CONF: join(this.folder, 'lxc') };
  readonly bridge = unusedBridge();
  readonly #daemon = this.#spawnDaemon();
  readonly #ended = once(this.#daemon, 'exit');

  constructor(
    readonly images: string,
    readonly port: number,
  ) {}

  get endpoint() {
    return `https://127.0.0.1:${this.port}`;
  }

  get serverCertificate() {
    return this.#read('lxd/server.crt');
  }

  /** A pair that the server trusts. */
  get client() {
    return { certificate: this.#read('client.crt'), key: this.#read('client.key') };
  }

  async start() {
    // Root in a container is not root here, and must pass through the folder.
    await this.#run('chmod', '711', this.folder);
    await this.#run(
      ...'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-384 -nodes -days 2 -subj /CN=test'.split(' '),
      ...['-keyout', 'client.key', '-out', 'client.crt'],
    );
    await this.#run('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', 'id');
    await this.#run('lxd', 'waitready', '--timeout', '300');
    await Promise.all([
      // On btrfs a new container is a snapshot, not a copy.
      this.lxc('storage', 'create', 'default', 'btrfs', 'size=20GiB'),
      this.addBridge(this.bridge),
      this.lxc('image', 'import', '-q', join(this.images, 'plain.tar'), '--alias', IMAGE),
      this.lxc('config', 'set', 'core.https_address', `127.0.0.1:${this.port}`),
      this.lxc('config', 'trust', 'add', 'client.crt'),
    ]);
    await this.lxc('profile', 'device', 'add', 'default', 'root', 'disk', 'path=/', 'pool=default');
    await this.lxc('profile', 'device', 'add', 'default', 'eth0', 'nic', `network=${this.bridge.name}`, 'name=eth0');
  }

  /** Removes every container, the bridges, the daemon and its folder. */
  async stop() {
    this.#daemon.stdin.end();
    await this.#ended;
  }

  /** Gives what it printed, trimmed. It throws if `lxc` fails. */
  lxc(...args: string[]) {
    return this.#run('lxc', ...args);
  }

  /** Runs shell code as root in a container. It throws if that fails. */
  shell(container: string, script: string) {
    return this.lxc('exec', container, '--', 'sh', '-ec', script);
  }

  async containers(project = 'default') {
    return (await this.lxc('list', '--project', project, '-f', 'csv', '-c', 'n')).split('\n').filter(Boolean);
  }

  /** A managed network with DHCP, and no route or DNS beyond it. */
  async addBridge(bridge = unusedBridge()) {
    const closed = ['ipv4.nat=false', 'ipv4.routing=false', 'ipv4.firewall=false', 'ipv6.address=none'];
    const dhcp = 'raw.dnsmasq=no-resolv\ndhcp-option=3';
    await this.lxc('network', 'create', bridge.name, `ipv4.address=${bridge.address}/24`, ...closed, dhcp);
    return bridge;
  }

  /** Adds the `NESTING` image and profile. The LXD inside is installed, and not initialised. */
  async addNesting() {
    await this.lxc('image', 'import', '-q', join(this.images, 'nesting.tar'), '--alias', NESTING);
    await this.lxc('profile', 'create', NESTING);
    // Without the second, an inner container cannot start where cpu and cpuacct are mounted apart.
    await this.lxc('profile', 'set', NESTING, 'security.nesting=true', 'raw.lxc=lxc.mount.auto = cgroup:rw:force');
    const image = [`source=${join(this.images, 'plain.tar')}`, `path=${NESTED_IMAGE_FILE}`, 'readonly=true'];
    await this.lxc('profile', 'device', 'add', NESTING, 'image', 'disk', ...image);
  }

  /** Launches a container, waits for the end of cloud-init, and gives its address. */
  async launch(name: string, { userData = '#cloud-config', nesting = false } = {}) {
    const kind = nesting ? [NESTING, name, '-p', 'default', '-p', NESTING] : [IMAGE, name];
    await this.lxc('launch', '-q', ...kind, '-c', `cloud-init.user-data=${userData}`);
    await this.shell(name, 'until [ -e /run/cloud-init/result.json ]; do sleep 0.1; done');
    return this.shell(name, `ip -4 -o address show eth0 | sed -E 's/.* inet ([0-9.]+).*/\\1/'`);
  }

  /** A container that sshd answers on, at port 22. All of them take the same key. */
  async launchSshHost(name: string, { nesting = false } = {}): Promise<SshHost> {
    const user = 'admin';
    const keys = [this.#read('id.pub').trim()];
    const users = [{ name: user, shell: '/bin/bash', sudo: 'ALL=(ALL) NOPASSWD:ALL', ssh_authorized_keys: keys }];
    const address = await this.launch(name, { userData: `#cloud-config\n${JSON.stringify({ users })}`, nesting });
    const hostKey = await this.shell(name, `systemctl start ssh; cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub`);
    return { name, address, user, privateKey: this.#read('id'), privateKeyFile: join(this.folder, 'id'), hostKey };
  }

  #spawnDaemon() {
    mkdirSync(this.env.LXD_DIR);
    mkdirSync(this.env.LXD_CONF);
    writeFileSync(join(this.env.LXD_CONF, 'config.yml'), 'default-remote: local\n');
    const args = ['--mount', '--propagation', 'private', 'sh', beside('lxd-daemon.sh'), this.folder];
    // Detached, so that it outlives a Ctrl-C and cleans up.
    return spawn('unshare', args, { env: this.env, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  }

  #read(name: string) {
    return readFileSync(join(this.folder, name), 'utf8');
  }

  async #run(...[program, ...args]: string[]) {
    const { code, stdout, stderr } = await run(program!, args, { env: this.env, cwd: this.folder });
    if (code !== 0) throw new Error(`${program} ${args.join(' ')} failed: ${stderr || stdout}`);
    return stdout.trim();
  }
}

function unusedBridge(): Bridge {
  const [second, third] = [randomInt(160, 210), randomInt(256)];
  const name = `billet${second}x${third}`;
  if (existsSync(`/sys/class/net/${name}`)) return unusedBridge();
  return { name, address: `10.${second}.${third}.1`, cidr: `10.${second}.${third}.0/24` };
}

function beside(name: string) {
  return fileURLToPath(new URL(name, import.meta.url));
}

/** Built once for each version of the recipe. */
async function builtImages() {
  const recipe = beside('lxd-images.sh');
  const name = `lxd-images-${createHash('sha256').update(readFileSync(recipe)).digest('hex').slice(0, 16)}`;
  await underLock(`${name}.lock`, 'sh', recipe, join(CACHE, name));
  return join(CACHE, name);
}
