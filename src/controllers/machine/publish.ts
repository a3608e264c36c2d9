import { type Machine, machineKind, type MachineStatus } from '../../api/machine.js';
import { annotations, isSet, labels } from '../../api/names.js';
import { isFault } from '../../api/reasons.js';
import { holds } from '../../api/resource.js';
import { applicationOf, jujuName, numberOf, ranOn, type Unit } from '../../api/unit.js';
import { timestamp } from '../../kube/clock.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { isDeleting, keyOf, splitKey } from '../../kube/objects.js';
import { unitId } from '../../model/goal.js';
import { isHeldBack } from '../application/rollout.js';
import { containersOn, heldContainers } from '../container/departures.js';
import { sourceOf } from '../instance/source.js';
import { applicationKeyOf } from '../resources.js';
import { isInstancePaused, type Situation, situationOf } from '../situation.js';
import { commitRefusalOf } from '../unit/data.js';
import { damageIn, entryIn } from '../unit/report.js';
import { fingerprint } from '../fingerprint.js';
import { machineFirewall, unitFirewall } from '../firewall/status.js';
import { recordTurn } from '../history.js';
import { destroyFailureOf } from '../instance/retire.js';
import { awaitsAnswer, isPassingStep } from '../pacing.js';
import { joinedAttempt } from '../records/schemas.js';
import { via, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { type Agent, agentOf } from './agent.js';
import { recordProblem } from './claim.js';
import { deriveHealth, type Health } from './health.js';
import { type LockView, viewLock } from './lock.js';
import { isMade } from './made.js';
import { deriveMachineStatus, type MachineFindings } from './machine-status.js';
import { resolutionFor } from './unit-releases.js';
import { hasLostInstance, isHeld, isUnitPaused, isUnitWanted } from './unit-standing.js';
import { deriveUnitStatus, type UnitFacts } from './unit-status.js';
import { upgradeStanding } from './upgrade.js';
import { type Update, writeUnits } from './write-units.js';

/** Provisioning records an Event for each try by itself. */
const MACHINE_EVENTS = [
  'InstanceStopped',
  'InstanceGone',
  'InstanceUnknown',
  'AgentDown',
  'GoalTooLarge',
  'DestroyFailed',
  'RecordMissing',
  'RecordUnusable',
];

/** Derives and writes the status of a Machine and of its Units. Returns when time alone will next change one. */
export async function publishStatus(
  world: World,
  key: string,
  refusal: Verdict | undefined,
): Promise<number | undefined> {
  const situation = situationOf(world, key);
  const { machine, record } = situation;
  const agent = agentOf(world, situation);
  const health = healthOf(world, situation, agent);
  const isHeard = health?.agent.state === 'Started' && agent.report !== undefined;
  const lock = isHeard ? viewLock(agent, machine?.status.lock, world.clock.now()) : undefined;
  const now = timestamp(world.clock.now());
  const updates = deriveUnits(world, situation, { agent, health, lock, refusal }, now);

  const findings: MachineFindings | undefined = health && {
    record: situation.standing === 'condemned' ? undefined : record,
    health,
    lock: isHeard || health.agent.state !== 'Started' ? lock?.status : machine?.status.lock,
    holdout: isDeleting(machine) ? (holdoutOf(updates) ?? containerHoldout(world, key)) : undefined,
    destroyFailure: record?.attempt && destroyFailureOf(world.progress.of(key, record), machine),
    refusal,
    paused: isInstancePaused(world, situation),
    firewall: machineFirewall(world, situation),
    leftOver: isLeftOver(world, situation),
  };
  const status = machine && findings && deriveMachineStatus(machine, findings, now);
  const nextMs = Math.min(agent.graceLeftMs ?? Infinity, lock?.nextMilestoneMs ?? Infinity) + 1;
  const wakeMs = Number.isFinite(nextMs) ? nextMs : undefined;
  if (world.pacing.putsOff('machine', key, isOnlyProgress(machine, status, updates))) return wakeMs;

  const writeMachine = async (): Promise<void> => {
    if (!machine || !status) return;
    await world.resources.machines.setStatus(machine, status);
    recordTurn(world, machineKind, machine, status, (reason) => MACHINE_EVENTS.includes(reason));
  };
  // The Machine last: an Application takes a Machine's current status as a sign that its Units' are current too.
  await writeUnits(world, key, updates).finally(writeMachine);
  return wakeMs;
}

/** Nothing is lost if these statuses merge with the next. A lock that has been shown is always kept current. */
function isOnlyProgress(machine: Machine | undefined, status: MachineStatus | undefined, updates: Update[]): boolean {
  if (!machine || !status || machine.status.lock) return false;
  if (!isMade(machine) && awaitsAnswer(machine)) return false;
  const isQuiet = ({ unit, status }: Update): boolean =>
    unit.status.agent?.state !== 'Executing' && isPassingStep(unit, status);
  if (!updates.every(isQuiet)) return false;
  const isReadyForUnits = updates.length > 0 && holds({ status }, 'Ready');
  return (
    isPassingStep(machine, isReadyForUnits ? { conditions: [] } : status) ||
    (isReadyForUnits && holds(machine, 'Ready'))
  );
}

function healthOf(world: World, situation: Situation, agent: Agent): Health | undefined {
  const { key, machine, standing } = situation;
  if (!machine) return undefined;
  const record = standing === 'condemned' ? undefined : situation.record;
  const lingering =
    standing === 'condemned'
      ? waiting('Deleting', 'an earlier Machine of this name is still being torn down')
      : undefined;
  const source = joinedAttempt(record) ? {} : sourceOf(world, machine);
  const attempt = record?.attempt;
  // A deletion removes the record in the end, so then its absence is a cause only while units wait.
  const needsRecord = !isDeleting(machine) || world.resources.unitsOnMachine.get(key).some(isHeld);
  const recordCause = needsRecord ? recordProblem(world, situation) : undefined;
  return deriveHealth({
    machine,
    record,
    agent,
    progress: record && world.progress.of(key, record),
    sighting: record && attempt && world.progress.ofAttempt(key, record, attempt.key).sighting,
    problem: lingering ?? recordCause ?? (isDeleting(machine) ? undefined : source.problem),
    pause: cloudPause(world, situation),
    inputs: source.inputs,
    upgrade: upgradeStanding(world, situation),
    awaitsCharm: () =>
      world.resources.unitsOnMachine
        .get(key)
        .some((unit) => resolutionFor(world, situation, applicationOf(unit)).problem?.reason === 'CharmLoading'),
    lostAuthority:
      attempt !== undefined &&
      agent.presence !== 'connected' &&
      ![world.gateway.caCertificate, ...world.gateway.formerCertificates].map(fingerprint).includes(attempt.authority),
  });
}

function cloudPause({ resources }: World, { homeCloudKey: cloudKey }: Situation): Verdict | undefined {
  if (!isSet(resources.clouds.get(cloudKey), 'paused')) return undefined;
  return waiting(
    'Paused',
    `Cloud ${splitKey(cloudKey).name} is paused by ${annotations.paused}, so it makes no instance`,
  );
}

function isLeftOver({ resources }: World, { key, namespace, machine }: Situation): boolean {
  const application = keyOf({ namespace, name: machine?.metadata.labels[labels.application] ?? '' });
  const isEmpty = resources.unitsOnMachine.count(key) === 0 && containersOn({ resources }, key).length === 0;
  return isMade(machine) && isEmpty && !resources.applications.get(application);
}

interface Observed {
  agent: Agent;
  health: Health | undefined;
  lock: LockView | undefined;
  refusal: Verdict | undefined;
}

function deriveUnits(
  world: World,
  situation: Situation,
  { agent, health, lock, refusal }: Observed,
  now: string,
): Update[] {
  const { key, name } = situation;

  const obstacle = machineObstacle(situation, agent, health, refusal);
  const untold = health?.verdict.reason === 'GoalTooLarge' ? via(`Machine ${name}`, health.verdict) : undefined;
  const replaced = {
    verdict: waiting('InstanceGone', `Machine ${name} no longer has the instance that it ran on`),
    failed: true,
    lost: true,
  };
  const units = world.resources.unitsOnMachine.get(key);
  const next = lock?.holder.awaitsAdmission && units.find((unit) => unitId(unit) === lock.holder.id);
  const stuck = stuckSubordinates(units);
  return units.flatMap((unit) => {
    const paused = isUnitPaused(world, situation, unit);
    // It is about to go, and a status would only slow that down.
    if (ranOn(unit) === undefined && isHeld(unit) && !paused && !isUnitWanted(world, unit)) return [];
    const resolution = resolutionFor(world, situation, applicationOf(unit));
    const rollout = world.rollouts.get(applicationKeyOf(unit));
    const application = world.resources.applicationRecords.get(applicationKeyOf(unit));
    const damage = damageIn(agent.report, unitId(unit));
    const own =
      obstacle ?? (damage && { verdict: waiting('StateUnreadable', damage.message), failed: true, lost: true });
    const facts: UnitFacts = {
      machine: situation.record?.gone === undefined && hasLostInstance(situation, unit) ? replaced : own,
      unheard: agent.presence === 'expected' && !agent.report,
      report: entryIn(agent.report, unit),
      retriedInVain: damage?.handledRetry,
      lock,
      isLockPassing: next ? ranOn(next) !== undefined : false,
      resolution,
      heldBack: resolution.release !== undefined && isHeldBack(unit, resolution.release.charmDigest, rollout),
      leaderless: application !== undefined && application.term > 0 && application.leader === undefined,
      refusal: commitRefusalOf(world, unit) ?? untold,
      stuckSubordinate: stuck.get(unit.metadata.name),
      firewall: unitFirewall(world, unit),
      paused,
    };
    return [{ unit, status: deriveUnitStatus(unit, facts, now) }];
  });
}

/** By principal, the fault of a subordinate that cannot leave. */
function stuckSubordinates(units: Unit[]): Map<string, Verdict> {
  const faults = units.filter(isDeleting).flatMap((unit): [string, Verdict][] => {
    const [principal, verdict] = [unit.spec?.principalRef?.name, verdictOf(unit.status.conditions)];
    return principal && verdict && isFault(verdict.reason) ? [[principal, via(jujuName(unit), verdict)]] : [];
  });
  return new Map(faults);
}

function machineObstacle(
  { name }: Situation,
  agent: Agent,
  health: Health | undefined,
  refusal: Verdict | undefined,
): UnitFacts['machine'] {
  if (health?.agent.state === 'Started') return undefined;
  const missing = waiting('MachineNotFound', `Machine "${name}" not found`);
  const verdict =
    (agent.presence === 'none' ? refusal : undefined) ?? (health ? via(`Machine ${name}`, health.verdict) : missing);
  return { verdict, failed: health?.failed ?? false, lost: health?.agent.state !== 'Pending' };
}

function holdoutOf(updates: Update[]): MachineFindings['holdout'] {
  const rank = ({ status }: Update): number => ['Executing', 'Lost', 'Error'].indexOf(status.agent?.state ?? '');
  const [first] = updates
    .filter(({ unit }) => isHeld(unit))
    .sort((a, b) => rank(b) - rank(a) || numberOf(a.unit) - numberOf(b.unit));
  const verdict = first && verdictOf(first.status.conditions);
  return verdict && { name: jujuName(first.unit), verdict };
}

function containerHoldout(world: World, key: string): MachineFindings['holdout'] {
  const [first] = heldContainers(world, key).toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const verdict = first && verdictOf(first.status.conditions);
  return verdict && { name: `container ${first.status.id ?? first.metadata.name}`, verdict };
}
