import type { Relation, RelationSpec } from '../../api/relation.js';
import { type Match, matchEndpoints, type MatchedEnd, type Side } from '../../charm/endpoints.js';
import { CharmError } from '../../charm/error.js';
import type { Verdict } from '../../kube/conditions.js';
import { keyOf } from '../../kube/objects.js';
import { sibling } from '../resources.js';
import { stalled, via, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { relationsOf } from './formed.js';

/** Gives a Relation its record, and with that its id. Returns why it cannot form, if so. */
export async function formRelation(world: World, relation: Relation, spec: RelationSpec): Promise<Verdict | undefined> {
  const { resources } = world;
  const sides = spec.endpoints.map((end) => sideOf(world, relation, end));
  const [first, second] = sides;
  if (!first || 'state' in first) return first;
  if (!second || 'state' in second) return second;
  let match: Match;
  try {
    match = matchEndpoints(first, second);
  } catch (error) {
    if (!(error instanceof CharmError)) throw error;
    return stalled('InvalidRelation', error.message);
  }
  const { provider, requirer, scope } = match;
  const conflict = conflictOf(world, relation, provider, requirer) ?? conflictOf(world, relation, requirer, provider);
  if (conflict) return conflict;

  world.bereftRelations.delete(keyOf(relation.metadata));
  const ends = [provider, requirer].map(({ application, subordinate, endpoint: { name: endpoint, role } }) => {
    const incarnation = resources.applicationRecords.get(sibling(relation, application))?.incarnation ?? '';
    return { application, incarnation, endpoint, role, subordinate };
  });
  const { namespace, uid: ownerUid } = relation.metadata;
  const id = await world.modelIds.nextRelationId(namespace, [provider.application, requirer.application]);
  const record = {
    format: 1 as const,
    namespace,
    ownerUid,
    id,
    interface: provider.endpoint.interface,
    scope,
    ends,
    dying: false,
  };
  await resources.relationRecords.write(keyOf(relation.metadata), () => record);
  return undefined;
}

function sideOf(
  { resources, releases }: World,
  relation: Relation,
  end: RelationSpec['endpoints'][number],
): Side | Verdict {
  const key = sibling(relation, end.application);
  const application = resources.applications.get(key);
  if (!application) return waiting('ApplicationNotFound', `Application "${end.application}" not found`);
  if (resources.isApplicationLeaving(key))
    return waiting('ApplicationNotFound', `Application "${end.application}" is being deleted`);
  const { content, problem } = releases.of(application);
  // Its units keep a charm with other endpoints than these.
  const isHeldBack = problem?.reason === 'CharmBreaksRelation';
  if (content && !isHeldBack && resources.applicationRecords.standing(key, application) === 'owned')
    return { ...end, metadata: content.metadata };
  return via(`Application ${end.application}`, problem ?? waiting('Scaling', 'being set up'));
}

function conflictOf({ resources }: World, relation: Relation, end: MatchedEnd, far: MatchedEnd): Verdict | undefined {
  const { name, role, limit = Infinity } = end.endpoint;
  const formed = relationsOf(resources, sibling(relation, end.application)) ?? [];
  const existing = formed.filter(({ own }) => own.endpoint === name && own.role === role);
  const twins = existing.filter(
    (each) => each.far.application === far.application && each.far.endpoint === far.endpoint.name,
  );
  const inTheWay = twins.length === 0 && existing.length >= limit ? existing : twins;
  const [ours, theirs] = [end, far].map((each) => `${each.application}:${each.endpoint.name}`);
  if (inTheWay.length === 0) return undefined;
  if (inTheWay.some(({ dying }) => dying))
    return waiting('Breaking', `waiting for an earlier relation of ${ours} to break`);
  const cause =
    twins.length > 0
      ? `another Relation already relates ${ours} and ${theirs}`
      : `${ours} is at its charm's limit of ${limit}`;
  return stalled('InvalidRelation', cause);
}
