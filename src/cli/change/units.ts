import { type Application, applicationKind } from '../../api/application.js';
import { annotations } from '../../api/names.js';
import { placeOfUnit } from '../../api/placement.js';
import { dismissalOf, dismissedBy } from '../../api/removals.js';
import { applicationOf, type Unit, unitKind } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';
import { inParallel } from '../cluster/in-parallel.js';
import { allObserved, allObservedSoon, causeOf, observed } from '../cluster/observe.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { type Editable, find, getUnits, unitsOf } from '../cluster/read.js';
import { annotateAll, deleteAll, FORCE, updateApplication } from '../cluster/write.js';
import { confirmRemoval, type RemovalFlags } from '../terminal/confirm.js';
import { say } from '../terminal/output.js';
import { counted } from '../terminal/text.js';
import { lossesOf } from './losses.js';
import { placementsIn, replicaCount, resolvePlacement } from './provisioning.js';
import { type Layout, withMoreUnits, withoutUnits } from './rescale.js';

export interface AddUnitFlags extends ModelFlags {
  numUnits: number;
  to?: string[];
}

export async function addUnit(name: string, flags: AddUnitFlags): Promise<void> {
  if (flags.numUnits === 0) throw new Error('--num-units must be at least 1');
  const wished = placementsIn(flags.to, flags.numUnits);
  const model = await openModel(flags);
  const to = await resolvePlacement(model, wished);
  const written = await updateApplication(model, name, async (application) => {
    refuseSubordinate(application);
    // Where the units are matters only to a new placement.
    const staying = to.length > 0 ? (await liveUnits(model, application)).staying : [];
    const wish = withMoreUnits(layoutOf(application, staying), flags.numUnits, to);
    return { spec: specOf(wish) };
  });
  const latest = await observed(model, applicationKind, written);
  const wanted = written.spec?.replicas ?? 0;
  say(`Added ${counted(flags.numUnits, 'unit')} to "${name}", which now asks for ${wanted}`);
  const isHeldUp =
    latest &&
    (latest.status.replicas ?? 0) < wanted &&
    latest.status.conditions.some(({ type, status }) => ['Stalled', 'Paused'].includes(type) && status === 'True');
  if (isHeldUp) say(`warning: ${causeOf(latest)}; see billet why ${name}`);
}

export async function removeUnit(names: string[], flags: RemovalFlags): Promise<void> {
  const model = await openModel(flags);
  const units = await getUnits(model, names);
  // A subordinate that is leaving already may need --force to end its teardown.
  const staying = units.filter((unit) => !isDeleting(unit));
  for (const name of new Set(staying.map(applicationOf))) refuseSubordinate(await find(model, applicationKind, name));
  const named = new Set(units.map(({ metadata }) => metadata.uid));
  const losses = await lossesOf(model, ({ metadata }) => named.has(metadata.uid));
  if (!(await confirmRemoval(losses, flags))) return;
  const { deleting, wasAnswered } = await dismissUnits(model, units, flags);
  if (flags.wait) await (wasAnswered ? allObservedSoon : allObserved)(model, unitKind, deleting);
}

function refuseSubordinate(application: Application | undefined): void {
  if (!application?.status.subordinate) return;
  const { name } = application.metadata;
  throw new Error(`"${name}" is a subordinate, whose units follow their principals; use integrate or remove-relation`);
}

/** Removes exactly these units, and has their Applications ask for no others in their place. */
export async function dismissUnits(
  model: OpenModel,
  units: Unit[],
  { force }: RemovalFlags,
): Promise<{ deleting: Unit[]; wasAnswered: boolean }> {
  if (force) await annotateAll(model, unitKind, units, FORCE);
  const patched = await inParallel(new Set(units.map(applicationOf)), async (name) => {
    const application = await find(model, applicationKind, name);
    if (!application || isDeleting(application) || application.status.subordinate) return undefined;
    return updateApplication(model, name, (latest) => dismissal(model, latest, units));
  });
  const written = patched.filter((each) => each !== undefined);
  // Even with --no-wait: until the operator has seen the lower count, it would replace a Unit that is deleted.
  await allObserved(model, applicationKind, written);
  // It has deleted them by now, unless their Application is stalled, paused or missing.
  return { deleting: await deleteAll(model, unitKind, units), wasAnswered: written.length > 0 };
}

async function dismissal(
  model: OpenModel,
  application: Editable,
  units: Unit[],
): Promise<{ metadata: object; spec: object }> {
  const { staying, dismissed } = await liveUnits(model, application);
  const named = new Set(units.map(({ metadata }) => metadata.uid));
  const leaving = staying.filter(({ metadata }) => named.has(metadata.uid));
  return {
    metadata: { annotations: { [annotations.removeUnits]: dismissalOf([...dismissed, ...leaving]) || null } },
    spec: specOf(withoutUnits(layoutOf(application, staying), leaving.map(placeOfUnit))),
  };
}

async function liveUnits(model: OpenModel, application: Editable): Promise<{ staying: Unit[]; dismissed: Unit[] }> {
  const live = (await unitsOf(model, application.metadata.name)).filter((unit) => !isDeleting(unit));
  const isDismissed = dismissedBy(application);
  return { staying: live.filter((unit) => !isDismissed(unit)), dismissed: live.filter(isDismissed) };
}

function layoutOf({ spec: { replicas, placement = [] } }: Editable, units: Unit[]): Layout {
  return { replicas, placement, units: units.map(placeOfUnit) };
}

function specOf({ replicas, placement }: Omit<Layout, 'units'>): object {
  return { replicas: replicaCount(replicas), placement: placement.length > 0 ? placement : null };
}
