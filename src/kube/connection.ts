import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';

/** Tokens and certificates rotate on disk, and exec plugins cache their own. */
const CREDENTIALS_MAX_AGE_MS = 60_000;
/** Below the API server's 90 s, so that it never closes a socket as we reuse it. */
const IDLE_SOCKET_MS = 60_000;

export interface ConnectionOptions {
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

export type UserCredentials = Pick<https.RequestOptions, 'cert' | 'key' | 'headers'>;

export interface RawRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string | undefined;
}

/** A pool of keep-alive sockets to the API server, with the kubeconfig's credentials. */
export class Connection {
  readonly server: URL;
  /** The namespace of the kubeconfig's context. */
  readonly namespace: string;
  /** The kubeconfig's name for the cluster. */
  readonly cluster: string;
  readonly #config: KubeConfig;
  #credentials: { options: Promise<https.RequestOptions>; loadedAt: number } | undefined;

  private constructor(config: KubeConfig, server: string) {
    this.#config = config;
    this.server = new URL(server);
    this.cluster = config.getCurrentCluster()?.name ?? this.server.host;
    this.namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? 'default';
  }

  /** Finds the cluster as kubectl does. */
  static async open({ kubeconfig, context }: ConnectionOptions = {}): Promise<Connection> {
    // The package's index would load the generated code of every Kubernetes API, none of which is used.
    const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
    const config = new KubeConfig();
    if (kubeconfig === undefined) config.loadFromDefault();
    else config.loadFromFile(kubeconfig);
    if (context !== undefined) config.setCurrentContext(context);
    const cluster = config.getCurrentCluster();
    // With no kubeconfig at all, the library invents a plain-HTTP cluster that it then refuses to dial.
    if (!cluster || (cluster.server.startsWith('http:') && !cluster.skipTLSVerify)) {
      const what = context === undefined ? 'no cluster is configured' : `context "${context}" names no cluster`;
      throw new Error(`${what}; set KUBECONFIG, or start one with "billet dev"`);
    }
    return new Connection(config, cluster.server);
  }

  /** Starts a request. Destroying the result cancels it. */
  async send({ method, path, headers, body }: RawRequest): Promise<http.ClientRequest> {
    const options = await this.#options();
    const transport = this.server.protocol === 'http:' ? http : https;
    const request = transport.request(this.server, {
      agent: options.agent,
      auth: options.auth,
      method,
      path: this.server.pathname.replace(/\/$/, '') + path,
      headers: { ...(options.headers as http.OutgoingHttpHeaders), ...headers },
    });
    return request.end(body);
  }

  /** What the kubeconfig's user shows the API server, for a server that knows people as the cluster does. */
  async userCredentials(): Promise<UserCredentials> {
    const { cert, key, headers } = await this.#options();
    return { cert, key, headers };
  }

  forgetCredentials(): void {
    this.#credentials = undefined;
  }

  #options(): Promise<https.RequestOptions> {
    if (!this.#credentials || performance.now() - this.#credentials.loadedAt > CREDENTIALS_MAX_AGE_MS) {
      this.#credentials = { options: this.#loadOptions(), loadedAt: performance.now() };
    }
    return this.#credentials.options;
  }

  async #loadOptions(): Promise<https.RequestOptions> {
    const options: https.RequestOptions = { timeout: IDLE_SOCKET_MS };
    try {
      // The library would hand back its first agent, with the certificates of that time.
      (this.#config['agentCache'] as Map<string, unknown>).clear();
      await this.#config.applyToHTTPSOptions(options);
      // Otherwise the certificates are parsed again for each socket, and joined into the pool's key for each request.
      const { agent } = options;
      if (agent instanceof https.Agent) {
        const secureContext = createSecureContext(agent.options);
        Object.assign(agent.options, { secureContext, ca: undefined, cert: undefined, key: undefined });
      }
    } catch (error) {
      this.forgetCredentials();
      throw error;
    }
    // The library's agent carries the TLS and proxy settings, but would shake hands for every request.
    Object.assign(options.agent as http.Agent, { keepAlive: true });
    return options;
  }
}
