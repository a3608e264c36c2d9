import { machineKind } from '../../api/machine.js';
import { AGENT_NODE_FLAGS, annotations } from '../../api/names.js';
import type { Runtime } from '../../artifacts/agent-programs.js';
import { keyOf } from '../../kube/objects.js';
import type { AgentId } from '../../links/links.js';
import { jujuArch } from '../../platform/architecture.js';
import type { Installed, Upgrade } from '../../protocol/build.js';
import { fingerprint } from '../fingerprint.js';
import { joinedAttempt } from '../records/schemas.js';
import { type Situation, situationOf } from '../situation.js';
import { plain } from '../verdict.js';
import type { World } from '../world.js';
import { agentOf } from './agent.js';

/** How many of a model's agents upgrade at once. */
export const UPGRADES_AT_ONCE = 3;

/** One model's agents on their way to the operator's build, by Machine. A model's failure holds up no other. */
export interface AgentRollout {
  waiting: Map<string, { agent: AgentId; upgrade: Upgrade; round: string }>;
  /** With the round that each began in. Once an agent has left to restart, its turn lasts until it is back. */
  turns: Map<string, string>;
  failed: Map<string, UpgradeStanding>;
}

/** What a Machine's status says of its upgrade. */
export interface UpgradeStanding {
  message: string;
  failedUpgrade?: string | undefined;
  /** To add while the agent is down. */
  whileDown?: string;
}

const IN_ITS_TURN: UpgradeStanding = {
  message: 'upgrading, once no hook runs',
  whileDown: `it has not come back from an upgrade, so it keeps one of the model's ${UPGRADES_AT_ONCE} turns until ${annotations.retry} is set here`,
};

/** Notes where this Machine's agent stands, and gives turns to those in its model that wait for one. */
export async function upgradeAgents(world: World, key: string): Promise<void> {
  const { installed } = agentOf(world, situationOf(world, key));
  const runtime = installed?.build.runtime ? await world.programs.runtime(jujuArch(installed.arch)) : undefined;
  const situation = situationOf(world, key);
  // The agent has spoken meanwhile, and so has woken this key again.
  if (agentOf(world, situation).installed !== installed) return;
  const rollout = rolloutOf(world, situation.namespace);
  place(world, rollout, situation, runtime);
  for (const [machine, { agent, upgrade, round }] of rollout.waiting) {
    if (rollout.failed.size > 0 || rollout.turns.size >= UPGRADES_AT_ONCE) break;
    rollout.waiting.delete(machine);
    rollout.turns.set(machine, round);
    world.links.offer(agent, upgrade);
    if (machine !== key) world.wake('machine', machine);
  }
  if (world.resources.machinesIn.count(situation.namespace) === 0) world.agentRollouts.delete(situation.namespace);
}

export function upgradeStanding(world: World, { key, namespace }: Situation): UpgradeStanding | undefined {
  const rollout = world.agentRollouts.get(namespace);
  return rollout?.failed.get(key) ?? (rollout?.turns.has(key) ? IN_ITS_TURN : undefined);
}

/** A failure that an earlier operator saw halts this one too, before that Machine's agent has dialled again. */
function rolloutOf(world: World, namespace: string): AgentRollout {
  let rollout = world.agentRollouts.get(namespace);
  if (rollout) return rollout;
  world.agentRollouts.set(namespace, (rollout = { waiting: new Map(), turns: new Map(), failed: new Map() }));
  for (const { metadata, status } of world.resources.machinesIn.get(namespace)) {
    const { message = '', failedUpgrade } = status.agent ?? {};
    if (failedUpgrade !== undefined) rollout.failed.set(keyOf(metadata), { message, failedUpgrade });
  }
  return rollout;
}

function place(world: World, rollout: AgentRollout, situation: Situation, runtime: Runtime | undefined): void {
  const { key, record, leaving, paused } = situation;
  const { waiting, turns, failed } = rollout;
  const attempt = joinedAttempt(record);
  waiting.delete(key);
  if (!attempt) return void [turns, failed].forEach((each) => each.delete(key));

  const agent = { machine: key, instanceKey: attempt.key };
  const { installed, presence, offered } = world.links.view(agent);
  const round = fingerprint([world.programs.agent, record?.handledRetry]).slice(0, 12);
  if (!failed.get(key)?.failedUpgrade?.startsWith(round)) failed.delete(key);
  if (!installed) return;
  const upgrade = upgradeFor(world, installed, round, runtime);
  if (upgrade && installed.failure?.id === upgrade.id) {
    turns.delete(key);
    return noteFailure(world, rollout, situation, upgrade.id, installed.failure.message);
  }
  failed.delete(key);
  // One that went down as the old build says nothing of the new, whereas a build that leaves machines dead must stop.
  const wentDownBefore = upgrade !== undefined && !installed.restarting;
  if (presence === 'down' && (wentDownBefore || turns.get(key) !== round)) turns.delete(key);
  if (!upgrade) {
    if (presence === 'connected') turns.delete(key);
  } else if (offered !== undefined && !installed.restarting) {
    // An offer lapses with its link, so an agent that is back without an outcome queues again.
    if (offered !== upgrade.id) turns.delete(key);
    if (!turns.has(key) && !leaving && !paused) waiting.set(key, { agent, upgrade, round });
  }
}

/** A machine keeps its runtime if the operator has none for it. */
function upgradeFor(
  { programs: { agent } }: World,
  { build }: Installed,
  round: string,
  offered: Runtime | undefined,
): Upgrade | undefined {
  const runtime = offered?.node ?? build.runtime;
  if (build.agent === agent && build.runtime === runtime) return undefined;
  const id = round + (runtime?.slice(0, 12) ?? '');
  return { id, build: { agent, runtime }, libatomic: offered?.libatomic, flags: AGENT_NODE_FLAGS };
}

function noteFailure(
  world: World,
  { failed }: AgentRollout,
  { key, machine }: Situation,
  id: string,
  why: string,
): void {
  const message = plain(
    `the upgrade failed, so this model's agents stay as they are until ${annotations.retry} is set here: ${why}`,
  );
  if (machine && failed.get(key)?.failedUpgrade !== id)
    world.events.record(machineKind, machine, 'Warning', { reason: 'UpgradeFailed', message });
  failed.set(key, { message, failedUpgrade: id });
}
