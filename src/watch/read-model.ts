import type { Client } from '../kube/client.js';
import { hasCode, ignoring, messageOf } from '../kube/errors.js';
import { namespaceKind } from '../kube/objects.js';
import { ENTITY_KINDS, type EntityKind } from '../model/entities.js';
import { sourceKinds } from '../model/entity-kinds.js';
import { type Delta, ModelView } from '../model/view.js';

/** The model as it is now. */
export async function readSnapshot(client: Client, namespace: string): Promise<Delta[]> {
  const view = new ModelView();
  const read = async <Kind extends EntityKind>(kind: Kind): Promise<void> => {
    for await (const { items } of client.pages(sourceKinds[kind], { namespace })) {
      for (const after of items) view.apply(kind, { after });
    }
  };
  await Promise.all([requireModel(client, namespace), ...ENTITY_KINDS.map(read)]).catch((error: unknown) => {
    throw withNextStep(error);
  });
  return view.snapshot();
}

/** A list in a namespace that does not exist succeeds, so a mistyped name would read as an empty model. */
export async function requireModel(client: Client, name: string): Promise<void> {
  try {
    await client.get(namespaceKind, { name }).catch(ignoring(403));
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
