import { FINALIZER } from '../../api/names.js';
import type { Client } from '../../kube/client.js';
import { ignoring, messageOf } from '../../kube/errors.js';
import { type Secret, secretKind, splitKey } from '../../kube/objects.js';
import { Store } from '../../kube/store.js';

/** `secret` is missing if there is none of that name, or if reading it failed with `error`. */
export interface CredentialsView {
  secret?: Secret | undefined;
  error?: string | undefined;
}

interface Watch {
  clouds: Set<string>;
  abort: AbortController;
  listed: boolean;
  error?: string;
}

/** The Secrets that Clouds name, each on a watch of its own, so that the operator caches nobody else's. */
export class Credentials {
  readonly #store: Store<Secret>;
  readonly #watches = new Map<string, Watch>();
  readonly #secretOfCloud = new Map<string, string>();

  constructor(
    private readonly client: Client,
    private readonly stop: AbortSignal,
    private readonly onChange: (cloudKey: string) => void,
  ) {
    this.#store = new Store(client, secretKind);
    this.#store.onChange(({ object: { metadata } }) => this.#notify(`${metadata.namespace}/${metadata.name}`));
    stop.addEventListener('abort', () => this.#watches.forEach(({ abort }) => abort.abort()));
  }

  /** The key of the Secret that a Cloud last used. */
  usedBy(cloudKey: string): string | undefined {
    return this.#secretOfCloud.get(cloudKey);
  }

  /** Notes which Secret a Cloud uses, if any, and gives what is known of it: nothing until it has been read. */
  use(cloudKey: string, secretKey: string | undefined): CredentialsView | undefined {
    if (this.usedBy(cloudKey) !== secretKey) this.#leave(cloudKey);
    if (secretKey === undefined || this.stop.aborted) return undefined;
    const watch = this.#watches.get(secretKey) ?? this.#watch(secretKey);
    watch.clouds.add(cloudKey);
    this.#secretOfCloud.set(cloudKey, secretKey);
    if (watch.listed) return { secret: this.#store.get(secretKey) };
    return watch.error === undefined ? undefined : { error: watch.error };
  }

  /** Puts billet's finalizer on a Secret, or takes it off, as `shouldHold` says. */
  async settle(secretKey: string, shouldHold: (secret: Secret) => boolean): Promise<void> {
    const secret = this.#watches.get(secretKey)?.listed
      ? this.#store.get(secretKey)
      : await this.client.get(secretKind, splitKey(secretKey)).catch(ignoring(404));
    if (secret)
      await (shouldHold(secret) ? this.#store.hold(secret, FINALIZER) : this.#store.release(secret, FINALIZER));
  }

  #watch(secretKey: string): Watch {
    const watch: Watch = { clouds: new Set(), abort: new AbortController(), listed: false };
    this.#watches.set(secretKey, watch);
    const update = (change: Partial<Watch>): void => {
      Object.assign(watch, change);
      this.#notify(secretKey);
    };
    void this.#store
      .follow(splitKey(secretKey), watch.abort.signal, (error) => watch.listed || update({ error: messageOf(error) }))
      .then(() => update({ listed: true }));
    return watch;
  }

  #leave(cloudKey: string): void {
    const secretKey = this.usedBy(cloudKey) ?? '';
    const watch = this.#watches.get(secretKey);
    this.#secretOfCloud.delete(cloudKey);
    if (watch?.clouds.delete(cloudKey) && watch.clouds.size === 0) {
      this.#watches.delete(secretKey);
      watch.abort.abort();
    }
  }

  #notify(secretKey: string): void {
    for (const cloudKey of [...(this.#watches.get(secretKey)?.clouds ?? [])]) this.onChange(cloudKey);
  }
}
