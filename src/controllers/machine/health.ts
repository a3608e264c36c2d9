import type { InstanceStatus, Machine, MachineAgentStatus } from '../../api/machine.js';
import { annotations } from '../../api/names.js';
import { conditionOf, holds } from '../../api/resource.js';
import type { Verdict } from '../../kube/conditions.js';
import { MAX_GOAL_BYTES } from '../../protocol/link.js';
import type { Instance } from '../../providers/provider.js';
import type { Progress, Sighting } from '../instance/progress.js';
import { type Attempt, joinedAttempt, type MachineRecord } from '../records/schemas.js';
import { ready, stalled, waiting } from '../verdict.js';
import type { Agent } from './agent.js';
import type { UpgradeStanding } from './upgrade.js';

export interface MachineFacts {
  machine: Machine;
  record: MachineRecord | undefined;
  progress: Progress | undefined;
  sighting: Sighting | undefined;
  agent: Agent;
  /** Why no instance can be asked for, and the fingerprint of what one would be asked for with. */
  problem: Verdict | undefined;
  inputs: string | undefined;
  /** Its Cloud is paused. */
  pause: Verdict | undefined;
  /** The agent was given a CA that the gateway no longer has. */
  lostAuthority: boolean;
  /** The goal lacks a charm that is being read, as after a restart. */
  awaitsCharm: () => boolean;
  upgrade?: UpgradeStanding | undefined;
}

/** How a Machine is, deletion aside. Its Units take their cause from this. */
export interface Health {
  instance: Omit<InstanceStatus, 'lastTransitionTime'>;
  agent: Omit<MachineAgentStatus, 'lastTransitionTime'>;
  sshHostKeys?: string[] | undefined;
  verdict: Verdict;
  /** The verdict tells of something that went wrong, not of something that is missing or under way. */
  failed: boolean;
}

export function deriveHealth(facts: MachineFacts): Health {
  const { record, machine } = facts;
  if (record?.gone !== undefined) {
    return {
      instance: { state: 'Gone', message: record.gone, id: machine.status.instance?.id },
      agent: { state: 'Down', message: 'its instance is gone', version: machine.status.agent?.version },
      verdict: stalled('InstanceGone', record.gone),
      failed: true,
    };
  }
  const joined = joinedAttempt(record);
  if (!joined) return beforeJoining(facts);
  const keys = facts.agent.report ? facts.agent.report.sshHostKeys : machine.status.sshHostKeys;
  return { ...afterJoining(facts, joined), sshHostKeys: keys?.length ? keys : undefined };
}

/** What is known of the attempt's instance: from the cloud, or else from the status that an earlier process wrote. */
export function detailsOf(
  { machine, sighting }: Pick<MachineFacts, 'machine' | 'sighting'>,
  attempt: Attempt | undefined,
): Partial<InstanceStatus> {
  const id = attempt?.ended ? undefined : attempt?.instance?.id;
  const previous = machine.status.instance?.id === id ? machine.status.instance : undefined;
  const source: Partial<Pick<Instance, 'zone' | 'hardware' | 'addresses'>> = sighting?.instance ?? previous ?? {};
  if (id === undefined) return {};
  return {
    id,
    zone: source.zone,
    hardware: source.hardware,
    addresses: source.addresses?.length ? source.addresses : undefined,
  };
}

function beforeJoining(facts: MachineFacts): Health {
  const { machine, record, sighting } = facts;
  const attempt = record?.attempt?.ended ? undefined : record?.attempt;
  const details = detailsOf(facts, attempt);
  const obstacle = obstacleOf(facts, attempt);
  if (obstacle?.failed) {
    // A container that was refused may yet be made once its host changes, so its agent stays pending.
    const gaveUp = obstacle.verdict.state === 'Stalled' && (!machine.spec?.hostRef || record?.failure?.gaveUp);
    return {
      instance: { state: 'ProvisioningError', message: obstacle.verdict.message, ...details },
      agent: gaveUp ? { state: 'Error', message: 'provisioning has given up' } : { state: 'Pending', message: '' },
      ...obstacle,
    };
  }
  const pending = (state: InstanceStatus['state'], message: string, verdict: Verdict): Health => ({
    instance: { state, message, ...details },
    agent: { state: 'Pending', message: '' },
    verdict,
    failed: false,
  });
  if (obstacle) return pending('Pending', obstacle.verdict.message, obstacle.verdict);
  const asking = waiting('Provisioning', 'waiting for the cloud to make an instance');
  if (!attempt?.instance) return pending(attempt ? 'Allocating' : 'Pending', '', asking);
  const previous = machine.status.instance?.id === attempt.instance.id ? machine.status.instance : undefined;
  const seen =
    sighting?.instance?.state === 'running' || sighting?.instance?.state === 'starting' ? sighting.instance : undefined;
  const isRunning = seen ? seen.state === 'running' : previous?.state === 'Running';
  const message = seen?.message ?? (previous?.state === 'ProvisioningError' ? '' : (previous?.message ?? ''));
  return isRunning
    ? pending('Running', message, waiting('WaitingForAgent', 'waiting for the agent to join'))
    : pending('Allocating', message, asking);
}

/** A failure counts only for the inputs that it happened with, so an edit is never answered with the old cause. */
function obstacleOf(facts: MachineFacts, attempt: Attempt | undefined): Pick<Health, 'verdict' | 'failed'> | undefined {
  const { machine, record, progress, problem, inputs, pause } = facts;
  if (problem && !attempt?.instance) return { verdict: problem, failed: problem.state === 'Stalled' };
  const isCurrent = (setback: { inputs: string }): boolean => (inputs ?? setback.inputs) === setback.inputs;
  const failure = record?.failure && isCurrent(record.failure) ? record.failure : undefined;
  if (pause && !attempt?.instance && !failure?.gaveUp) return { verdict: pause, failed: false };
  if (progress?.refusal && isCurrent(progress.refusal)) return { verdict: progress.refusal.verdict, failed: true };
  if (progress?.destroyFailure && !failure) return { verdict: progress.destroyFailure.verdict, failed: true };
  if (failure) return { verdict: (failure.gaveUp ? stalled : waiting)(failure.reason, failure.message), failed: true };

  // A refusal is kept in memory alone. After a restart, the one in status stands until the cloud has been asked again.
  const previous = conditionOf(machine, 'Provisioned');
  const isUnchanged = machine.status.observedGeneration === machine.metadata.generation && progress?.tried === false;
  if (!isUnchanged || attempt?.instance || !previous) return undefined;
  // With neither a problem nor inputs, the credentials are still being read.
  if (inputs === undefined && previous.reason === 'CredentialsNotFound')
    return { verdict: waiting('CredentialsNotFound', previous.message), failed: false };
  if (machine.status.instance?.state !== 'ProvisioningError') return undefined;
  const state = holds(machine, 'Stalled') ? 'Stalled' : 'Reconciling';
  return { verdict: { state, reason: previous.reason, message: previous.message }, failed: true };
}

function afterJoining(facts: MachineFacts, attempt: Attempt): Health {
  const { machine, agent } = facts;
  const instance = { ...instanceAfterJoining(facts, attempt), ...detailsOf(facts, attempt) };
  const running = {
    version: agent.report?.version ?? machine.status.agent?.version,
    build: (agent.presence === 'connected' && agent.installed?.build.agent.slice(0, 12)) || machine.status.agent?.build,
    failedUpgrade: facts.upgrade?.failedUpgrade,
  };
  const previous = machine.status.agent?.state;
  const isDown =
    agent.presence === 'down' || instance.state === 'Stopped' || (agent.presence === 'expected' && previous === 'Down');
  const tooLarge = goalTooLarge(facts);
  if (isDown) {
    const verdict = tooLarge ?? downVerdict(facts, instance);
    const message = [verdict.message, agent.presence === 'down' && facts.upgrade?.whileDown].filter(Boolean).join('; ');
    return { instance, agent: { state: 'Down', message, ...running }, verdict, failed: true };
  }
  return agent.presence === 'connected' || previous === 'Started'
    ? {
        instance,
        agent: { state: 'Started', message: remarksOn(facts), ...running },
        verdict: tooLarge ?? ready('the agent is connected'),
        failed: tooLarge !== undefined,
      }
    : {
        instance,
        agent: { state: 'Pending', message: '' },
        verdict: tooLarge ?? waiting('WaitingForAgent', 'waiting for the agent to join'),
        failed: tooLarge !== undefined,
      };
}

function goalTooLarge({
  machine,
  awaitsCharm,
  agent: { presence, withheldGoalBytes },
}: MachineFacts): Verdict | undefined {
  if (withheldGoalBytes === undefined) {
    // The last finding stands until there is a link and a whole goal to measure.
    const shown = conditionOf(machine, 'AgentConnected');
    const stands = shown?.reason === 'GoalTooLarge' && (presence === 'expected' || awaitsCharm());
    return stands ? stalled('GoalTooLarge', shown.message) : undefined;
  }
  const [size, limit] = [withheldGoalBytes, MAX_GOAL_BYTES].map((bytes) => Math.ceil(bytes / 2 ** 20));
  return stalled(
    'GoalTooLarge',
    `its units' config, their leaders' data and its open Tasks take ${size} MiB, and the limit is ${limit} MiB; its agent is told nothing new until there is less`,
  );
}

/** What is amiss with an agent that runs its units all the same. */
function remarksOn({ machine, agent: { report }, upgrade }: MachineFacts): string {
  // Until the agent has spoken to this operator, what an earlier one wrote stands.
  if (!report)
    return upgrade?.message ?? (machine.status.agent?.failedUpgrade ? '' : (machine.status.agent?.message ?? ''));
  const keys = report.keysError && `cannot set the authorized keys: ${report.keysError}`;
  return [upgrade?.message, keys].filter(Boolean).join('; ');
}

function instanceAfterJoining(
  { machine, sighting, agent }: MachineFacts,
  attempt: Attempt,
): Pick<InstanceStatus, 'state' | 'message'> {
  const { instance: last } = machine.status;
  const isKnown = last && last.id === attempt.instance?.id && ['Running', 'Stopped', 'Unknown'].includes(last.state);
  const previous = isKnown ? { state: last.state, message: last.message } : { state: 'Running' as const, message: '' };
  const seen = sighting?.instance;
  if (seen?.state === 'running' || seen?.state === 'starting') return { state: 'Running', message: seen.message };
  // A live agent is better evidence than a cloud that is slow or cannot be asked.
  if (agent.presence === 'connected')
    return previous.state === 'Running' ? previous : { state: 'Running', message: '' };
  if (!sighting || seen?.state === 'gone') return previous;
  if (seen && seen.state !== 'unknown') return { state: 'Stopped', message: seen.message };
  return agent.presence === 'down' ? { state: 'Unknown', message: sighting.error ?? seen?.message ?? '' } : previous;
}

function downVerdict(
  { lostAuthority }: MachineFacts,
  { state, message }: Pick<InstanceStatus, 'state' | 'message'>,
): Verdict {
  const detail = message ? `: ${message}` : '';
  if (state === 'Stopped') return waiting('InstanceStopped', `the instance is stopped${detail}`);
  if (state === 'Unknown')
    return waiting('InstanceUnknown', `the agent is not connected, and the cloud cannot say why${detail}`);
  if (!lostAuthority) return waiting('AgentDown', 'the agent is not connected, though the instance is running');
  return waiting(
    'AgentDown',
    `the agent cannot connect, since the gateway's keys were lost; restore the Secret billet-gateway-ca, or put its new tls.crt in the caCertificate of /var/lib/juju/boot.json on the machine and restart the agent, or delete this Machine with ${annotations.forceDelete}`,
  );
}
