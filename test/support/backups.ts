import { ignoring } from '../../src/kube/errors.js';
import type { Model } from './model.js';

/** The model's objects as a backup tool keeps them: no UIDs and no status. */
export async function backUp(model: Model, kinds = 'secret,billet', namespace = model.namespace) {
  const { items } = JSON.parse((await model.kubectl(['get', kinds, '-o', 'json'])).stdout);
  return items.map(
    ({ metadata: { name, labels, annotations, finalizers }, ...object }: { metadata: Record<string, unknown> }) => ({
      ...object,
      status: undefined,
      metadata: { name, namespace, labels, annotations, finalizers },
    }),
  );
}

/** As if the cluster had been lost: no operator sees it. */
export async function erase(model: Model, objects: { kind: string; metadata: { name: string } }[]) {
  for (const { kind, metadata } of objects) {
    await model.patch(kind, metadata.name, { metadata: { finalizers: null } });
    await model.delete(kind, metadata.name).catch(ignoring(404));
  }
}
