import pMap from 'p-map';
import type { Client } from '../kube/client.js';
import { hasCode, ignoring, messageOf } from '../kube/errors.js';
import { type KubeObject, namespaceKind } from '../kube/objects.js';
import { ENTITY_KINDS, type EntityKind } from '../model/entities.js';
import { sourceKinds } from '../model/entity-kinds.js';
import { type Delta, ModelView } from '../model/view.js';

/** Each takes a connection, and a handshake costs more than a short list. The long ones go first. */
const LISTS_AT_ONCE = 3;
const LONGEST_FIRST: EntityKind[] = [...new Set<EntityKind>(['unit', 'machine', 'application', ...ENTITY_KINDS])];

/** The model as it is now. */
export async function readSnapshot(client: Client, namespace: string): Promise<Delta[]> {
  const view = new ModelView();
  const read = async <Kind extends EntityKind>(kind: Kind): Promise<void> => {
    for await (const { items } of client.pages(sourceKinds[kind], { namespace })) {
      for (const after of items) view.apply(kind, { after });
    }
  };
  const steps = [...LONGEST_FIRST.map((kind) => () => read(kind)), () => requireModel(client, namespace)];
  await pMap(steps, (step): Promise<unknown> => step(), { concurrency: LISTS_AT_ONCE }).catch((error: unknown) => {
    throw withNextStep(error);
  });
  return view.snapshot();
}

/** A list in a namespace that does not exist succeeds, so a mistyped name would read as an empty model. */
export async function requireModel(client: Client, name: string): Promise<KubeObject | undefined> {
  try {
    return await client.get(namespaceKind, { name }).catch(ignoring(403));
  } catch (cause) {
    if (!hasCode(cause, 404)) throw cause;
    throw new Error(`model "${name}" not found; see kubectl get namespaces`, { cause });
  }
}

/** For an error from listing or watching one of billet's kinds. */
export function withNextStep(cause: unknown): unknown {
  if (hasCode(cause, 404)) return new Error("this cluster lacks billet's CRDs; apply those in crds/", { cause });
  if (hasCode(cause, 401)) return new Error('the API server refused your credentials; check the kubeconfig', { cause });
  if (!hasCode(cause, 403)) return cause;
  return new Error(`${messageOf(cause)}; ask for list and watch on billet.dev resources there`, { cause });
}
