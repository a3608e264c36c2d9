import type { LockStatus, Machine, MachineStatus } from '../../api/machine.js';
import { annotations } from '../../api/names.js';
import { isFault } from '../../api/reasons.js';
import { finding, type Verdict } from '../../kube/conditions.js';
import { isDeleting } from '../../kube/objects.js';
import { fingerprint } from '../fingerprint.js';
import { type FirewallNews, withFirewall } from '../firewall/status.js';
import { handledRetryOf } from '../records/ownership.js';
import { joinedAttempt, type MachineRecord } from '../records/schemas.js';
import { commonStatus, lastFailureOf, ready, waiting, withTransition } from '../verdict.js';
import type { Health } from './health.js';

export interface MachineFindings {
  record: MachineRecord | undefined;
  health: Health;
  lock: LockStatus | undefined;
  /** The unit or container that best explains why deletion waits, and what it says. */
  holdout: { name: string; verdict: Verdict } | undefined;
  destroyFailure: Verdict | undefined;
  /** The API server's refusal of a write that this pass needed. */
  refusal: Verdict | undefined;
  firewall: FirewallNews | undefined;
  paused: boolean;
  /** It was made for an Application that no longer exists, and has no units. */
  leftOver: boolean;
}

export function deriveMachineStatus(machine: Machine, findings: MachineFindings, now: string): MachineStatus {
  const { record, health, lock, refusal, paused } = findings;
  const { instance, agent } = health;
  const verdict =
    refusal ??
    (isDeleting(machine)
      ? deletionVerdict(findings)
      : withFirewall(livingVerdict(machine, findings), findings.firewall));
  const isProvisioned = ['Running', 'Stopped', 'Unknown'].includes(instance.state);
  const others = [
    finding('Provisioned', isProvisioned, isProvisioned ? ready('it has an instance') : health.verdict),
    finding(
      'AgentConnected',
      agent.state === 'Started',
      agent.state === 'Down' || agent.state === 'Started'
        ? health.verdict
        : waiting('WaitingForAgent', 'the agent has not joined'),
    ),
  ];
  return {
    id: record?.machineId ?? machine.status.id,
    instance: withTransition(machine.status.instance, instance, now),
    agent: withTransition(machine.status.agent, { ...agent, version: agent.version?.toWellFormed() }, now),
    sshHostKeys: health.sshHostKeys,
    lock,
    lastFailure: lastFailureOf(machine, findings.destroyFailure ?? (health.failed ? health.verdict : undefined), now),
    handledRetry: handledRetryOf(machine, record),
    ...commonStatus(machine, verdict, { now, paused, others }),
  };
}

function livingVerdict({ spec }: Machine, { record, leftOver, health: { verdict } }: MachineFindings): Verdict {
  if (verdict.state === 'Ready' && leftOver)
    return ready(
      `${verdict.message}; it has no units and its Application is gone, so delete it unless a restore is under way`,
    );
  const attempt = joinedAttempt(record);
  if (verdict.state !== 'Ready' || !attempt || attempt.needs === fingerprint(spec ?? null)) return verdict;
  return ready(`${verdict.message}; the spec has changed since this instance was made, and applies to the next one`);
}

function deletionVerdict({ holdout, destroyFailure }: MachineFindings): Verdict {
  if (holdout) {
    const { reason, message } = holdout.verdict;
    return {
      ...waiting('Deleting', `deletion waits for ${holdout.name}: ${message}`),
      reason: isFault(reason) ? reason : 'Deleting',
    };
  }
  if (!destroyFailure) return waiting('Deleting', 'destroying the instance');
  return waiting('DestroyFailed', `${destroyFailure.message}; ${annotations.keepInstance}=true leaves it running`);
}
