import { isDeepStrictEqual } from 'node:util';
import { ProviderError } from '../../providers/error.js';
import type { Instance } from '../../providers/provider.js';
import { claimedAttempts } from '../cloud/inventory.js';
import { retryWait } from '../cloud/retry-wait.js';
import { type CloudSession, refusal } from '../cloud/session.js';
import type { Attempt } from '../records/schemas.js';
import { isConnected } from '../situation.js';
import { plain, steady } from '../verdict.js';
import type { World } from '../world.js';
import type { Sighting } from './progress.js';
import { mayBeLagging } from './retire.js';

const MACHINES_PER_MS = 5;

interface Target {
  machine: string;
  id: string;
  attempt: Attempt;
}

/** Asks one Cloud about its instances in a batch: often about those with no live agent, and rarely about the rest. */
export async function pollCloud(world: World, cloudKey: string): Promise<number | undefined> {
  const { clock, progress } = world;
  const targets: Target[] = [];
  for (const [machine, attempt] of claimedAttempts(world, cloudKey))
    if (attempt.instance && !attempt.ended) targets.push({ machine, id: attempt.instance.id, attempt });
  if (targets.length === 0) return void progress.polls.delete(cloudKey);
  const poll = progress.polls.get(cloudKey) ?? { allAt: 0, eagerAt: 0, failures: 0 };
  progress.polls.set(cloudKey, poll);

  const isEager = ({ machine, attempt }: Target): boolean => !isConnected(world, machine, attempt.key);
  const now = clock.elapsed();
  const due = targets.filter(
    (target) => progress.askNow.delete(target.machine) || now >= poll.allAt || (now >= poll.eagerAt && isEager(target)),
  );
  if (due.length > 0) {
    const outcome = await ask(world, cloudKey, due).catch(refusal);
    if (outcome === undefined) return undefined;
    if (outcome instanceof ProviderError) {
      for (const target of due) note(world, target, { error: outcome.message });
      const wait = retryWait(++poll.failures, outcome);
      poll.allAt = poll.eagerAt = clock.elapsed() + wait;
    } else {
      // A question about a few machines must not put off the turn of the others.
      if (now >= Math.min(poll.eagerAt, poll.allAt)) poll.eagerAt = clock.elapsed() + outcome.timing.eagerPollMs;
      if (now >= poll.allAt) poll.allAt = now + outcome.timing.steadyPollMs;
      poll.failures = 0;
    }
  }
  const nextAt = targets.some(isEager) ? Math.min(poll.eagerAt, poll.allAt) : poll.allAt;
  return Math.max(pollGapMs(world, cloudKey), nextAt - clock.elapsed());
}

/** A poll reads the record of each of its Cloud's Machines, so in a large fleet more questions share one. */
export function pollGapMs({ resources }: World, cloudKey: string): number {
  return Math.ceil(resources.attemptsInCloud.count(cloudKey) / MACHINES_PER_MS);
}

async function ask(world: World, cloudKey: string, targets: Target[]): Promise<CloudSession | undefined> {
  const session = world.clouds.forExisting(cloudKey);
  if (!session) return undefined;
  const account = await session.account();
  const here = targets.filter(({ attempt }) => attempt.account === account);
  for (const target of targets.filter(({ attempt }) => attempt.account !== account)) {
    const elsewhere = await session.requireAccount(target.attempt.account).catch(refusal);
    if (elsewhere) note(world, target, { error: elsewhere.message });
  }
  const answers =
    here.length > 0 ? await session.observe(here.map(({ id, attempt }) => ({ id, key: attempt.key }))) : [];
  // An id may name hardware that has passed from one Machine to another.
  const byRef = new Map<string, Instance>(answers.map((instance) => [`${instance.id} ${instance.key}`, instance]));
  for (const target of here) {
    const instance = byRef.get(`${target.id} ${target.attempt.key}`);
    note(
      world,
      target,
      instance ? { instance } : { error: 'the cloud left this instance out of its answer' },
      session.timing.lagMs,
    );
  }
  return session;
}

function note(world: World, { machine, id, attempt }: Target, given: Sighting, lagMs = 0): void {
  const record = world.resources.machineRecords.get(machine);
  // The question took a while, and may have been about an instance that has been replaced since.
  if (record?.attempt?.key !== attempt.key || record.attempt.instance?.id !== id) return;
  const state = world.progress.ofAttempt(machine, record, attempt.key);
  const isDoubtful = mayBeLagging(world, attempt, state, lagMs) || mayHaveAgent(world, machine, attempt);
  if (given.instance?.state === 'gone' && isDoubtful) return;
  state.seen ||= given.instance !== undefined && given.instance.state !== 'unknown';
  const sighting: Sighting = given.instance ? given : { error: steady(state.sighting?.error, plain(given.error)) };
  if (isDeepStrictEqual(sighting, state.sighting)) return;
  state.sighting = sighting;
  const urgent = sighting.instance?.state !== 'running' && sighting.instance?.state !== 'starting';
  world.wake('instance', machine);
  world.wake('machine', machine, { urgent });
}

/** Its agent is connected, or has not yet had the time to dial an operator that has just begun to serve. */
function mayHaveAgent({ links }: World, machine: string, { key, agentKeyHash }: Attempt): boolean {
  const { presence, report } = links.view({ machine, instanceKey: key });
  return presence === 'connected' || (presence === 'expected' && agentKeyHash !== undefined && !report);
}
