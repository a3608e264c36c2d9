import { FINALIZER } from '../api/names.js';
import type { Client } from '../kube/client.js';
import { ignoring, messageOf } from '../kube/errors.js';
import { keyOf, type Secret, secretKind, secretText, splitKey } from '../kube/objects.js';
import { Store } from '../kube/store.js';

/** `secret` is missing if there is none of that name, or if reading it failed with `error`. */
export interface SecretView {
  secret?: Secret | undefined;
  error?: string | undefined;
}

interface Watch {
  users: Set<string>;
  abort: AbortController;
  loaded: Promise<void>;
  listed: boolean;
  error?: string;
}

/** The Secrets that objects name, each on a watch of its own, so that the operator caches nobody else's. */
export class SecretWatches {
  readonly #store: Store<Secret>;
  readonly #watches = new Map<string, Watch>();
  readonly #usedBy = new Map<string, string[]>();

  constructor(
    private readonly client: Client,
    private readonly stop: AbortSignal,
    private readonly onChange: (user: string) => void,
  ) {
    this.#store = new Store(client, secretKind);
    this.#store.onChange(({ object }) => this.#notify(keyOf(object.metadata)));
    stop.addEventListener('abort', () => this.#watches.forEach(({ abort }) => abort.abort()));
  }

  /** The keys of the Secrets that an object last used. */
  usedBy(user: string): string[] {
    return this.#usedBy.get(user) ?? [];
  }

  /** Notes which Secrets an object uses, and gives what is known of each: nothing until it has been read. */
  useAll(user: string, secretKeys: string[]): (SecretView | undefined)[] {
    for (const key of this.usedBy(user)) if (!secretKeys.includes(key)) this.#leave(user, key);
    if (secretKeys.length > 0) this.#usedBy.set(user, secretKeys);
    else this.#usedBy.delete(user);
    return secretKeys.map((key) => {
      if (this.stop.aborted) return undefined;
      const watch = this.#watches.get(key) ?? this.#watch(key);
      watch.users.add(user);
      if (watch.listed) return { secret: this.#store.get(key) };
      return watch.error === undefined ? undefined : { error: watch.error };
    });
  }

  use(user: string, secretKey: string | undefined): SecretView | undefined {
    return this.useAll(user, secretKey === undefined ? [] : [secretKey])[0];
  }

  async loaded(user: string): Promise<void> {
    for (const key of this.usedBy(user)) await this.#watches.get(key)?.loaded;
  }

  /** Puts billet's finalizer on a Secret, or takes it off, as `shouldHold` says. */
  async settle(secretKey: string, shouldHold: (secret: Secret) => boolean): Promise<void> {
    const secret = this.#watches.get(secretKey)?.listed
      ? this.#store.get(secretKey)
      : await this.client.get(secretKind, splitKey(secretKey)).catch(ignoring(404));
    if (!secret) return;
    await (shouldHold(secret) ? this.#store.hold(secret, FINALIZER) : this.#store.release(secret, FINALIZER));
  }

  /** Stores `entries` in a Secret, unless it has one of them by now, and gives its content. */
  async add(secret: Secret, entries: Record<string, string>): Promise<Record<string, string>> {
    const latest = await this.client.get(secretKind, secret.metadata);
    if (Object.keys(entries).some((name) => name in secretText(latest))) return secretText(latest);
    const written = await this.#store.patch(latest, { stringData: entries }).catch(ignoring(409));
    return written ? secretText(written) : this.add(secret, entries);
  }

  #watch(secretKey: string): Watch {
    const abort = new AbortController();
    const update = (change: Partial<Watch>): void => {
      Object.assign(watch, change);
      this.#notify(secretKey);
    };
    const loaded = this.#store
      .follow(splitKey(secretKey), abort.signal, (error) => watch.listed || update({ error: messageOf(error) }))
      .then(() => update({ listed: true }));
    const watch: Watch = { users: new Set(), abort, loaded, listed: false };
    this.#watches.set(secretKey, watch);
    return watch;
  }

  #leave(user: string, secretKey: string): void {
    const watch = this.#watches.get(secretKey);
    if (!watch?.users.delete(user) || watch.users.size > 0) return;
    this.#watches.delete(secretKey);
    watch.abort.abort();
  }

  #notify(secretKey: string): void {
    for (const user of [...(this.#watches.get(secretKey)?.users ?? [])]) this.onChange(user);
  }
}
