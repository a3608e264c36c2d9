import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { isIPv4 } from 'node:net';
import { constants, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Route } from './route.js';

export type Program = 'ssh' | 'scp';

const TAKE_A_VALUE: Record<Program, string> = { ssh: 'BbcDEeFIiJLlmOoPpQRSWw', scp: 'cDFiJloPSX' };
const USUAL_CONFIGS = ['~/.ssh/config', '/etc/ssh/ssh_config'];
const PASSED_ON = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export type Options = [flag: string, value?: string][];

/** Parts OpenSSH's options from the other words. In `ssh`, the first such word begins the command. */
export function splitOptions(program: Program, args: string[]): { options: Options; words: string[] } {
  const [options, words, rest]: [Options, string[], string[]] = [[], [], [...args]];
  for (let arg = rest.shift(); arg !== undefined && arg !== '--'; arg = rest.shift()) {
    if (arg.startsWith('--')) throw new Error(`${program} has no option ${arg}; see billet ${program} --help`);
    if (/^-./.test(arg)) options.push(...readCluster(program, arg, rest));
    else words.push(arg);
    if (program === 'ssh' && words.length > 0) break;
  }
  return { options, words: [...words, ...rest] };
}

/** Such as `-vi key`, whose value it takes from `rest`. */
function readCluster(program: Program, cluster: string, rest: string[]): Options {
  const flag = cluster.slice(0, 2);
  const tail = cluster.slice(2);
  if (!TAKE_A_VALUE[program].includes(cluster.charAt(1)))
    return [[flag], ...(tail ? readCluster(program, `-${tail}`, rest) : [])];
  const value = tail || rest.shift();
  if (value === undefined) throw new Error(`the option ${flag} of ${program} needs a value`);
  return [[flag, value]];
}

/** A config file for one run of OpenSSH. Its blocks come first and so win; the user's own config follows. */
export class OpenSsh {
  /** By the name that OpenSSH is given. */
  readonly #routes = new Map<string, Route>();

  constructor(
    private readonly options: Options,
    private readonly checksKeys: boolean,
  ) {}

  /** Gives the host name to use. Where it can, that is the address, which the user's `Host` patterns may match. */
  add(route: Route): string {
    const known = [...this.#routes].find(([, { machine }]) => machine === route.machine)?.[0];
    if (known !== undefined) return known;
    const name = isIPv4(route.address) && !this.#routes.has(route.address) ? route.address : aliasOf(route);
    this.#routes.set(name, route);
    if (route.through) this.add(route.through);
    return name;
  }

  /** Runs it on this terminal, and gives its exit code. */
  async run(program: Program, operands: string[]): Promise<number> {
    const folder = await mkdtemp(join(tmpdir(), 'billet-ssh-'));
    const [config, knownHosts] = [join(folder, 'config'), join(folder, 'known_hosts')];
    try {
      await writeFile(knownHosts, [...this.#routes.values()].flatMap(knownHostsOf).join(''));
      await writeFile(config, this.#config(knownHosts));
      const options = this.options.filter(([flag]) => flag !== '-F').flat() as string[];
      return await runOnTerminal(program, ['-F', config, ...options, '--', ...operands]);
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  #config(knownHosts: string): string {
    const [jump] = this.#valuesOf('-J');
    if (jump !== undefined && [...this.#routes.values()].some(({ through }) => through))
      throw new Error('-J cannot lead to a container; give its host a ProxyJump in ~/.ssh/config');
    const blocks = [...this.#routes].flatMap(([name, route]) => [
      `Host ${name}`,
      `HostName ${route.address}`,
      ...(route.port ? [`Port ${route.port}`] : []),
      ...(route.through ? [`ProxyJump ${this.add(route.through)}`] : []),
      'User ubuntu',
      `HostKeyAlias ${aliasOf(route)}`,
      `UserKnownHostsFile ${quoted(knownHosts)}`,
      'GlobalKnownHostsFile /dev/null',
      `StrictHostKeyChecking ${this.checksKeys ? 'yes' : 'no'}`,
      'CheckHostIP no',
      'UpdateHostKeys no',
      // A shared connection may lead to an earlier machine with this address.
      'ControlPath none',
      // OpenSSH does not pass -i on to a jump.
      ...this.#valuesOf('-i').map((file) => `IdentityFile ${quoted(file)}`),
    ]);
    const own = this.#valuesOf('-F').at(-1);
    const included = own === undefined ? USUAL_CONFIGS : own === 'none' ? [] : [resolve(own)];
    return [...blocks, 'Match all', ...included.map((file) => `Include ${quoted(file)}`), ''].join('\n');
  }

  #valuesOf(wanted: string): string[] {
    return this.options.flatMap(([flag, value]) => (flag === wanted && value !== undefined ? [value] : []));
  }
}

function aliasOf({ machine }: Route): string {
  return `billet-${machine}`;
}

function knownHostsOf(route: Route): string[] {
  return route.hostKeys.map(({ type, data }) => `${aliasOf(route)} ${type} ${data}\n`);
}

function quoted(path: string): string {
  if (/[\r\n]/.test(path)) throw new Error('OpenSSH cannot be given a path with a line break; rename the file');
  return `"${path.replace(/["\\]/g, '\\$&')}"`;
}

async function runOnTerminal(program: Program, args: string[]): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit' });
  for (const signal of PASSED_ON) process.on(signal, () => child.kill(signal));
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    return code ?? 128 + constants.signals[signal];
  } catch (cause) {
    throw new Error(`cannot run ${program} (${(cause as Error).message}); install OpenSSH's client`, { cause });
  }
}
