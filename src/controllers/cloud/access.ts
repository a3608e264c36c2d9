import { type Cloud, type CloudSpec, providerOf } from '../../api/cloud.js';
import { FINALIZER } from '../../api/names.js';
import type { Clock } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { keyOf, type Secret, secretText, splitKey } from '../../kube/objects.js';
import type { Links } from '../../links/links.js';
import { ProviderError } from '../../providers/error.js';
import type { ProviderFactory } from '../../providers/factory.js';
import { HostAccess } from '../container/access.js';
import { hostKeyOf } from '../container/host.js';
import { fingerprint } from '../fingerprint.js';
import type { Metrics } from '../metrics.js';
import { traceCall } from '../reconcile-log.js';
import { type Resources, sibling } from '../resources.js';
import { stalled, waiting } from '../verdict.js';
import type { Wake } from '../world.js';
import type { SecretWatches } from '../secret-watches.js';
import { CloudSession } from './session.js';

export interface OpenCloud {
  session: CloudSession;
  spec: CloudSpec;
  /** Changes with the spec and the credentials. */
  fingerprint: string;
  /** Finalizers keep the Cloud and its credentials around for teardown. No instance is made before that. */
  held: boolean;
  problem?: undefined;
}

/** Neither field is set while the credentials are still being read. */
export type Access = OpenCloud | { session?: undefined; problem?: Verdict };

export interface CloudAccessOptions {
  resources: Resources;
  links: Links;
  credentials: SecretWatches;
  providers: ProviderFactory;
  installation: string;
  clock: Clock;
  metrics: Metrics;
  stop: AbortSignal;
  wake: Wake;
}

/** Turns a Cloud and its credentials into a session, or into the reason why there is none. */
export class CloudAccess {
  readonly credentials: SecretWatches;
  readonly #options: CloudAccessOptions;
  readonly #hosts: HostAccess;
  readonly #sessions = new Map<string, { session: CloudSession; fingerprint: string }>();
  readonly #answers = new WeakMap<Cloud, { secret: Secret | undefined; access: Access }>();

  constructor(options: CloudAccessOptions) {
    this.#options = options;
    this.#hosts = new HostAccess(options);
    this.credentials = options.credentials;
  }

  get(key: string): Access {
    const hostKey = hostKeyOf(key);
    if (hostKey !== undefined) return this.#hosts.get(hostKey);
    const cloud = this.#options.resources.clouds.get(key);
    if (!cloud) return { problem: waiting('CloudNotFound', `Cloud "${splitKey(key).name}" not found`) };
    if (!cloud.spec) return { problem: stalled('InvalidSpec', cloud.invalid) };
    const name = cloud.spec.credentialsRef?.name;
    const view = this.secretOf(cloud);
    if (name !== undefined && !view?.secret) {
      const message = view?.error ?? `Secret "${name}" not found`;
      return view ? { problem: waiting('CredentialsNotFound', message) } : {};
    }
    let answer = this.#answers.get(cloud);
    if (!answer || answer.secret !== view?.secret) {
      answer = { secret: view?.secret, access: this.#open(cloud, cloud.spec, view?.secret) };
      this.#answers.set(cloud, answer);
    }
    return answer.access;
  }

  /** What is known of the Secret in its `credentialsRef`. */
  secretOf(cloud: Cloud): ReturnType<SecretWatches['use']> {
    const name = cloud.spec?.credentialsRef?.name;
    return this.credentials.use(keyOf(cloud.metadata), name && sibling(cloud, name));
  }

  /**
   * A session for instances that already exist; nothing while the credentials are being read. If the Cloud or its
   * Secret has been taken away in spite of the finalizers, the last session serves, so that nothing leaks.
   */
  forExisting(key: string): CloudSession | undefined {
    const { session, problem } = this.get(key);
    const usable = session ?? this.#sessions.get(key)?.session;
    if (!usable && problem) throw new ProviderError('unavailable', problem.message);
    return usable;
  }

  forget(key: string): void {
    this.#sessions.delete(key);
    this.#hosts.forget(hostKeyOf(key) ?? '');
    this.credentials.use(key, undefined);
  }

  #open(cloud: Cloud, spec: CloudSpec, secret: Secret | undefined): Access {
    const { providers, installation, clock, metrics, stop, wake } = this.#options;
    const key = keyOf(cloud.metadata);
    const current = fingerprint([spec, secret?.data]);
    let entry = this.#sessions.get(key);
    if (entry?.fingerprint !== current) {
      const credentials = secret ? secretText(secret) : {};
      const owner = { namespace: cloud.metadata.namespace, cloud: cloud.metadata.name };
      const addCredentials = secret && ((added: typeof credentials) => this.credentials.add(secret, added));
      const provider = providers({ owner, installation, spec, credentials, addCredentials });
      if ('reason' in provider) return { problem: stalled(provider.reason, provider.message) };
      const session = new CloudSession({
        provider,
        credentials,
        clock,
        stop,
        onCall(operation, result) {
          const call = { provider: providerOf(spec), operation, result };
          metrics.cloudCalls.inc(call);
          traceCall('cloud call', call);
        },
        onRefused: () => wake('cloud', key),
      });
      this.#sessions.set(key, (entry = { session, fingerprint: current }));
    }
    const held = [cloud, secret ?? cloud].every(({ metadata }) => metadata.finalizers.includes(FINALIZER));
    return { ...entry, spec, held };
  }
}
