import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { issueServerCertificate } from '../gateway/certificates.js';
import { Client } from '../kube/client.js';
import { Connection } from '../kube/connection.js';
import { installCrds } from './crds.js';
import { Daemon } from './daemon.js';
import { type Identity, loadIdentity, LOOPBACK, writePrivate } from './identity.js';
import type { Programs } from './programs.js';

/** etcd asks no password, so it listens on sockets in a folder that only the owner can enter. It wants a port in the name. */
const ETCD_CLIENT_URL = 'unix://etcd.sock:0';
const ETCD_PEER_URL = 'unix://etcd-peer.sock:0';
const START_DEADLINE_MS = 120_000;

export interface ControlPlaneOptions {
  folder: string;
  programs: Programs;
  say?: (line: string) => void;
  signal?: AbortSignal;
  /** Beside those that billet needs. */
  extraControllers?: string[];
}

/** etcd, kube-apiserver and kube-controller-manager on loopback, with billet's CRDs. It needs no root. */
export class ControlPlane {
  readonly kubeconfig: string;
  /** Resolves, with the reason, if one of the servers ends unasked. */
  readonly failed: Promise<string>;
  readonly #options: ControlPlaneOptions;
  readonly #folder: string;
  readonly #daemons = new Map<keyof Programs, Daemon>();
  readonly #fail: (reason: string) => void;

  private constructor(
    options: ControlPlaneOptions,
    readonly identity: Identity,
  ) {
    this.#options = options;
    this.#folder = resolve(options.folder, 'control-plane');
    this.kubeconfig = resolve(options.folder, 'kubeconfig');
    ({ promise: this.failed, resolve: this.#fail } = Promise.withResolvers<string>());
  }

  static async start(options: ControlPlaneOptions): Promise<ControlPlane> {
    const folder = join(options.folder, 'control-plane');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const plane = new ControlPlane(options, await loadIdentity(folder));
    try {
      await plane.#start();
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    await Promise.all([this.#stop('kube-controller-manager'), this.stopApiServer()]);
    await this.#stop('etcd');
  }

  stopApiServer(): Promise<void> {
    return this.#stop('kube-apiserver');
  }

  async startApiServer(): Promise<Client> {
    this.#run('kube-apiserver', [
      `--etcd-servers=${ETCD_CLIENT_URL}`,
      `--bind-address=${LOOPBACK}`,
      `--advertise-address=${LOOPBACK}`,
      `--secure-port=${this.identity.apiPort}`,
      '--tls-cert-file=server.crt',
      '--tls-private-key-file=server.key',
      '--token-auth-file=tokens.csv',
      '--anonymous-auth=false',
      '--authorization-mode=RBAC',
      '--service-account-key-file=service-account.key',
      '--service-account-signing-key-file=service-account.key',
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-cluster-ip-range=10.0.0.0/24',
      '--endpoint-reconciler-type=none',
      '--disable-admission-plugins=ServiceAccount',
    ]);
    const client = new Client(await Connection.open({ kubeconfig: this.kubeconfig }));
    await this.#unlessFailed((isOver) => awaitReady(client, isOver));
    return client;
  }

  async #start(): Promise<void> {
    const { say, extraControllers = [] } = this.#options;
    await this.#writeCredentials();
    say?.('Starting etcd and kube-apiserver');
    this.#run('etcd', [
      '--data-dir=etcd',
      `--listen-client-urls=${ETCD_CLIENT_URL}`,
      `--advertise-client-urls=${ETCD_CLIENT_URL}`,
      `--listen-peer-urls=${ETCD_PEER_URL}`,
    ]);
    const client = await this.startApiServer();
    say?.('Installing the CRDs');
    await this.#unlessFailed(() => installCrds(client));
    // Only now: it is slow to discover kinds that arrive after it has started.
    this.#run('kube-controller-manager', [
      `--kubeconfig=${this.kubeconfig}`,
      `--controllers=${['garbagecollector', 'namespace', ...extraControllers].join(',')}`,
      '--kube-api-qps=-1',
      '--secure-port=0',
      '--leader-elect=false',
    ]);
  }

  async #writeCredentials(): Promise<void> {
    const { token, serviceAccountKey, authority, apiPort } = this.identity;
    const server = await issueServerCertificate(authority, [LOOPBACK, 'localhost'], new Date());
    writePrivate(join(this.#folder, 'server.crt'), server.certificate);
    writePrivate(join(this.#folder, 'server.key'), server.key);
    writePrivate(join(this.#folder, 'service-account.key'), serviceAccountKey);
    writePrivate(join(this.#folder, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
    const name = 'billet-dev';
    const cluster = {
      server: `https://${LOOPBACK}:${apiPort}`,
      'certificate-authority-data': Buffer.from(authority.certificate).toString('base64'),
    };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name, namespace: 'default' } }],
      clusters: [{ name, cluster }],
      users: [{ name, user: { token } }],
    };
    writePrivate(this.kubeconfig, stringify(config, { lineWidth: 0 }));
  }

  #run(name: keyof Programs, args: string[]): void {
    const daemon = new Daemon(this.#options.programs[name], args, this.#folder);
    this.#daemons.set(name, daemon);
    void daemon.ended.then((reason) => this.#daemons.get(name) === daemon && this.#fail(reason));
  }

  async #stop(name: keyof Programs): Promise<void> {
    const daemon = this.#daemons.get(name);
    this.#daemons.delete(name);
    await daemon?.stop(name === 'etcd' ? 'SIGTERM' : 'SIGKILL');
  }

  async #unlessFailed(work: (isOver: () => boolean) => Promise<void>): Promise<void> {
    let isOver = false;
    const failure = this.failed.then((reason) => Promise.reject(new Error(reason)));
    try {
      await Promise.race([failure, work(() => isOver || this.#options.signal?.aborted === true)]);
      this.#options.signal?.throwIfAborted();
    } finally {
      isOver = true;
    }
  }
}

async function awaitReady(client: Client, isOver: () => boolean): Promise<void> {
  const deadline = performance.now() + START_DEADLINE_MS;
  while (!isOver()) {
    const error = await client.callForText({ method: 'GET', path: '/readyz' }).catch((thrown: Error) => thrown);
    if (!(error instanceof Error)) return;
    if (performance.now() > deadline) throw new Error('kube-apiserver did not get ready in time', { cause: error });
    await sleep(50);
  }
}
