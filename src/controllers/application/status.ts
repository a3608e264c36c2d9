import type { Application, ApplicationStatus } from '../../api/application.js';
import type { Workload } from '../../api/fields.js';
import { labels } from '../../api/names.js';
import { isFault } from '../../api/reasons.js';
import { jujuName, numberOf, type Unit } from '../../api/unit.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { isDeleting } from '../../kube/objects.js';
import type { SharedData } from '../../protocol/data.js';
import { handledRetryOf } from '../records/ownership.js';
import type { ApplicationRecord } from '../records/schemas.js';
import type { Release } from '../../protocol/goal.js';
import { type FirewallNews, withFirewall } from '../firewall/status.js';
import { commonStatus, gravityOf, plain, ready, via, waiting, withTransition } from '../verdict.js';
import type { Resolution } from './releases.js';

/** Juju's order, the worst first. */
const WORKLOAD_ORDER: Workload['state'][] = ['Blocked', 'Maintenance', 'Waiting', 'Active', 'Terminated', 'Unknown'];

export interface ApplicationFindings {
  units: Unit[];
  resolution: Resolution;
  /** What kept this pass from making the units match the spec. */
  obstacle: Verdict | undefined;
  /** The units that a rolling upgrade waits for. */
  awaited: Set<Unit>;
  /** The unit's Machine has yet to look at its latest spec, so a `Stalled` that came from there is out of date. */
  hasStaleMachine(unit: Unit): boolean;
  /** It has relations, and has not been seen to rest with nothing on its way to it. */
  isCatchingUp(unit: Unit): boolean;
  /** A Unit's Ready may be older than an edit of `expose`. */
  firewallOf(unit: Unit): FirewallNews | undefined;
  /** How many units it should have. */
  replicas: number;
  subordinate: boolean;
  leader: string | undefined;
  leaderStatus: SharedData['status'];
  record: ApplicationRecord | undefined;
  paused: boolean;
}

interface Judged {
  unit: Unit;
  verdict: Verdict;
}

export function deriveApplicationStatus(
  application: Application,
  findings: ApplicationFindings,
  now: string,
): ApplicationStatus {
  const numbered = findings.units.map((unit) => ({ unit, number: numberOf(unit) }));
  const units = numbered.sort((a, b) => a.number - b.number).map(({ unit }) => unit);
  const live = units.filter((unit) => !isDeleting(unit));
  const firewalls = units.map((unit) => findings.firewallOf(unit));
  const remark = firewalls.find((each) => each?.remark)?.remark;
  const judged = units.map((unit, index) => ({ unit, verdict: judge(unit, findings, firewalls[index]) }));
  const readyReplicas = judged.filter(({ verdict }) => verdict.state === 'Ready').length;
  const leaderStatus = live.length > 0 ? findings.leaderStatus : undefined;
  const workload = leaderStatus ?? worstWorkload(live);
  const peers = Object.entries(findings.record?.peers ?? {}).map(([endpoint, peer]) => ({
    id: peer.id,
    endpoint,
    interface: peer.interface.toWellFormed(),
  }));
  const verdict = isDeleting(application)
    ? deletionVerdict(judged, findings.obstacle)
    : (findings.resolution.problem ?? livingVerdict(judged, { ...findings, leaderStatus }, workload));
  return {
    ...commonStatus(application, withFirewall(verdict, { remark }), { now, paused: findings.paused }),
    replicas: live.length,
    readyReplicas,
    selector: `${labels.application}=${application.metadata.name}`,
    workload: withTransition(application.status.workload, workload, now),
    version: live.find(({ status }) => status.version)?.status.version,
    charmDigest: findings.resolution.content?.digest,
    leader: findings.leader,
    subordinate: findings.subordinate || undefined,
    peers: peers.length > 0 ? peers : undefined,
    handledRetry: handledRetryOf(application, findings.record),
  };
}

/** A Unit's own Ready may be older than the Application's spec, so it counts only for the release that it names. */
function judge(unit: Unit, findings: ApplicationFindings, firewall: FirewallNews | undefined): Verdict {
  const verdict = verdictOf(unit.status.conditions);
  if (isDeleting(unit)) return verdict?.state === 'Reconciling' ? verdict : waiting('Deleting', 'being removed');
  if (!verdict) return waiting('Provisioning', 'being set up');
  if (verdict.state === 'Stalled' && findings.hasStaleMachine(unit)) return { ...verdict, state: 'Reconciling' };
  if (verdict.state !== 'Ready') return verdict;
  const lag = lagBehind(unit.status, findings.resolution.release) ?? firewall?.obstacle;
  return lag ?? (findings.isCatchingUp(unit) ? waiting('RunningHooks', 'catching up with its relations') : verdict);
}

/** Why a unit that has run its hooks for `delivered` is not Ready for `release`, if so. */
export function lagBehind(
  delivered: { charmDigest?: string | undefined; configHash?: string | undefined },
  release: Release | undefined,
): Verdict | undefined {
  if (release && delivered.charmDigest !== release.charmDigest) return waiting('RunningHooks', 'the charm has changed');
  if (release && delivered.configHash !== release.configHash) return waiting('RunningHooks', 'the config has changed');
  return undefined;
}

export function workloadVerdict({ state, message }: Pick<Workload, 'state' | 'message'>): Verdict {
  if (state === 'Active' || state === 'Unknown') return ready(message || 'all hooks have run');
  if (state === 'Terminated') return waiting('Deleting', 'the workload is removed');
  return waiting(`Workload${state}`, message || `the charm says ${state.toLowerCase()}, and gives no reason`);
}

/** The unit that best explains why the Application is not Ready. */
function worstOf(judged: Judged[]): Verdict | undefined {
  const urgency = ({ unit, verdict }: Judged): number =>
    gravityOf(verdict) || (unit.status.agent?.state === 'Executing' ? 0 : -1);
  const unready = judged.filter(({ verdict }) => verdict.state !== 'Ready');
  const worst = unready.reduce<Judged | undefined>((a, b) => (a && urgency(a) >= urgency(b) ? a : b), undefined);
  return worst && via(jujuName(worst.unit), worst.verdict);
}

const isFailure = (verdict: Verdict | undefined): boolean =>
  gravityOf(verdict) > 0 && verdict?.reason !== 'WorkloadBlocked';

/** A unit that has not failed, and yet may keep the rest from their turn for ever. */
function upgradeHoldout(judged: Judged[], awaited: Set<Unit>): Verdict | undefined {
  const lasting = ['WorkloadBlocked', 'WorkloadMaintenance', 'Paused'];
  const worst = worstOf(judged.filter(({ unit, verdict }) => awaited.has(unit) && lasting.includes(verdict.reason)));
  return worst && { ...worst, message: plain(`the upgrade waits for ${worst.message}`) };
}

function livingVerdict(
  judged: Judged[],
  { replicas, obstacle, leaderStatus, awaited }: ApplicationFindings,
  workload: { message: string },
): Verdict {
  // These hold up all that the Application does, a lost unit's replacement too, and none of its units would show them.
  if (obstacle?.reason === 'RestoreIncomplete' || obstacle?.reason === 'RecordUnusable') return obstacle;
  const isHalted = obstacle?.reason === 'WriteRefused';
  const said = leaderStatus && via('its leader says', workloadVerdict(leaderStatus));
  const ofUnits = worstOf(judged);
  const gravest = !obstacle && gravityOf(said) > gravityOf(ofUnits) ? said : ofUnits;
  const worst = isFailure(gravest) ? gravest : (upgradeHoldout(judged, awaited) ?? gravest);
  if (worst && (worst.state === 'Stalled' || !obstacle || (isFault(worst.reason) && !isHalted))) return worst;
  if (obstacle) return obstacle;
  if (judged.length !== replicas) return waiting('Scaling', `has ${judged.length} of ${replicas} units`);
  if (said && said.state !== 'Ready') return said;
  return ready(replicas > 0 && workload.message ? workload.message : `${replicas} of ${replicas} units are ready`);
}

function deletionVerdict(judged: Judged[], obstacle: Verdict | undefined): Verdict {
  const worst = worstOf(judged);
  if (obstacle ?? !worst) return obstacle ?? waiting('Deleting', 'deleting');
  const reason = worst && isFault(worst.reason) ? worst.reason : 'Deleting';
  return { ...waiting('Deleting', `deletion waits for ${worst?.message}`), reason };
}

function worstWorkload(units: Unit[]): Pick<Workload, 'state' | 'message'> {
  const workloads = units.flatMap(({ status }) => status.workload ?? []);
  const worst = WORKLOAD_ORDER.map((state) => workloads.find((each) => each.state === state)).find(Boolean);
  return { state: worst?.state ?? 'Unknown', message: worst?.message ?? '' };
}
