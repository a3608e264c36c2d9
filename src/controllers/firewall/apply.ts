import { machineKind } from '../../api/machine.js';
import { ProviderError } from '../../providers/error.js';
import { refusal } from '../cloud/session.js';
import { fingerprint } from '../fingerprint.js';
import { type Attempt, changeAttempt, type Ingress, joinedAttempt } from '../records/schemas.js';
import { isInstancePaused, type Situation, situationOf } from '../situation.js';
import { plain, steady, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { toIngressRule } from './rules.js';
import { nextDriftCheck, nextTry } from './timing.js';
import { unsettledAskers, wantedRules } from './wanted.js';

/** More than any cloud takes for one instance, and few enough for a record. */
const MAX_RULES = 1000;

/** A step of the Machine's pass, which sees every change that matters here and may not wait on a cloud. */
export function noticeFirewall(world: World, key: string): void {
  const situation = situationOf(world, key);
  const attempt = situation.record?.attempt;
  if (attempt?.instance && unsettledAskers(attempt.ingress, wantedRules(world, situation)).length > 0)
    world.wake('instance', key);
}

/**
 * Brings an instance's firewall in line, and returns when to look again. It runs in the instance's own pass, so it
 * cannot make a security group behind the back of the sweep.
 */
export async function tendFirewall(world: World, key: string): Promise<number | undefined> {
  const { clock, progress } = world;
  const situation = situationOf(world, key);
  const { record } = situation;
  if (!record?.attempt || !mayTouch(world, situation)) return undefined;
  const { attempt } = record;
  const wanted = wantedRules(world, situation);
  const changing = unsettledAskers(attempt.ingress, wanted);
  if (changing.length === 0 && !attempt.ingress) return undefined;

  const state = progress.ofAttempt(key, record, attempt.key);
  const access = world.clouds.get(situation.cloudKey);
  const inputs = fingerprint([wanted, access.session && access.fingerprint]);
  const turn = (state.firewall ??= { inputs, failures: 0, dueAt: clock.elapsed() + nextDriftCheck() });
  const isUrgent = changing.length > 0 && (turn.failures === 0 || turn.inputs !== inputs);
  if (!isUrgent && turn.dueAt > clock.elapsed()) return turn.dueAt - clock.elapsed();

  const outcome = await apply(world, situation, attempt, wanted, changing).catch(refusal);
  if (outcome === 'later') return undefined;
  const failures = outcome instanceof ProviderError ? turn.failures + 1 : 0;
  let wait = nextDriftCheck();
  if (outcome instanceof ProviderError) {
    await noteFailure(world, situation, attempt, changing, outcome);
    wait = nextTry(failures, outcome);
  }
  state.firewall = { inputs, failures, dueAt: clock.elapsed() + wait };
  return wait;
}

function mayTouch(world: World, situation: Situation): boolean {
  const { key, record, standing, leaving } = situation;
  const attempt = record?.attempt;
  if (!record || !attempt?.instance || attempt.ended || standing !== 'owned') return false;
  if (isInstancePaused(world, situation) || (leaving && world.resources.unitsOnMachine.count(key) === 0)) return false;
  // Before the agent has joined too: SSH is how one finds out why it does not.
  const seen = world.progress.ofAttempt(key, record, attempt.key).sighting?.instance;
  return joinedAttempt(record) !== undefined || seen?.state === 'running';
}

async function apply(
  world: World,
  { key, cloudKey, machine }: Situation,
  attempt: Attempt,
  wanted: Ingress['rules'],
  changing: string[],
): Promise<'done' | 'later'> {
  const rules = [...new Set(Object.values(wanted).flat())].sort();
  if (rules.length > MAX_RULES)
    throw new ProviderError('invalid', `it would need ${rules.length} rules, and the limit is ${MAX_RULES}`);
  const session = machine?.spec?.hostRef ? 'container' : world.clouds.forExisting(cloudKey);
  if (!session) return 'later';
  const isEnforced = session !== 'container' && (await session.has('setIngress'));
  if (isEnforced) {
    await session.requireAccount(attempt.account);
    // Stored first, so that a port opened just before a crash is closed even if nobody wants it by then.
    if (changing.length > 0) await store(world, key, attempt, (ingress) => ({ ...ingress, changing }));
    await session.setIngress({ id: attempt.instance?.id ?? '', key: attempt.key }, rules.map(toIngressRule));
  }
  const settled = { rules: wanted, changing: [], unenforced: !isEnforced || undefined };
  await store(world, key, attempt, () => (rules.length > 0 ? settled : undefined));
  return 'done';
}

/** A failed check for drift is only an Event: the rules were in place, and most likely still are. */
async function noteFailure(
  world: World,
  { key, machine }: Situation,
  attempt: Attempt,
  changing: string[],
  { message }: ProviderError,
): Promise<void> {
  const failure = steady(attempt.ingress?.failure, plain(`cannot set the firewall: ${message}`));
  if (machine) world.events.record(machineKind, machine, 'Warning', waiting('FirewallFailed', failure));
  if (changing.length > 0) await store(world, key, attempt, (ingress) => ({ ...ingress, changing, failure }));
}

function store(
  { resources }: World,
  key: string,
  { key: attemptKey }: Attempt,
  change: (ingress: Ingress) => Ingress | undefined,
): Promise<void> {
  return resources.machineRecords.update(
    key,
    changeAttempt(attemptKey, ({ ingress = { rules: {}, changing: [] } }) => ({ ingress: change(ingress) })),
  );
}
