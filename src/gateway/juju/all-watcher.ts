import { Backlog } from '../../model/backlog.js';
import { type Delta, entityKey, type ModelView } from '../../model/view.js';
import { oncePerDelta } from '../feeds.js';
import { jujuEntity } from './deltas.js';
import { RpcError } from './rpc.js';

interface Encoded {
  id: string;
  /** JSON, less its opening brace. */
  fields: string;
}

const encode = oncePerDelta((delta): Encoded | undefined => {
  const entity = jujuEntity(delta);
  return entity && { id: entity.id, fields: JSON.stringify(entity.fields).slice(1) };
});

/**
 * One client's place in a model's deltas. A client that falls behind is not cut off, as an HTTP one is: Juju's clients
 * keep their old state when they start again, and would never hear of what was removed meanwhile.
 */
export class AllWatcher {
  readonly #backlog: Backlog;
  readonly #told = new Map<string, Encoded>();
  #isFirst = true;
  #isStopped = false;
  #wake: (() => void) | undefined;

  constructor(
    view: ModelView,
    private readonly modelUuid: string,
  ) {
    this.#backlog = new Backlog(view);
  }

  add(deltas: Delta[]): void {
    this.#backlog.add(deltas);
    this.#wake?.();
  }

  /** The JSON of the next batch. The first is the whole snapshot, and comes at once even if it is empty. */
  async next(): Promise<string> {
    if (this.#wake) throw new RpcError('this watcher already has a call to Next waiting', 'bad request');
    while (!this.#isStopped) {
      const deltas = this.#backlog.take().flatMap((delta) => this.#translate(delta));
      if (deltas.length > 0 || this.#isFirst) {
        this.#isFirst = false;
        return `{"deltas":[${deltas.join(',')}]}`;
      }
      await new Promise<void>((resolve) => (this.#wake = resolve));
      this.#wake = undefined;
    }
    // Clients match this text.
    throw new RpcError('watcher was stopped', 'stopped');
  }

  stop(): void {
    this.#isStopped = true;
    this.#wake?.();
  }

  /** A change that Juju's spelling does not show is left out, and a machine whose id changed is another machine. */
  #translate(delta: Delta): string[] {
    const key = entityKey(delta);
    const [before, after] = [this.#told.get(key), delta.type === 'change' ? encode(delta) : undefined];
    const wire = (type: Delta['type'], { fields }: Encoded): string =>
      `["${delta.kind}","${type}",{"model-uuid":${JSON.stringify(this.modelUuid)},${fields}]`;
    if (after) this.#told.set(key, after);
    else this.#told.delete(key);
    return [
      ...(before && before.id !== after?.id ? [wire('remove', before)] : []),
      ...(after && after.fields !== before?.fields ? [wire('change', after)] : []),
    ];
  }
}
