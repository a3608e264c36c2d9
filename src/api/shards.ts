import { createHash } from 'node:crypto';

/**
 * The ConfigMap that says which operator holds which namespace; each is known by its system namespace. Every cluster
 * has `kube-public`, and no model's writers can edit it, as they might their own Namespace.
 */
export const CLAIMS = { namespace: 'kube-public', name: 'billet-shards' };
/** The claim of an operator that has no selector. */
export const CLAIM_TO_ALL = 'all';
export const CLAIM_PREFIX = 'model.';

/** Stands for a model in what any user may read, so that it is no list of models. */
export function hashOfModel(namespace: string): string {
  return createHash('sha256').update(namespace).digest('hex').slice(0, 20);
}

export function claimKey(namespace: string): string {
  return CLAIM_PREFIX + hashOfModel(namespace);
}

export function holderOf(claims: Record<string, string> | undefined, namespace: string): string | undefined {
  return claims?.[claimKey(namespace)] ?? claims?.[CLAIM_TO_ALL];
}
