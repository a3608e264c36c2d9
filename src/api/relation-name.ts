import { createHash } from 'node:crypto';
import type { RelationSpec } from './relation.js';

/** Can stand in an object's name as it is, and never looks like a separator. */
const PLAIN_ENDPOINT = /^(?=.{1,40}$)[a-z0-9]+(-[a-z0-9]+)*$/;

/**
 * Names the Relation between two ends, such as `postgres--web.db`, whichever is given first. Different ends get
 * different names: an endpoint that has to be respelled or cut adds a digest.
 */
export function relationName(endpoints: RelationSpec['endpoints']): string {
  const spell = (spelling: (endpoint: string) => string): string =>
    endpoints
      .map(({ application, endpoint }) =>
        endpoint === undefined ? application : `${application}.${spelling(endpoint)}`,
      )
      .sort()
      .join('--');
  const exact = spell((endpoint) => endpoint);
  if (endpoints.every(({ endpoint }) => endpoint === undefined || PLAIN_ENDPOINT.test(endpoint))) return exact;
  return `${spell(respell)}--${createHash('sha256').update(exact).digest('hex').slice(0, 8)}`;
}

function respell(endpoint: string): string {
  const words = endpoint
    .toLowerCase()
    .slice(0, 40)
    .match(/[a-z0-9]+/g);
  return words?.join('-') ?? 'endpoint';
}
