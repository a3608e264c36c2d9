import { kinds } from '../../src/api/kinds.js';
import type { Client } from '../../src/kube/client.js';
import { listWatch } from '../../src/kube/list-watch.js';
import type { KubeObject } from '../../src/kube/objects.js';

/* eslint-disable @typescript-eslint/no-explicit-any -- tests reach into whichever kind they asked for */
export type AnyObject = KubeObject & { spec: any; status: any };

export interface Seen {
  kind: string;
  deleted: boolean;
  object: AnyObject;
}

/** Every version of every billet object in a namespace, as a plain Kubernetes watch gives them. */
export class History {
  readonly seen: Seen[] = [];
  readonly #current = new Map<string, Map<string, AnyObject>>(kinds.map(({ kind }) => [kind, new Map()]));

  /** Resolves once it is watching. */
  async follow(client: Client, namespace: string, signal: AbortSignal) {
    const watch = async (kind: (typeof kinds)[number], listed: (value: unknown) => void) => {
      for await (const event of listWatch<any>(client, kind, { namespace }, signal)) {
        if (event.type === 'LISTED') {
          this.#current.get(kind.kind)!.clear();
          for (const object of event.items) this.#note({ kind: kind.kind, deleted: false, object });
          listed(true);
        } else if ('object' in event) {
          this.#note({ kind: kind.kind, deleted: event.type === 'DELETED', object: event.object });
        }
      }
    };
    await Promise.all(kinds.map((kind) => new Promise((listed) => void watch(kind, listed))));
  }

  all(kind: string) {
    return [...this.#current.get(kind)!.values()].sort((a, b) =>
      a.metadata.name.localeCompare(b.metadata.name, 'en', { numeric: true }),
    );
  }

  find(kind: string, name: string) {
    return this.#current.get(kind)!.get(name);
  }

  /** The versions of one object, or of all of a kind, oldest first. */
  versions(kind: string, name?: string) {
    return this.seen.flatMap((each) =>
      each.kind === kind && !each.deleted && (name ?? each.object.metadata.name) === each.object.metadata.name
        ? [each.object]
        : [],
    );
  }

  #note(seen: Seen) {
    this.seen.push(seen);
    const objects = this.#current.get(seen.kind)!;
    if (seen.deleted) objects.delete(seen.object.metadata.name);
    else objects.set(seen.object.metadata.name, seen.object);
  }
}
