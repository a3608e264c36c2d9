import { type Application, applicationKind } from '../../api/application.js';
import { FINALIZER, isSet } from '../../api/names.js';
import { ranOn, type Unit } from '../../api/unit.js';
import { timestamp } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, splitKey } from '../../kube/objects.js';
import { recordTurn } from '../history.js';
import { inParallel } from '../in-parallel.js';
import { inheritsLatest } from '../machine/made.js';
import { machineKeyOf, sibling } from '../resources.js';
import { refusedWrite, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { claimApplication } from './claim.js';
import type { Resolution } from './releases.js';
import { deriveApplicationStatus } from './status.js';
import { scaleUnits } from './units.js';

export async function reconcileApplication(world: World, key: string): Promise<void> {
  const generation = world.resources.applications.get(key)?.metadata.generation;
  try {
    await writeStatus(world, key, generation, await act(world, key));
  } catch (error) {
    const obstacle = refusedWrite(error);
    if (obstacle) await writeStatus(world, key, generation, obstacle);
    throw error;
  }
}

/** Returns what keeps the units from matching the spec, if anything. */
async function act(world: World, key: string): Promise<Verdict | undefined> {
  const { resources, witnessed } = world;
  const { applicationRecords: records } = resources;
  const deleted = witnessed.applications.get(key);
  if (deleted && deleted.uid === records.get(key)?.ownerUid) await records.condemn(key);
  if (witnessed.applications.get(key) === deleted) witnessed.applications.delete(key);

  const application = resources.applications.get(key);
  if (resources.isApplicationLeaving(key) || (!application && isDeleting(records.secret(key))))
    return tearDown(world, key);
  if (!application || resources.model(application.metadata.namespace).closing) return undefined;
  const restoring = await claimApplication(world, application);
  // While the spec cannot work, nothing about it is acted on, so a bad edit disturbs nothing.
  if (restoring || !application.spec || isPaused(world, key) || resolve(world, application).problem) return restoring;
  return scaleUnits(world, application, application.spec);
}

async function tearDown(world: World, key: string): Promise<Verdict | undefined> {
  const { resources } = world;
  if (isPaused(world, key)) return undefined;
  await inParallel(resources.unitsOfApplication.get(key), (unit) => resources.units.delete(unit));
  const application = resources.applications.get(key);
  if (resources.unitsOfApplication.count(key) > 0) {
    return isDeleting(application)
      ? undefined
      : waiting('Deleting', 'an earlier Application of this name is still being torn down');
  }
  await resources.applicationRecords.remove(key);
  const latest = resources.applications.get(key);
  if (latest && isDeleting(latest)) await resources.applications.release(latest, FINALIZER);
  return undefined;
}

function isPaused({ resources }: World, key: string): boolean {
  return isSet(resources.applications.get(key), 'paused') || resources.model(splitKey(key).namespace).paused;
}

/** The release, unless one of the Clouds that the units would go to refuses it. */
function resolve({ resources, releases }: World, application: Application): Resolution {
  const resolution = releases.of(application);
  if (!application.spec || !resolution.content?.remote) return resolution;
  const { placement = [], replicas, cloudRef } = application.spec;
  const names = Array.from({ length: replicas }, (_, index) => {
    const machine = placement[index]?.machine;
    return machine === undefined
      ? cloudRef.name
      : resources.machines.get(sibling(application, machine))?.spec?.cloudRef.name;
  });
  const clouds = [...new Set(names)].flatMap((name) => resources.clouds.get(sibling(application, name ?? '')) ?? []);
  return clouds.map((cloud) => releases.on(application, cloud)).find(({ problem }) => problem) ?? resolution;
}

async function writeStatus(
  world: World,
  key: string,
  generation: number | undefined,
  obstacle: Verdict | undefined,
): Promise<void> {
  const { resources } = world;
  const application = resources.applications.get(key);
  // Status vouches for a generation, so it must be the one that this pass acted on.
  if (!application || application.metadata.generation !== generation) return;
  const units = resources.unitsOfApplication.get(key);
  const resolution = resolve(world, application);
  if (isReloading(world, application, resolution)) return;

  const hasStaleMachine = (unit: Unit): boolean => {
    const machine = resources.machines.get(machineKeyOf(unit));
    if (!machine) return false;
    const awaitsEdit =
      ranOn(unit) === undefined && unit.spec?.ownsMachine === true && !inheritsLatest(machine, application);
    return awaitsEdit || machine.status.observedGeneration !== machine.metadata.generation;
  };
  const handledRetry = resources.applicationRecords.get(key)?.handledRetry;
  const findings = { units, resolution, obstacle, hasStaleMachine, handledRetry, paused: isPaused(world, key) };
  const status = deriveApplicationStatus(application, findings, timestamp(world.clock.now()));
  await resources.applications.setStatus(application, status);
  recordTurn(world, applicationKind, application, status);
}

/** After a restart, the content that the status already describes is loaded again. Until then nothing new is known. */
function isReloading({ resources }: World, application: Application, { problem }: Resolution): boolean {
  if (problem?.reason !== 'CharmLoading' || isDeleting(application)) return false;
  const charm = resources.charms.get(sibling(application, application.spec?.charmRef.name ?? ''));
  const isCurrent = [application, charm].every((each) => each?.status.observedGeneration === each?.metadata.generation);
  return isCurrent && charm?.status.digest === application.status.charmDigest;
}
