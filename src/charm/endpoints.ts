import { CharmError } from './error.js';
import { type Endpoint, JUJU_INFO, type Metadata } from './metadata.js';

export interface Side {
  application: string;
  metadata: Metadata;
  /** If absent, it is inferred. */
  endpoint?: string | undefined;
}

export interface MatchedEnd {
  application: string;
  subordinate: boolean;
  endpoint: Endpoint;
}

export interface Match {
  provider: MatchedEnd;
  requirer: MatchedEnd;
  scope: Endpoint['scope'];
}

/** The one way in which two applications can be related. A match of declared endpoints beats one with `juju-info`. */
export function matchEndpoints(first: Side, second: Side): Match {
  const all = endsOf(first).flatMap((one) =>
    endsOf(second).flatMap((other): Match[] => {
      const [provider, requirer] = one.endpoint.role === 'provider' ? [one, other] : [other, one];
      const fits = provider.endpoint.role === 'provider' && requirer.endpoint.role === 'requirer';
      if (!fits || provider.endpoint.interface !== requirer.endpoint.interface) return [];
      const scope = [one, other].some(({ endpoint }) => endpoint.scope === 'container') ? 'container' : 'global';
      return scope === 'container' && !one.subordinate && !other.subordinate ? [] : [{ provider, requirer, scope }];
    }),
  );
  const declared = all.filter(({ provider }) => provider.endpoint !== JUJU_INFO);
  const [match, ...others] = declared.length > 0 ? declared : all;
  if (!match) {
    const [one, other] = [first, second].map(({ application, endpoint }) =>
      [application, endpoint ?? []].flat().join(':'),
    );
    throw new CharmError(
      `no relations found: neither of ${one} and ${other} provides an interface that the other requires`,
    );
  }
  if (others.length === 0) return match;
  const pairs = [match, ...others].map(({ provider, requirer }) => `"${nameOf(provider)} ${nameOf(requirer)}"`);
  throw new CharmError(`ambiguous relation: name the endpoints, as one of ${pairs.slice(0, 10).join(', ')}`);
}

/** Why a charm cannot take over one end of a relation that has formed, if so. */
export function misfitOf(
  { endpoints }: Metadata,
  { endpoint: name, role }: { endpoint: string; role: Endpoint['role'] },
  relation: { interface?: string | undefined; scope?: Endpoint['scope'] | undefined },
): string | undefined {
  const fits = (endpoint: Endpoint): boolean =>
    endpoint.name === name &&
    endpoint.role === role &&
    endpoint.interface === relation.interface &&
    (endpoint.scope === 'global' || relation.scope === 'container');
  if (endpoints.some(fits) || fits(JUJU_INFO)) return undefined;
  return `needs the endpoint "${name}" (${role} of ${relation.interface}, scope ${relation.scope}), which the new charm lacks`;
}

function endsOf({ application, metadata, endpoint: wanted }: Side): MatchedEnd[] {
  const endpoints = [...metadata.endpoints, JUJU_INFO].filter(({ name }) => (wanted ?? name) === name);
  if (endpoints.length === 0) {
    const names = metadata.endpoints.map(({ name }) => name).join(', ') || 'none';
    throw new CharmError(`${application} has no endpoint "${wanted}"; its charm declares ${names}`);
  }
  return endpoints.map((endpoint) => ({ application, subordinate: metadata.subordinate, endpoint }));
}

function nameOf({ application, endpoint }: MatchedEnd): string {
  return `${application}:${endpoint.name}`;
}
