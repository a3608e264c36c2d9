import { labels } from '../../api/names.js';
import { isFault } from '../../api/reasons.js';
import { relationName } from '../../api/relation-name.js';
import { type Relation, relationKind, type RelationSpec } from '../../api/relation.js';
import { conditionOf, holds } from '../../api/resource.js';
import { hasCode } from '../../kube/errors.js';
import { isDeleting } from '../../kube/objects.js';
import { allObserved, causeOf, observed, poll } from '../cluster/observe.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { editable, find, getApplication, listAll } from '../cluster/read.js';
import { annotateAll, deleteAll, FORCE } from '../cluster/write.js';
import { say } from '../terminal/output.js';

type End = RelationSpec['endpoints'][number];

export interface RemoveRelationFlags extends ModelFlags {
  force?: boolean;
  wait: boolean;
}

export async function integrate(names: string[], flags: ModelFlags): Promise<void> {
  const endpoints = parseEnds(names);
  const model = await openModel(flags);
  await Promise.all(endpoints.map(async ({ application }) => editable(await getApplication(model, application))));
  await awaitBreaking(model, endpoints);
  const metadata = { namespace: model.namespace, name: relationName(endpoints), labels: { [labels.deployed]: 'true' } };
  const written = await model.client.create(relationKind, { metadata, spec: { endpoints } }).catch((cause: unknown) => {
    if (!hasCode(cause, 409)) throw cause;
    throw new Error(`the relation ${names.join(' ')} already exists; see billet why brel/${metadata.name}`, { cause });
  });
  const latest = await observed(model, relationKind, written, { until: isDecided });
  if (!latest || latest.status.id !== undefined) return;
  if (conditionOf(latest, 'Ready')?.reason !== 'InvalidRelation')
    return say(`warning: stored, but not formed yet: ${causeOf(latest)}; see billet why brel/${metadata.name}`);
  await deleteAll(model, relationKind, [latest]);
  await hasGone(model, latest);
  throw new Error(`cannot relate ${names.join(' and ')}: ${causeOf(latest)}`);
}

export async function removeRelation(names: string[], flags: RemoveRelationFlags): Promise<void> {
  const model = await openModel(flags);
  const relation = await getRelation(model, names);
  if (flags.force) await annotateAll(model, relationKind, [relation], FORCE);
  const deleting = await deleteAll(model, relationKind, [relation]);
  if (flags.wait) await allObserved(model, relationKind, deleting);
}

/** Those that the command line made. One that was applied as a manifest outlives its Applications. */
export async function relationsMadeFor(model: OpenModel, applications: string[]): Promise<Relation[]> {
  const made = await listAll(model, relationKind, labels.deployed);
  return made.filter(({ spec }) => spec?.endpoints.some(({ application }) => applications.includes(application)));
}

function parseEnds(names: string[]): End[] {
  const ends = names.map((name): End => {
    const [, application, endpoint] = /^([a-z][a-z0-9-]*)(?::([^\s:]{1,255}))?$/.exec(name) ?? [];
    if (application === undefined)
      throw new Error(`"${name}" is not an application of this model; give APPLICATION or APPLICATION:ENDPOINT`);
    return { application, endpoint };
  });
  if (ends[0]?.application === ends[1]?.application)
    throw new Error('an application cannot be related to itself; its peer relations form by themselves');
  return ends;
}

export function isDecided(relation: Relation): boolean {
  const reason = conditionOf(relation, 'Ready')?.reason ?? '';
  return relation.status.id !== undefined || holds(relation, 'Paused') || isFault(reason);
}

/** The ends as the operator resolved them, or as they were asked for. */
function endsOf({ spec, status }: Relation): End[] {
  return status.endpoints ?? spec?.endpoints ?? [];
}

function joins(relation: Relation, wanted: End[]): boolean {
  return wanted.every(({ application, endpoint }) =>
    endsOf(relation).some((end) => end.application === application && [undefined, end.endpoint].includes(endpoint)),
  );
}

/** So that `remove-relation` can be followed at once by `integrate`. */
async function awaitBreaking(model: OpenModel, ends: End[]): Promise<void> {
  const breaking = (await listAll(model, relationKind)).filter((each) => isDeleting(each) && joins(each, ends));
  for (const relation of breaking) {
    const { name } = relation.metadata;
    if (!(await hasGone(model, relation)))
      throw new Error(`the relation ${name} is still being removed; see billet why brel/${name}`);
  }
}

export function hasGone(model: OpenModel, { metadata: { name, uid } }: Relation): Promise<boolean> {
  return poll(async () => (await find(model, relationKind, name))?.metadata.uid !== uid);
}

/** By its two ends, its id or its name. */
async function getRelation(model: OpenModel, names: string[]): Promise<Relation> {
  const ends = names.length === 2 ? parseEnds(names) : undefined;
  const found = (await listAll(model, relationKind)).filter((each) =>
    ends ? joins(each, ends) : [each.metadata.name, each.status.id?.toString()].includes(names[0]),
  );
  const [relation, other] = found;
  if (!relation)
    throw new Error(`relation "${names.join(' ')}" not found; see billet status --relations -m ${model.namespace}`);
  if (!other) return relation;
  const choices = found.map(({ metadata }) => metadata.name).join(', ');
  throw new Error(`"${names.join(' ')}" could be any of ${choices}; name the endpoints, or give one of these names`);
}
