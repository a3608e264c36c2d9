import { type Application, applicationKind } from '../../api/application.js';
import { FINALIZER } from '../../api/names.js';
import { holds } from '../../api/resource.js';
import { jujuName, ranOn, type Unit } from '../../api/unit.js';
import { timestamp } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { actAndReport } from '../act-and-report.js';
import { unitFirewall } from '../firewall/status.js';
import { recordTurn } from '../history.js';
import { inParallel } from '../in-parallel.js';
import { hasStaleHost, inheritsLatest } from '../machine/made.js';
import { awaitsAnswer, isPassingStep } from '../pacing.js';
import { condemnIfDeleted } from '../records/ownership.js';
import { relationsOf } from '../relation/formed.js';
import { sharedOf } from '../unit/data.js';
import { currentReportOf } from '../unit/report.js';
import { machineKeyOf, sibling } from '../resources.js';
import { waiting } from '../verdict.js';
import type { World } from '../world.js';
import { claimApplication } from './claim.js';
import type { Resolution } from './releases.js';
import { leaderOf, settleLeadership } from './leadership.js';
import { settlePeers } from './peers.js';
import { awaitedInRollout, nextToUpgrade } from './rollout.js';
import { type ApplicationFindings, deriveApplicationStatus } from './status.js';
import { followPrincipals, principalsOf } from './subordinates.js';
import { settleUserSecrets } from './user-secrets.js';
import { scaleUnits } from './units.js';

export async function reconcileApplication(world: World, key: string): Promise<number | undefined> {
  const generation = world.resources.applications.get(key)?.metadata.generation;
  let leaseMs: number | undefined;
  await actAndReport(
    async () => {
      // First, so that a unit that cannot be made keeps no lost leader in place.
      leaseMs = world.resources.isPaused('applications', key) ? undefined : await settleLeadership(world, key);
      return act(world, key);
    },
    (obstacle) => writeStatus(world, key, generation, obstacle),
  );
  return leaseMs;
}

/** Returns what keeps the units from matching the spec, if anything. */
async function act(world: World, key: string): Promise<Verdict | undefined> {
  const { resources } = world;
  await condemnIfDeleted(key, resources.applicationRecords, world.witnessed.applications);
  await removeStrayCommits(world, key);
  const application = resources.applications.get(key);
  if (resources.isApplicationLeaving(key) || (!application && isDeleting(resources.applicationRecords.secret(key)))) {
    return tearDown(world, key);
  }
  if (!application) return void forget(world, key);
  if (resources.model(application.metadata.namespace).closing) return undefined;
  const restoring = await claimApplication(world, application);
  const { release, content } = resolve(world, application);
  // While the spec cannot work, nothing about it is acted on, so a bad edit disturbs nothing.
  if (restoring || !application.spec || !release || !content || world.resources.isPaused('applications', key))
    return restoring;

  await clearLeftStatus(world, key);
  await settlePeers(world, key, content.metadata, release.charmDigest);
  rollOn(world, key, release.charmDigest, application.spec.upgrade.maxUnavailable);
  const secrets = await settleUserSecrets(world, key);
  if (secrets) return secrets === 'loading' ? undefined : secrets;
  return content.metadata.subordinate
    ? followPrincipals(world, application)
    : scaleUnits(world, application, application.spec);
}

/** What a leader said of the Application goes with the last unit, or it could keep later ones from ever making it Ready. */
async function clearLeftStatus({ resources }: World, key: string): Promise<void> {
  if (resources.unitsOfApplication.count(key) > 0) return;
  await resources.applicationRecords.update(
    key,
    (record) => record.shared.status && { ...record, shared: { ...record.shared, status: undefined } },
  );
}

/** Gives the next units their turn at a new charm. */
function rollOn({ resources, rollouts, wake }: World, key: string, charmDigest: string, maxUnavailable: number): void {
  const earlier = rollouts.get(key);
  const rollout = earlier?.charmDigest === charmDigest ? earlier : { charmDigest, allowed: new Set<string>() };
  rollouts.set(key, rollout);
  const [units, leader] = [resources.unitsOfApplication.get(key), leaderOf(resources, key)];
  for (const unit of nextToUpgrade({ units, leader, charmDigest, maxUnavailable, rollout })) {
    rollout.allowed.add(unit.metadata.uid);
    wake('machine', machineKeyOf(unit));
  }
}

/** A unit's record goes with its Unit. One that is left over goes once somebody has asked for that. */
function removeStrayCommits({ resources }: World, key: string): Promise<void> {
  const { unitRecords, unitRecordsOf, units } = resources;
  const doomed = unitRecordsOf.get(key).filter((secret) => isDeleting(secret) || resources.isApplicationLeaving(key));
  const strays = doomed.map((secret) => unitRecords.ownerKey(secret) ?? '').filter((unit) => !units.get(unit));
  return inParallel(strays, (unit) => unitRecords.remove(unit));
}

function forget({ resources, leases, rollouts, grantedSecrets, pacing }: World, key: string): void {
  // With its record still there, as in a restore, its units run on and one of them leads.
  if (!resources.applicationRecords.get(key)) leases.delete(key);
  rollouts.delete(key);
  pacing.forget('application', key);
  grantedSecrets.useAll(key, []);
}

async function tearDown(world: World, key: string): Promise<Verdict | undefined> {
  const { resources } = world;
  if (world.resources.isPaused('applications', key)) return undefined;
  await inParallel(resources.unitsOfApplication.get(key), (unit) => resources.units.delete(unit));
  const application = resources.applications.get(key);
  if (resources.unitsOfApplication.count(key) > 0) {
    return isDeleting(application)
      ? undefined
      : waiting('Deleting', 'an earlier Application of this name is still being torn down');
  }
  // With the record gone, nothing would tell its relations that it was deleted, and is not merely missing.
  for (const { metadata } of resources.relationsNaming.get(key)) world.bereftRelations.add(keyOf(metadata));
  for (const secret of resources.relationRecordsOf.get(key)) {
    await resources.relationRecords.update(resources.relationRecords.ownerKey(secret) ?? '', (record) => ({
      ...record,
      dying: true,
    }));
  }
  await removeStrayCommits(world, key);
  await resources.applicationRecords.remove(key);
  const latest = resources.applications.get(key);
  if (latest && isDeleting(latest)) await resources.applications.release(latest, FINALIZER);
  return undefined;
}

/** The release, unless one of the Clouds that the units would go to refuses it. */
function resolve({ resources, releases }: World, application: Application): Resolution {
  const resolution = releases.of(application);
  if (
    !application.spec ||
    !(resolution.content?.remote || application.spec.bindings || application.spec.expose) ||
    resolution.content?.metadata.subordinate
  )
    return resolution;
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
    return (
      awaitsEdit ||
      hasStaleHost(world, unit, application) ||
      machine.status.observedGeneration !== machine.metadata.generation
    );
  };
  const subordinate = resolution.content?.metadata.subordinate ?? application.status.subordinate ?? false;
  const leader = leaderOf(resources, key);
  // Until it is Ready: one unit's last write may not have reached the next yet.
  const mustBeQuiet = !holds(application, 'Ready') && (relationsOf(resources, key)?.length ?? 0) > 0;
  const { release } = resolution;
  const findings: ApplicationFindings = {
    units,
    resolution,
    obstacle,
    awaited: new Set(release && awaitedInRollout(units, release.charmDigest, world.rollouts.get(key))),
    hasStaleMachine,
    isCatchingUp: (unit) => mustBeQuiet && currentReportOf(world, unit)?.phase !== 'settled',
    firewallOf: (unit) => unitFirewall(world, unit),
    replicas: subordinate ? principalsOf(world, application).length : (application.spec?.replicas ?? 0),
    subordinate,
    leader: leader && jujuName(leader),
    leaderStatus: sharedOf(resources, key)?.status,
    record: resources.applicationRecords.get(key),
    paused: world.resources.isPaused('applications', key),
  };
  const status = deriveApplicationStatus(application, findings, timestamp(world.clock.now()));
  const isPassing = !awaitsAnswer(application) && isPassingStep(application, status);
  if (world.pacing.putsOff('application', key, isPassing)) return;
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
