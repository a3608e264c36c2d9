import { FINALIZER, isSet } from '../../api/names.js';
import { type Relation, relationKind, type RelationStatus } from '../../api/relation.js';
import { holds } from '../../api/resource.js';
import { timestamp } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf, splitKey } from '../../kube/objects.js';
import { actAndReport } from '../act-and-report.js';
import { recordTurn } from '../history.js';
import { adoptRecord } from '../records/ownership.js';
import type { RelationRecord } from '../records/schemas.js';
import { commonStatus, stalled, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { formRelation } from './form.js';
import { breakingVerdict, formingVerdict } from './progress.js';

export async function reconcileRelation(world: World, key: string): Promise<void> {
  await actAndReport(
    () => act(world, key),
    (obstacle) => writeStatus(world, key, obstacle),
  );
}

/** Returns what keeps the relation from forming, if anything. */
async function act(world: World, key: string): Promise<Verdict | undefined> {
  const { relations, relationRecords: records } = world.resources;
  const { closing, forced } = world.resources.model(splitKey(key).namespace);
  await adoptRecord(key, relations, records, world.witnessed.relations);
  if (world.resources.isPaused('relations', key)) return undefined;

  const record = records.get(key);
  if (record && (record.dying || mustBreak(world, key, record))) {
    await records.update(key, (latest) => ({ ...latest, dying: true }));
    const isForced = forced || (isDeleting(relations.get(key)) && isSet(relations.get(key), 'forceDelete'));
    if (!isForced && breakingVerdict(world, record)) return undefined;
    await records.remove(key);
  } else if (!record && isDeleting(relations.get(key) ?? records.secret(key))) {
    await records.remove(key);
  }

  const relation = relations.get(key);
  if (!relation) world.bereftRelations.delete(key);
  if (!relation || records.get(key)) return undefined;
  if (isDeleting(relation)) return void (await relations.release(relation, FINALIZER));
  if (!relation.spec) return stalled('InvalidSpec', relation.invalid);
  return closing ? undefined : formRelation(world, relation, relation.spec);
}

/** An Application that is merely missing breaks nothing. One that is deleted marks its relations before it goes. */
function mustBreak({ resources, bereftRelations }: World, key: string, { namespace, ends }: RelationRecord): boolean {
  const relation = resources.relations.get(key);
  if (isDeleting(relation) || resources.relationRecords.standing(key, relation) === 'condemned') return true;
  return ends.some(({ application: name, incarnation }) => {
    const application = keyOf({ namespace, name });
    const isLeaving =
      resources.isApplicationLeaving(application) && !isSet(resources.applications.get(application), 'paused');
    const record = resources.applicationRecords.get(application);
    return isLeaving || (record ? record.incarnation !== incarnation : bereftRelations.has(key));
  });
}

async function writeStatus(world: World, key: string, obstacle: Verdict | undefined): Promise<void> {
  const { relations, relationRecords } = world.resources;
  const relation = relations.get(key);
  if (!relation) return;
  const record = relationRecords.get(key);
  const verdict = obstacle ?? verdictFor(world, relation, record);
  const status: RelationStatus = {
    ...commonStatus(relation, verdict, {
      now: timestamp(world.clock.now()),
      paused: world.resources.isPaused('relations', key),
    }),
    id: record?.id,
    interface: record?.interface.toWellFormed(),
    scope: record?.scope,
    endpoints: record?.ends.map(({ application, endpoint, role }) => ({ application, endpoint, role })),
  };
  await relations.setStatus(relation, status);
  recordTurn(world, relationKind, relation, status, (reason) => reason === 'InvalidRelation');
}

function verdictFor(world: World, relation: Relation, record: RelationRecord | undefined): Verdict {
  if (record?.dying) return breakingVerdict(world, record) ?? waiting('Breaking', 'its last unit has left');
  if (isDeleting(relation)) return waiting('Deleting', 'deleting');
  if (!record) return waiting('Scaling', 'it has not formed yet');
  return formingVerdict(world, record, holds(relation, 'Ready') && relation.status.id === record.id);
}
