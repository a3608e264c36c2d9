import type * as z from 'zod';
import { FINALIZER, labels } from '../../api/names.js';
import { decodeRecord, encodeRecord, RECORD_TYPE, requireRecord } from '../../api/record.js';
import type { Index } from '../../kube/cache.js';
import type { Client } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { isDeleting, keyOf, type KubeObject, type Secret, secretKind, splitKey } from '../../kube/objects.js';
import { sameJson, type Store, UNTRACKED } from '../../kube/store.js';
import { WRITES_IN_FLIGHT } from '../../kube/write-lanes.js';
import { Turns } from '../../platform/turns.js';

/**
 * How a record stands to the object of its name.
 * - `restored`: the object has a new UID.
 * - `orphaned`: the object is missing, and nobody is known to have deleted it. Nothing is done about that.
 * - `condemned`: the object was deleted before its teardown, which goes on without it.
 * - `unusable`: it is a copy from another namespace, or cannot be read. It touches no instance.
 */
export type Standing = 'none' | 'owned' | 'restored' | 'orphaned' | 'condemned' | 'unusable';

interface Content<R> {
  ownerKey: string;
  record?: R;
  isCopy?: boolean;
}

/** What must outlive `kubectl replace` and a restore, in one Secret for each owner. Keys are those of the owners. */
export class Records<R extends { namespace: string; ownerUid?: string }> {
  readonly #prefix: string;
  readonly #byOwner: Index<Secret>;
  readonly #contents = new WeakMap<Secret, Content<R>>();
  readonly #perRecord = new Turns();
  /** A change is worked out only when it can be sent, so it sees a deletion that came while it waited. */
  readonly #perModel = new Turns(() => WRITES_IN_FLIGHT);

  constructor(
    private readonly client: Client,
    private readonly secrets: Store<Secret>,
    private readonly kind: 'machine' | 'application' | 'unit' | 'relation' | 'task' | 'model',
    private readonly schema: z.ZodType<R>,
  ) {
    this.#prefix = `billet-${kind}-`;
    this.#byOwner = secrets.index((secret) => this.ownerKey(secret));
  }

  secret(key: string): Secret | undefined {
    return this.#byOwner.one(key);
  }

  /** The record, unless it is unusable. */
  get(key: string): R | undefined {
    return this.read(this.secret(key));
  }

  read(secret: Secret | undefined): R | undefined {
    return secret && this.#contentOf(secret)?.record;
  }

  /** The key of the owner, if `secret` is a record of this kind. */
  ownerKey(secret: Secret): string | undefined {
    return this.#contentOf(secret)?.ownerKey;
  }

  standing(key: string, owner: KubeObject | undefined): Standing {
    const secret = this.secret(key);
    const record = this.read(secret);
    if (!record) return secret ? 'unusable' : 'none';
    if (owner && owner.metadata.uid === record.ownerUid) return 'owned';
    return isDeleting(secret) ? 'condemned' : owner ? 'restored' : 'orphaned';
  }

  /** Unusable, and no copy: it is damaged, or a later billet wrote it. */
  isUnreadable(key: string): boolean {
    const secret = this.secret(key);
    return secret !== undefined && !this.read(secret) && !this.#contentOf(secret)?.isCopy;
  }

  /** How many of a model's records are being written, or wait to be. */
  writesIn(namespace: string): number {
    return this.#perModel.countFor(namespace);
  }

  /** Stores what `change` makes of the latest record, if that is anything new. Changes to one record take turns. */
  update(key: string, change: (record: R) => R | undefined): Promise<void> {
    return this.write(key, (record) => record && change(record));
  }

  /** As `update`, but it also makes a record that is missing, and replaces one that is unusable. */
  write(key: string, change: (record: R | undefined) => R | undefined): Promise<void> {
    return this.#inTurn(key, async (secret) => {
      const before = this.read(secret);
      const after = change(before);
      if (!after || sameJson(before, after)) return;
      const data = encodeRecord(after);
      await (secret ? this.secrets.patch(secret, { metadata: UNTRACKED, data }) : this.#create(key, data));
    });
  }

  /** Puts back a finalizer that something took away. */
  hold(key: string): Promise<void> {
    if (this.secret(key)?.metadata.finalizers.includes(FINALIZER)) return Promise.resolve();
    return this.#inTurn(key, async (secret) => void (secret && (await this.secrets.hold(secret, FINALIZER))));
  }

  /** Marks the record for deletion. That outlives a crash, and stands for the order to tear down what it owns. */
  condemn(key: string): Promise<void> {
    return this.#inTurn(key, async (secret) => void (secret && (await this.secrets.delete(secret))));
  }

  /** Removes the record, unless it turns out to be still `needed` once earlier changes have been stored. */
  remove(key: string, needed: (record: R) => boolean = () => false): Promise<void> {
    return this.#inTurn(key, async (secret) => {
      const record = this.read(secret);
      if (!secret || (record && needed(record))) return;
      const held = await this.secrets.delete(secret);
      if (held) await this.secrets.release(held, FINALIZER);
    });
  }

  #inTurn(key: string, work: (secret: Secret | undefined) => Promise<void>): Promise<void> {
    return this.#perRecord.take(key, () => this.#perModel.take(splitKey(key).namespace, () => work(this.secret(key))));
  }

  async #create(key: string, data: Record<string, string>): Promise<void> {
    const address = this.#address(key);
    // Teardown never reads the model's record, so that one need not outlast its namespace's sweep.
    const finalizers = this.kind === 'model' ? [] : [FINALIZER];
    const metadata = { ...address, labels: { [labels.record]: this.kind }, finalizers };
    try {
      await this.secrets.create({ metadata, type: RECORD_TYPE, data });
    } catch (error) {
      if (hasCode(error, 409)) requireRecord(await this.client.get(secretKind, address));
      throw error;
    }
  }

  #contentOf(secret: Secret): Content<R> | undefined {
    const { namespace, name } = secret.metadata;
    let content = this.#contents.get(secret);
    if (content || !name.startsWith(this.#prefix)) return content;
    content = { ownerKey: keyOf({ namespace, name: name.slice(this.#prefix.length) }), ...this.#parse(secret) };
    this.#contents.set(secret, content);
    return content;
  }

  #parse(secret: Secret): Omit<Content<R>, 'ownerKey'> {
    try {
      const record = decodeRecord(secret, this.schema);
      return record.namespace === secret.metadata.namespace ? { record } : { isCopy: true };
    } catch {
      return {};
    }
  }

  #address(key: string): { namespace: string; name: string } {
    const { namespace, name } = splitKey(key);
    return { namespace, name: this.#prefix + name };
  }
}
