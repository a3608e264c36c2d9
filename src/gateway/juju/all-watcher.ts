import { Backlog } from '../../model/backlog.js';
import { type Delta, entityKey, type ModelView } from '../../model/view.js';
import { oncePerDelta } from '../feeds.js';
import { jujuEntities } from './deltas.js';
import { RpcError } from './rpc.js';

interface Encoded {
  kind: string;
  id: string;
  /** JSON, less its opening brace. */
  fields: string;
}

const encode = oncePerDelta((delta): Encoded[] =>
  jujuEntities(delta).map((entity) => ({ ...entity, fields: JSON.stringify(entity.fields).slice(1) })),
);

/**
 * One client's place in a model's deltas. A client that falls behind is not cut off, as an HTTP one is: Juju's clients
 * keep their old state when they start again, and would never hear of what was removed meanwhile.
 */
export class AllWatcher {
  readonly #backlog: Backlog;
  readonly #told = new Map<string, Encoded[]>();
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
    const [before, after] = [this.#told.get(key) ?? [], delta.type === 'change' ? encode(delta) : []];
    const wire = (type: Delta['type'], { kind, fields }: Encoded): string =>
      `["${kind}","${type}",{"model-uuid":${JSON.stringify(this.modelUuid)},${fields}]`;
    if (after.length > 0) this.#told.set(key, after);
    else this.#told.delete(key);
    const gone = before.filter(({ kind, id }) => !after.some((each) => each.kind === kind && each.id === id));
    const changed = after.filter(({ fields }) => !before.some((each) => each.fields === fields));
    return [...gone.reverse().map((each) => wire('remove', each)), ...changed.map((each) => wire('change', each))];
  }
}
