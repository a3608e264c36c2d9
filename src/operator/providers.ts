import { guardedDispatcher, parseNetworks, resolveGuarded } from '../artifacts/network-guard.js';
import type { ProviderFactory } from '../providers/factory.js';
import type { LocalHost } from '../providers/local/host.js';
import { localProvider } from '../providers/local/provider.js';
import type { MemoryCloud } from '../providers/memory/cloud.js';
import { memoryProvider } from '../providers/memory/provider.js';
import type { Dialer } from '../providers/shared/http.js';

export interface Backends {
  local?: LocalHost | undefined;
  /** Stands in for `local`. */
  memory?: MemoryCloud | undefined;
  /** CIDRs that a Cloud's endpoints may be in, beside public addresses. */
  allowNetworks: string[];
  /** The namespaces whose Clouds may use the operator's own cloud identity. */
  ambientIdentityNamespaces?: string[] | undefined;
}

export function guardedDialer(allowNetworks: string[]): Dialer {
  const allowed = parseNetworks(allowNetworks);
  return { resolve: (host) => resolveGuarded(allowed, host), dispatcher: (tls) => guardedDispatcher(allowed, tls) };
}

/** A remote cloud's code is loaded only when a Cloud needs it. */
export function providerFactory({
  local,
  memory,
  allowNetworks,
  ambientIdentityNamespaces = [],
}: Backends): ProviderFactory {
  const dialer = guardedDialer(allowNetworks);
  return ({ owner, installation, spec, credentials, addCredentials }) => {
    const mayUseAmbientIdentity = ambientIdentityNamespaces.includes(owner.namespace);
    const context = { owner, installation, credentials, addCredentials, dialer, mayUseAmbientIdentity };
    const { ssh, maas, lxd, aws, azure, openstack } = spec;
    if (ssh) return import('../providers/ssh/provider.js').then((m) => m.sshProvider({ ...context, settings: ssh }));
    if (maas)
      return import('../providers/maas/provider.js').then((m) => m.maasProvider({ ...context, settings: maas }));
    if (lxd) return import('../providers/lxd/remote.js').then((m) => m.lxdProvider({ ...context, settings: lxd }));
    if (aws) return import('../providers/aws/provider.js').then((m) => m.awsProvider({ ...context, settings: aws }));
    if (azure)
      return import('../providers/azure/provider.js').then((m) => m.azureProvider({ ...context, settings: azure }));
    if (openstack)
      return import('../providers/openstack/provider.js').then((m) =>
        m.openstackProvider({ ...context, settings: openstack }),
      );
    if (!spec.local) return { reason: 'Unsupported', message: 'the Cloud names no provider that this operator knows' };
    if (memory) return memoryProvider(memory, owner, credentials);
    if (local) return localProvider(local, owner, spec.local);
    return {
      reason: 'LocalDisabled',
      message: 'this operator runs no local instances: it was started without --local-dir',
    };
  };
}
