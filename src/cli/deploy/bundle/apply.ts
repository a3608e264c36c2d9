import { isDeepStrictEqual } from 'node:util';
import type { Application } from '../../../api/application.js';
import { machineKind } from '../../../api/machine.js';
import { labels } from '../../../api/names.js';
import { relationName } from '../../../api/relation-name.js';
import { type Relation, relationKind } from '../../../api/relation.js';
import { conditionOf } from '../../../api/resource.js';
import { type End, spellEnd } from '../../../charm/bundle/relations.js';
import { ignoring } from '../../../kube/errors.js';
import { isDeleting } from '../../../kube/objects.js';
import { exposePatch } from '../../change/expose.js';
import { hasGone, isDecided } from '../../change/relations.js';
import { requireCloud } from '../../cluster/clouds.js';
import { inParallel, tellEach } from '../../cluster/in-parallel.js';
import { causeOf, observed } from '../../cluster/observe.js';
import type { OpenModel } from '../../cluster/open-model.js';
import { type Editable, listAll } from '../../cluster/read.js';
import { deleteAll, updateApplication } from '../../cluster/write.js';
import { say } from '../../terminal/output.js';
import { counted } from '../../terminal/text.js';
import type { ApplicationPlan } from '../application-plan.js';
import { describeRelease } from '../charm-source.js';
import { replacing } from '../resource-source.js';
import { awaitUptake, Deployer } from '../store-application.js';
import type { Deployed } from './deployed.js';
import type { BundledPlan, BundlePlan } from './plan.js';

/** Each step makes only what is missing, so a deploy that was cut short is finished by the next. Counts the changes. */
export async function applyBundle(
  model: OpenModel,
  plan: BundlePlan,
  deployed: Deployed,
  cloud: string | undefined,
): Promise<number> {
  const { client, namespace } = model;
  const machines = missingMachines(plan, deployed);
  const relations = await missingRelations(model, plan.relations);
  const needsMachines = ({ name, spec: { replicas = 0, placement = [] } }: ApplicationPlan): boolean =>
    !deployed.applications.has(name) && placement.filter(({ machine }) => machine).length < replicas;
  if (machines.length > 0 || plan.applications.some(needsMachines)) await requireCloud(model, cloud);

  // First, since an upload is what may be refused, and a Machine costs money. In turn, so none follows a refusal.
  const deployer = new Deployer(model);
  const written: Application[] = [];
  for (const each of plan.applications) {
    const old = deployed.applications.get(each.name)?.application;
    const application = await (old ? update(model, deployer, old, each) : deployer.create(each));
    if (isDeepStrictEqual(application.spec, old?.spec)) continue;
    written.push(application);
    say(old ? `Updated "${each.name}"` : `Deployed "${each.name}" from ${describeRelease(each.charm)}`);
  }
  // Machines get their ids in the order in which they come.
  for (const [name, spec] of machines) {
    await client.create(machineKind, { metadata: { namespace, name }, spec }).catch(ignoring(409));
    say(`Added machine ${name}`);
  }
  const made = await inParallel(relations, (endpoints) => {
    const metadata = { namespace, name: relationName(endpoints), labels: { [labels.deployed]: 'true' } };
    return client.create(relationKind, { metadata, spec: { endpoints } }).catch(ignoring(409));
  });
  await tellEach(written, async (application) => {
    const obstacle = await awaitUptake(model, application);
    return obstacle && `warning: "${application.metadata.name}" is held up: ${obstacle.message}`;
  });
  await awaitForming(model, made);
  return written.length + machines.length + relations.length;
}

/** Only the operator knows every charm, and each endpoint's limit. As with `integrate`, what it refuses is taken back. */
async function awaitForming(model: OpenModel, made: (Relation | undefined)[]): Promise<void> {
  const reasonOf = (relation: Relation): string => conditionOf(relation, 'Ready')?.reason ?? '';
  const titleOf = ({ spec }: Relation): string => spec?.endpoints.map(spellEnd).join(' and ') ?? '';
  const unformed = (relation: Relation): string =>
    `the relation of ${titleOf(relation)} is stored, but not formed yet: ${causeOf(relation)}`;
  // The operator may have looked at a Relation before it heard of the Applications and Charms.
  const until = (latest: Relation): boolean =>
    isDecided(latest) && !['ApplicationNotFound', 'CharmNotFound'].includes(reasonOf(latest));
  const onTimeout = (latest: Relation): Error => new Error(unformed(latest));
  const refused: Relation[] = [];
  await tellEach(made, async (relation) => {
    const latest = relation && (await observed(model, relationKind, relation, { until, onTimeout }));
    if (!latest) return undefined;
    if (reasonOf(latest) === 'InvalidRelation') return void refused.push(latest);
    return latest.status.id === undefined ? `warning: ${unformed(latest)}` : `Related ${titleOf(latest)}`;
  });
  await inParallel(await deleteAll(model, relationKind, refused), (each) => hasGone(model, each));
  const causes = refused.map((each) => `cannot relate ${titleOf(each)}: ${causeOf(each)}`).sort();
  if (causes.length > 0) throw new Error(`${causes.join('; ')}; the rest of the bundle is deployed`);
}

function missingMachines({ machines, applications }: BundlePlan, deployed: Deployed): [string, object][] {
  const existing = new Map(deployed.machines?.map((each) => [each.metadata.name, each]));
  const placed = applications.flatMap(({ spec }) => spec.placement ?? []).map(({ machine }) => machine ?? '');
  const leaving = [...machines.keys(), ...placed].find((name) => isDeleting(existing.get(name)));
  if (leaving !== undefined)
    throw new Error(`machine ${leaving} is still being removed; deploy again once it has gone`);
  return [...machines].filter(([name]) => !existing.has(name));
}

/** One that exists counts under any name, and with its endpoints spelled out or not. */
async function missingRelations(model: OpenModel, wanted: End[][]): Promise<End[][]> {
  const existing = wanted.length > 0 ? await listAll(model, relationKind) : [];
  const matches = (end: End, other: End): boolean =>
    end.application === other.application && (!end.endpoint || !other.endpoint || end.endpoint === other.endpoint);
  return wanted.filter((ends) => {
    const same = existing.filter(({ spec, status }) =>
      ends.every((end) => (status.endpoints ?? spec?.endpoints)?.some((other) => matches(end, other))),
    );
    if (same.length > 0 && same.every(isDeleting))
      throw new Error(`the Relation ${same[0]?.metadata.name} is still being removed; deploy again once it has gone`);
    return same.length === 0;
  });
}

/** Sets what the bundle gives, and leaves the rest as it is. */
async function update(model: OpenModel, deployer: Deployer, old: Editable, plan: BundledPlan): Promise<Application> {
  const { spec, charm } = plan;
  const attached = Object.values(old.spec.resources ?? {}).map(({ upload }) => upload?.sha256);
  const uploads = plan.uploads.filter(({ digest }) => !attached.includes(digest));
  const charmRef = { name: await deployer.storeFiles({ ...plan, uploads }) };
  // With the charm unread, "80" in the bundle must not undo the 80 that an earlier deploy made of it.
  const isSettled = ([key, value]: [string, unknown]): boolean =>
    !charm.options && JSON.stringify(old.spec.config?.[key]) === value;
  const config = spec.config && Object.fromEntries(Object.entries(spec.config).filter((entry) => !isSettled(entry)));
  return updateApplication(model, plan.name, async ({ spec: latest }) => {
    if (!isDeepStrictEqual([latest.replicas, latest.placement], [old.spec.replicas, old.spec.placement]))
      throw new Error(
        `application "${plan.name}" was scaled meanwhile, from ${counted(old.spec.replicas, 'unit')}; deploy again`,
      );
    const resources = spec.resources && replacing(spec.resources);
    const placement = spec.placement ?? null;
    const expose = spec.expose || plan.unexpose ? exposePatch(latest.expose, spec.expose) : undefined;
    return { spec: { ...spec, charmRef, config, resources, placement, expose } };
  });
}
