import { matchEndpoints } from '../endpoints.js';
import { CharmError } from '../error.js';
import { JUJU_INFO, type Metadata } from '../metadata.js';

export interface End {
  application: string;
  endpoint?: string | undefined;
}

/** Checks a bundle's relations. Those with an offer from another model are left out, and noted. */
export function readRelations(
  pairs: string[][],
  names: { applications: string[]; offers: string[] },
  note: (text: string) => void,
): End[][] {
  const seen = new Set<string>();
  return pairs.flatMap((pair) => {
    const title = `the relation [${pair.join(', ')}]`;
    const ends = pair.map((text) => parseEnd(title, text));
    const missing = ends.filter(({ application }) => !names.applications.includes(application));
    const unknown = missing.find(({ application }) => !names.offers.includes(application));
    if (unknown) throw new CharmError(`${title} names ${unknown.application}, which is no application of the bundle`);
    if (ends[0]?.application === ends[1]?.application)
      throw new CharmError(`${title} relates an application to itself; peer relations form by themselves`);
    const key = pair.toSorted().join(' ');
    if (seen.has(key)) throw new CharmError(`${title} is given twice; keep one`);
    seen.add(key);
    if (missing.length === 0) return [ends];
    note(`${title} is not carried over: billet has no relations between models`);
    return [];
  });
}

/** Checks relations against the charms that are known, and keeps one spelling of each. */
export function distinctRelations(relations: End[][], charms: Map<string, Metadata | undefined>): End[][] {
  const resolved = relations.map((given) => ({ given, ends: resolve(given, charms) }));
  const keyOf = (ends: End[]): string => ends.map(spellEnd).sort().join(' ');
  // Inference succeeds only where one pair of declared endpoints fits, so a vaguer spelling can mean no other pair.
  const implied = new Set(
    resolved.flatMap(({ ends: [one, other] }) => {
      if (!one?.endpoint || !other?.endpoint || [one.endpoint, other.endpoint].includes(JUJU_INFO.name)) return [];
      const [first, second] = [{ application: one.application }, { application: other.application }];
      return [keyOf([one, second]), keyOf([first, other]), keyOf([first, second])];
    }),
  );
  return resolved.flatMap(({ given, ends }) => {
    if (implied.has(keyOf(ends))) return [];
    implied.add(keyOf(ends));
    return [given];
  });
}

export function spellEnd({ application, endpoint }: End): string {
  return endpoint === undefined ? application : `${application}:${endpoint}`;
}

/** The ends with their endpoints, if both charms are known. */
function resolve(ends: End[], charms: Map<string, Metadata | undefined>): End[] {
  const title = `the relation [${ends.map(spellEnd).join(', ')}]`;
  const [first, second] = ends.flatMap((end) => {
    const metadata = charms.get(end.application);
    return metadata ? [{ ...end, metadata }] : [];
  });
  if (!first || !second) {
    if (first?.endpoint && ![...first.metadata.endpoints, JUJU_INFO].some(({ name }) => name === first.endpoint))
      throw new CharmError(`${title}: ${first.application} has no endpoint "${first.endpoint}"`);
    return ends;
  }
  try {
    const { provider, requirer } = matchEndpoints(first, second);
    return [provider, requirer].map(({ application, endpoint }) => ({ application, endpoint: endpoint.name }));
  } catch (cause) {
    throw new CharmError(`${title}: ${(cause as Error).message}`, { cause });
  }
}

function parseEnd(title: string, text: string): End {
  const [, application, endpoint] = /^([^:\s]+)(?::([^:\s]{1,255}))?$/.exec(text) ?? [];
  if (application === undefined)
    throw new CharmError(`${title}: write "${text}" as application or application:endpoint`);
  return endpoint === undefined ? { application } : { application, endpoint };
}
