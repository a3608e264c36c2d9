import { CharmError } from '../error.js';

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

function parseEnd(title: string, text: string): End {
  const [, application, endpoint] = /^([^:\s]+)(?::([^:\s]{1,255}))?$/.exec(text) ?? [];
  if (application === undefined)
    throw new CharmError(`${title}: write "${text}" as application or application:endpoint`);
  return endpoint === undefined ? { application } : { application, endpoint };
}
