import { ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';

/**
 * Call this before reading the operator's own identity. `endpoints` are the Cloud's settings that say where requests
 * go, by field name: whoever runs such an endpoint could replay the token or the signature.
 */
export function requireAmbientIdentity(
  { owner, mayUseAmbientIdentity }: Pick<ProviderContext<unknown>, 'owner' | 'mayUseAmbientIdentity'>,
  endpoints: Record<string, string | undefined>,
): void {
  if (!mayUseAmbientIdentity) {
    const why = `the operator's own identity is not allowed in the namespace "${owner.namespace}"`;
    throw new ProviderError('auth', `the Cloud needs a credentialsRef: ${why} (--ambient-identity-namespaces)`);
  }
  const chosen = Object.keys(endpoints).find((field) => endpoints[field] !== undefined);
  if (chosen !== undefined) {
    const why = `the operator's own identity is never sent to an endpoint that a Cloud chose`;
    throw new ProviderError('auth', `the Cloud needs a credentialsRef, as it sets "${chosen}": ${why}`);
  }
}
