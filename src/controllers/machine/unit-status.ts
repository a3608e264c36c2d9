import type { Workload } from '../../api/fields.js';
import { annotations, FINALIZER } from '../../api/names.js';
import { isFailing, ranOn, type Unit, type UnitAgentStatus, type UnitStatus } from '../../api/unit.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { isDeleting } from '../../kube/objects.js';
import { unitId } from '../../model/goal.js';
import { describeWork, type UnitReport } from '../../protocol/report.js';
import type { Resolution } from '../application/releases.js';
import { lagBehind, workloadVerdict } from '../application/status.js';
import { type FirewallNews, withFirewall } from '../firewall/status.js';
import { commonStatus, lastFailureOf, plain, ready, stalled, steady, waiting, withTransition } from '../verdict.js';
import type { LockView } from './lock.js';

export interface UnitFacts {
  /** Why its Machine cannot run it, if so, and whether that is a failure. */
  machine: { verdict: Verdict; failed: boolean; lost: boolean } | undefined;
  /** The agent is expected, and has not reported since the operator started. */
  unheard: boolean;
  report: UnitReport | undefined;
  /** The retry that last found its state unreadable. */
  retriedInVain: string | undefined;
  lock: LockView | undefined;
  /** The unit that is next for the lock has just been admitted, so another report is on its way. */
  isLockPassing: boolean;
  resolution: Resolution;
  /** It waits for its turn in a rolling upgrade. */
  heldBack: boolean;
  /** Its Application has lost its leader, and has no new one yet. */
  leaderless: boolean;
  /** Why its last commit could not be stored, or its goal cannot be sent. */
  refusal: Verdict | undefined;
  stuckSubordinate: Verdict | undefined;
  firewall: FirewallNews | undefined;
  paused: boolean;
}

type AgentState = Pick<UnitAgentStatus, 'state' | 'message'>;

export function deriveUnitStatus(unit: Unit, facts: UnitFacts, now: string): UnitStatus {
  const { status: previous } = unit;
  const { report } = facts;
  const shown = isFailing(unit) ? previous.lastFailure?.message : undefined;
  const hookFailure = report?.failure && waiting('HookFailed', steady(shown, plain(report.failure.message)));
  const agent = agentState(unit, facts, hookFailure);
  const living = withFirewall(livingVerdict(unit, facts, agent, hookFailure), facts.firewall);
  const verdict = isDeleting(unit) ? deletionVerdict(unit, facts, agent, hookFailure) : living;
  const told = report ?? previous;
  const passedOver = told.charmDigest === previous.charmDigest && (facts.heldBack || previous.passedOver);
  return {
    agent: withTransition(previous.agent, agent, now),
    workload: withTransition(previous.workload, workloadState(unit, facts, agent), now),
    version: told.version && plain(told.version),
    charmDigest: told.charmDigest?.toWellFormed(),
    passedOver: passedOver || undefined,
    configHash: told.configHash?.toWellFormed(),
    ports: told.ports?.length ? told.ports.map(plain) : undefined,
    portEndpoints: told.portEndpoints && plainEndpoints(told.portEndpoints),
    lastFailure: lastFailureOf(unit, facts.machine?.failed ? facts.machine.verdict : hookFailure, now),
    handledRetry: (facts.retriedInVain ?? told.handledRetry)?.toWellFormed(),
    handledSkipHook: told.handledSkipHook?.toWellFormed(),
    ...commonStatus(unit, verdict, { now, paused: facts.paused }),
  };
}

function plainEndpoints(byRange: Record<string, string[]>): Record<string, string[]> {
  return Object.fromEntries(Object.entries(byRange).map(([range, endpoints]) => [plain(range), endpoints.map(plain)]));
}

function agentState(
  unit: Unit,
  { machine, unheard, report, lock, isLockPassing }: UnitFacts,
  hookFailure: Verdict | undefined,
): AgentState {
  const previous = unit.status.agent;
  if (machine)
    return {
      state: machine.lost && ranOn(unit) !== undefined ? 'Lost' : 'Allocating',
      message: machine.verdict.message,
    };
  if (unheard && previous) return previous;
  const allocating: AgentState = { state: 'Allocating', message: 'waiting for the agent to take the unit on' };
  if (!report) return allocating;

  if (lock?.holder.id === unitId(unit)) {
    // Admission takes one write, and the report after it says Executing.
    if (lock.holder.awaitsAdmission) return previous?.state === 'Waiting' ? previous : allocating;
    return { state: 'Executing', message: `running ${describeWork(lock.holder.hook)}${lock.duration}` };
  }
  if (hookFailure) return { state: 'Error', message: hookFailure.message };
  const wanted = lock?.waiters.get(unitId(unit));
  if (lock && wanted !== undefined) {
    // Or each admission on a machine would cost a write for every unit there.
    if (isLockPassing && previous?.state === 'Waiting') return previous;
    const holder = `${lock.holder.name} holds the machine lock, running ${describeWork(lock.holder.hook)}${lock.duration}`;
    return { state: 'Waiting', message: `waiting to run ${wanted}: ${holder}` };
  }
  if (report.admitted) return { state: 'Idle', message: '' };
  return report.phase === 'fetching' ? { state: 'Allocating', message: 'fetching the charm' } : allocating;
}

function workloadState(
  unit: Unit,
  { unheard, report }: UnitFacts,
  agent: AgentState,
): Pick<Workload, 'state' | 'message'> {
  if (agent.state === 'Lost') return { state: 'Unknown', message: 'the agent is lost' };
  if (report?.admitted) return report.workload;
  const isKnown = unheard || ranOn(unit) !== undefined;
  return (isKnown ? unit.status.workload : undefined) ?? { state: 'Waiting', message: 'not installed yet' };
}

function livingVerdict(unit: Unit, facts: UnitFacts, agent: AgentState, hookFailure: Verdict | undefined): Verdict {
  const { report, resolution } = facts;
  const { release, problem } = resolution;
  if (!unit.spec) return stalled('InvalidSpec', unit.invalid);
  if (problem?.reason === 'ApplicationNotFound') return problem;
  if (facts.machine) return facts.machine.verdict;
  if (facts.refusal && !hookFailure) return facts.refusal;
  const previous = verdictOf(unit.status.conditions);
  if (facts.unheard && previous) return (previous.state === 'Ready' && lagBehind(unit.status, release)) || previous;
  if (hookFailure) return hookFailure;
  // A unit that has a release keeps it while its Application's spec cannot work. One that has none must wait.
  if (!report || report.phase === 'new')
    return problem ? { ...problem, state: 'Reconciling' } : waiting('RunningHooks', agent.message);
  if (report.fetchError !== undefined)
    return waiting('CharmFetchFailed', `the agent cannot fetch the charm: ${report.fetchError}`);
  if (report.phase === 'settled' && facts.heldBack)
    return waiting('WaitingToUpgrade', 'waiting for its turn to upgrade');
  if (unit.spec.principalRef && agent.state === 'Allocating' && report.phase === 'busy') {
    return waiting('WaitingForPrincipal', `waiting for ${unit.spec.principalRef.name} to install`);
  }
  // A task that waits for the lock leaves the unit Ready, and `kubectl get` shows this message alone.
  const isQueued = agent.state === 'Waiting' && ['Active', 'Unknown'].includes(report.workload.state);
  if (report.phase === 'settled' && isQueued) return lagBehind(report, release) ?? ready(agent.message);
  if (report.phase === 'settled') return lagBehind(report, release) ?? workloadVerdict(report.workload);
  const owed = facts.leaderless ? "has hooks to run, once the last leader's lease has run out" : 'has hooks to run';
  return waiting(agent.state === 'Waiting' ? 'WaitingForLock' : 'RunningHooks', agent.message || owed);
}

function deletionVerdict(
  unit: Unit,
  { machine, unheard, report, refusal, stuckSubordinate }: UnitFacts,
  agent: AgentState,
  hookFailure: Verdict | undefined,
): Verdict {
  const force = `${annotations.forceDelete}=true`;
  const because = ({ reason }: Verdict, message: string): Verdict => ({ ...waiting('Deleting', message), reason });
  if (!unit.metadata.finalizers.includes(FINALIZER))
    return waiting('Deleting', `waiting for the finalizer ${unit.metadata.finalizers[0]}`);
  if (ranOn(unit) === undefined) return waiting('Deleting', 'it has run no hook, and needs no teardown');
  if (machine)
    return because(
      machine.verdict,
      `its teardown hooks need the agent: ${machine.verdict.message}; ${force} skips them`,
    );
  const previous = verdictOf(unit.status.conditions);
  if (unheard && previous && unit.status.observedGeneration === unit.metadata.generation) return previous;
  if (hookFailure)
    return because(hookFailure, `${hookFailure.message}; ${annotations.skipHook} or ${force} gets past it`);
  if (refusal) return because(refusal, refusal.message);
  if (report?.phase === 'dead')
    return waiting('Deleting', `it waits for ${stuckSubordinate?.message ?? 'its subordinates to leave'}`);
  const isAtWork = agent.state === 'Executing' || agent.state === 'Waiting';
  return waiting('Deleting', isAtWork ? agent.message : 'waiting for the agent to run its teardown hooks');
}
