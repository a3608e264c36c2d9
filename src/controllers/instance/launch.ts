import type { Space } from '../../api/cloud.js';
import { splitExclusions, withDefaults } from '../../api/constraints.js';
import { type Machine, machineKind, type MachineSpec } from '../../api/machine.js';
import { isDeleting } from '../../kube/objects.js';
import type { BootConfig } from '../../protocol/link.js';
import { ProviderError } from '../../providers/error.js';
import { type Instance, MAX_CANDIDATES, type Needs } from '../../providers/provider.js';
import { PATIENT_MS, retryWait } from '../cloud/retry-wait.js';
import { JOIN_TOKEN_PREFIX } from '../cloud/scrub.js';
import { type CloudSession, refusal, verdictFor } from '../cloud/session.js';
import { cloudNameOf } from '../container/host.js';
import { fingerprint, randomId } from '../fingerprint.js';
import type { Attempt, MachineRecord } from '../records/schemas.js';
import { isInstancePaused, situationOf } from '../situation.js';
import { steady } from '../verdict.js';
import type { World } from '../world.js';
import { pendingIdOf } from './pending.js';
import type { AttemptProgress } from './progress.js';
import { type Source, sourceOf } from './source.js';
import { userData } from './user-data.js';

const MAX_REFUSALS_SHOWN = 3;

export interface Launching {
  key: string;
  machine: Machine;
  spec: MachineSpec;
  record: MachineRecord;
  source: Source;
}

/** Takes one step towards an instance that the cloud has accepted. A refusal is retried without end, with backoff. */
export async function launch(world: World, launching: Launching): Promise<number | undefined> {
  const { key, machine, record, source } = launching;
  const { clock, events, metrics } = world;
  const progress = world.progress.of(key, record);
  const earlier = progress.refusal?.inputs === source.inputs ? progress.refusal : undefined;
  if (earlier && earlier.retryAt > clock.elapsed()) return earlier.retryAt - clock.elapsed();

  const step = record.attempt ? create(world, launching, record.attempt) : openAttempt(world, launching);
  const outcome = await step.catch(refusal);
  if (!(outcome instanceof ProviderError)) return outcome;

  const verdict = verdictFor(outcome);
  const shown = earlier?.verdict.message ?? (progress.tried ? undefined : machine.status.instance?.message);
  verdict.message = steady(shown, verdict.message);
  const count = (earlier?.count ?? 0) + 1;
  // What cannot work is looked at again too, rarely: the missing image or zone may have been added since.
  const wait = outcome.kind === 'invalid' ? PATIENT_MS : retryWait(count, outcome, PATIENT_MS);
  progress.refusal = { verdict, count, inputs: source.inputs, retryAt: clock.elapsed() + wait };
  progress.tried = true;
  metrics.provisioningAttempts.inc({ result: verdict.reason });
  events.record(machineKind, machine, 'Warning', verdict);
  world.wake('machine', key, { urgent: true });
  return wait;
}

/** Nothing has happened meanwhile that forbids making this instance. */
function isStillWanted(world: World, { key, source }: Launching): boolean {
  const situation = situationOf(world, key);
  const { machine, namespace, leaving } = situation;
  if (!machine || leaving || isInstancePaused(world, situation) || world.resources.model(namespace).closing)
    return false;
  const units = world.resources.unitsOnMachine.get(key);
  const isAbandoned = units.length > 0 && units.every((unit) => unit.spec?.ownsMachine && isDeleting(unit));
  return !isAbandoned && sourceOf(world, machine).inputs === source.inputs;
}

async function openAttempt(world: World, launching: Launching): Promise<undefined> {
  const { key, spec, record, source } = launching;
  const { session } = source.cloud;
  const constraints = withDefaults(spec.constraints, source.cloud.spec.constraints);
  const needs = needsOf({ ...spec, constraints }, source.cloud.spec.spaces ?? []);
  const account = await session.account();
  const plan = await session.plan(needs);
  if (plan.length === 0) throw new ProviderError('invalid', 'the cloud has nothing that meets the constraints');
  const joinToken = JOIN_TOKEN_PREFIX + randomId(48);
  // Before a zone is taken, since it may throw.
  // A local instance does not read it, so there it is not worth storing.
  const script = source.cloud.spec.local ? undefined : userData(bootConfig(world, key, joinToken), source.cloud.spec);
  const candidates = world.progress.spread.order(world, key, situationOf(world, key).cloudKey, plan, record.failure);
  const attempt: Attempt = {
    key: randomId(16),
    cloud: cloudNameOf({ spec }) ?? '',
    account,
    needs: fingerprint(spec),
    inputs: source.inputs,
    authority: fingerprint(world.gateway.caCertificate),
    candidates: candidates.slice(0, MAX_CANDIDATES),
    joinToken,
    userData: script,
    ended: false,
  };
  const stored = world.resources.machineRecords.update(key, (latest) => {
    if (latest.attempt || latest.incarnation !== record.incarnation || !isStillWanted(world, launching))
      return undefined;
    world.progress.ofAttempt(key, latest, attempt.key).unsure = false;
    return { ...latest, attempt };
  });
  await stored.finally(() => world.progress.spread.settle(key));
  return undefined;
}

function bootConfig({ gateway }: World, machine: string, joinToken: string): BootConfig {
  return { gateway: gateway.address, caCertificate: gateway.caCertificate, machine, joinToken };
}

function needsOf({ constraints = {}, base }: MachineSpec, known: Space[]): Needs {
  const lookUp = (name: string): Space => {
    const space = known.find((each) => each.name === name);
    if (!space) throw new ProviderError('invalid', `space "${name}" not found`);
    return space;
  };
  const { wanted, excluded } = splitExclusions(constraints.spaces);
  return { constraints, base, spaces: wanted.map(lookUp), excludedSpaces: excluded.map(lookUp) };
}

async function create(world: World, launching: Launching, attempt: Attempt): Promise<number | undefined> {
  const { key, record, source } = launching;
  const { session } = source.cloud;
  const state = world.progress.ofAttempt(key, record, attempt.key);
  if (state.unsure && state.candidate === undefined) {
    // An earlier process may have got an instance from any candidate, and the cloud may not show it yet.
    const [found] = await session.list(attempt.key);
    if (!found && world.clock.elapsed() - state.unsureSince < session.timing.lagMs) return session.timing.eagerPollMs;
    state.candidate = Math.max(
      0,
      attempt.candidates.findIndex(({ zone }) => zone === found?.zone),
    );
  }
  const outcome = await tryCandidates(world, launching, attempt, state).catch(refusal);
  if (outcome instanceof ProviderError) {
    if (state.unsure && outcome.kind !== 'unavailable') await ruleOutInstance(world, session, state).catch(refusal);
    throw outcome;
  }
  if (outcome) await accept(world, key, outcome);
  return undefined;
}

/** After a clear refusal, an empty list shows that the attempt has made nothing, so ending it needs no cloud. */
async function ruleOutInstance({ clock }: World, session: CloudSession, state: AttemptProgress): Promise<void> {
  if (clock.elapsed() - state.unsureSince < session.timing.lagMs) return;
  if ((await session.list(state.key)).length === 0) state.unsure = false;
}

async function tryCandidates(
  world: World,
  launching: Launching,
  attempt: Attempt,
  state: AttemptProgress,
): Promise<Instance | undefined> {
  const { key, machine, source } = launching;
  const boot = bootConfig(world, key, attempt.joinToken ?? '');
  const request = {
    key: attempt.key,
    machine: machine.metadata.name,
    bootScript: source.cloud.spec.bootScript,
    agentConfig: JSON.stringify(boot),
    userData: attempt.userData ?? userData(boot, source.cloud.spec),
    pending: pendingIdOf(world, key, attempt),
  };
  state.needsSweep ||= await source.cloud.session.has('sweep');
  const refusals = new Set<string>();
  const first = state.candidate ?? 0;
  for (let step = 0; step < attempt.candidates.length; step++) {
    const index = (first + step) % attempt.candidates.length;
    const candidate = attempt.candidates[index] ?? { settings: {} };
    const outcome = await source.cloud.session
      .ensure({ ...request, candidate }, () => isStillWanted(world, launching))
      .catch(refusal);
    if (outcome === undefined) return undefined;
    if (!(outcome instanceof ProviderError) || outcome.kind === 'unavailable') {
      Object.assign(state, { unsure: true, unsureSince: world.clock.elapsed(), candidate: index });
    }
    if (!(outcome instanceof ProviderError)) return outcome;
    if (outcome.kind !== 'capacity') throw outcome;
    refusals.add(outcome.message);
  }
  throw new ProviderError('capacity', [...refusals].slice(0, MAX_REFUSALS_SHOWN).join('; '));
}

/** Stores the id of the instance that the attempt has led to. */
export async function accept(world: World, key: string, instance: Instance): Promise<void> {
  const { id } = instance;
  await world.resources.machineRecords.update(key, (record) => {
    if (record.attempt?.key !== instance.key) return undefined;
    Object.assign(world.progress.of(key, record), { tried: true, refusal: undefined });
    world.progress.ofAttempt(key, record, instance.key).sighting = { instance };
    return {
      ...record,
      attempt: {
        ...record.attempt,
        userData: undefined,
        instance: { id, acceptedAt: world.clock.now().toISOString() },
      },
    };
  });
  const machine = world.resources.machines.get(key);
  const message = `the cloud accepted instance ${id}${instance.zone ? ` in zone ${instance.zone}` : ''}`;
  if (machine) world.events.record(machineKind, machine, 'Normal', { reason: 'InstanceCreated', message });
}
