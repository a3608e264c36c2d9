import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import ssh2, { type Client, type ParsedKey, type ServerHostKeyAlgorithm } from 'ssh2';
import * as z from 'zod';
import { hostId, type SshHost } from '../../api/clouds/ssh.js';
import { ProviderError } from '../error.js';
import { readCredentials, unusable } from '../shared/credentials.js';
import { type Dialer, unreachable } from '../shared/http.js';

const DIAL_MS = 5000;
const HANDSHAKE_MS = 20_000;
/** Longer than the time between polls, which then cost no handshake. */
const IDLE_MS = 90_000;
const MAX_OUTPUT_CHARACTERS = 64 * 1024;

const Credentials = z.object({ 'ssh-privatekey': z.string() });

/** No passphrase is taken: beside the key it would protect nothing, and the key says how long unlocking may take. */
export function readPrivateKey(credentials: Record<string, string>): string {
  const text = readCredentials(Credentials, credentials)['ssh-privatekey'];
  const problem = problemOf(ssh2.utils.parseKey(text));
  if (problem === undefined) return text;
  throw unusable(`"ssh-privatekey": ${problem}`);
}

function problemOf(key: ParsedKey | Error): string | undefined {
  if (!(key instanceof Error)) return key.isPrivateKey() ? undefined : 'it is a public key; give the private one';
  if (key.message.includes('passphrase')) return 'it has a passphrase; take that off a copy with ssh-keygen -p';
  return `${key.message}; give a key as ssh-keygen writes it`;
}

export interface Output {
  /** Null if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
  /** The IP address that was dialled. */
  address: string;
}

interface Link {
  client: Client;
  socket: Socket;
  address: string;
}

/** The way to one host, for one script at a time. It connects when needed, and never keeps the process alive. */
export class Connection {
  #link: Link | undefined;

  constructor(
    private readonly host: SshHost,
    private readonly privateKey: string,
    private readonly dialer: Dialer,
  ) {}

  /** Runs `script` as root. It must be safe to repeat: a connection that has gone stale is replaced, once. */
  async run(script: string, timeoutMs: number): Promise<Output> {
    const command = this.host.user === 'root' ? 'sh -s' : 'sudo -n sh -s';
    const isReused = this.#link !== undefined;
    const link = (this.#link ??= await this.#open());
    const deadline = AbortSignal.timeout(timeoutMs);
    try {
      return await execute(link, { command, script, deadline, startMs: isReused ? DIAL_MS : timeoutMs });
    } catch (error) {
      link.socket.destroy();
      this.#link = undefined;
      if (deadline.aborted) throw this.#failure(new Error(`no answer in ${timeoutMs / 1000} s`));
      if (isReused) return this.run(script, timeoutMs);
      throw this.#failure(error);
    }
  }

  async #open(): Promise<Link> {
    const { address, port } = this.host;
    const socket = await dial(this.dialer, address, port).catch((error: unknown) => {
      throw this.#failure(error);
    });
    socket.unref().setNoDelay();
    socket.setTimeout(IDLE_MS, () => socket.destroy());
    socket.once('close', () => {
      if (this.#link?.socket === socket) this.#link = undefined;
    });
    try {
      return { socket, address: socket.remoteAddress ?? address, client: await this.#logIn(socket) };
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  #logIn(sock: Socket): Promise<Client> {
    const { user: username, hostKey } = this.host;
    const [type = '', encoded = ''] = hostKey.split(/\s+/);
    const pinned = Buffer.from(encoded, 'base64');
    const serverHostKey = (type === 'ssh-rsa' ? ['rsa-sha2-512', 'rsa-sha2-256'] : [type]) as ServerHostKeyAlgorithm[];
    const client = new ssh2.Client();
    return new Promise((resolve, reject) => {
      const refuse = (problem: string): void => reject(new ProviderError('auth', `${hostId(this.host)}: ${problem}`));
      const hostVerifier = (key: Buffer): boolean => {
        if (!key.equals(pinned)) refuse(describeChangedKey(key, pinned));
        return key.equals(pinned);
      };
      client
        .on('ready', () => resolve(client))
        .on('close', () => reject(this.#failure(new Error('the host closed the connection'))))
        .on('error', (error) => {
          if (error.level === 'client-authentication') refuse(`the private key was refused for the user ${username}`);
          else if (error.message.includes('no matching host key')) refuse(`it has no ${type} key; correct its hostKey`);
          else reject(this.#failure(error));
          sock.destroy();
        })
        .connect({
          privateKey: this.privateKey,
          sock,
          username,
          hostVerifier,
          algorithms: { serverHostKey },
          readyTimeout: HANDSHAKE_MS,
        });
    });
  }

  #failure(cause: unknown): ProviderError {
    return unreachable(hostId(this.host), cause);
  }
}

async function dial(dialer: Dialer, name: string, port: number): Promise<Socket> {
  let failure: unknown;
  for (const host of await dialer.resolve(name)) {
    const socket = connect({ host, port, timeout: DIAL_MS });
    const giveUp = (): void => void socket.destroy(new Error(`no answer on port ${port} in ${DIAL_MS / 1000} s`));
    try {
      await once(socket.once('timeout', giveUp), 'connect');
      return socket.off('timeout', giveUp);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

interface Execution {
  command: string;
  script: string;
  deadline: AbortSignal;
  /** How long sshd may take to start it. A host that lost power has closed no connection. */
  startMs: number;
}

/** The script goes on stdin, so that no secret in it shows in `ps` or in sudo's log. */
function execute(
  { client, socket, address }: Link,
  { command, script, deadline, startMs }: Execution,
): Promise<Output> {
  const cut = (): void => void socket.destroy();
  const starting = setTimeout(cut, startMs).unref();
  let onClose = (): void => {};
  return new Promise<Output>((resolve, reject) => {
    deadline.addEventListener('abort', cut);
    socket.once('close', (onClose = () => reject(new Error('the connection was cut'))));
    client.exec(command, (error, channel) => {
      clearTimeout(starting);
      if (error) return reject(error);
      const output = { stdout: '', stderr: '' };
      const collect = (name: keyof typeof output) => (text: string) => {
        output[name] = (output[name] + text).slice(-MAX_OUTPUT_CHARACTERS);
      };
      channel.stderr.setEncoding('utf8').on('data', collect('stderr'));
      channel.setEncoding('utf8').on('data', collect('stdout'));
      channel.on('error', reject);
      channel.on('close', (code?: number | null) =>
        code === undefined ? onClose() : resolve({ code, address, ...output }),
      );
      channel.end(script);
    });
  }).finally(() => {
    clearTimeout(starting);
    deadline.removeEventListener('abort', cut);
    socket.off('close', onClose);
  });
}

function describeChangedKey(shown: Buffer, pinned: Buffer): string {
  const print = (key: Buffer): string =>
    `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
  return `its host key has changed: it showed ${print(shown)}, and the Cloud has ${print(pinned)}; if you reinstalled the host, correct its hostKey`;
}
