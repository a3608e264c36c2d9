import { type Cloud, cloudKind, type CloudStatus, providerOf } from '../../api/cloud.js';
import { FINALIZER } from '../../api/names.js';
import { conditionOf } from '../../api/resource.js';
import { timestamp } from '../../kube/clock.js';
import { finding, type Finding, type Verdict, verdictOf } from '../../kube/conditions.js';
import { isDeleting, keyOf, type Secret, splitKey } from '../../kube/objects.js';
import { ProviderError } from '../../providers/error.js';
import { admitPeers } from '../firewall/peers.js';
import { type FirewallNews, withFirewall } from '../firewall/status.js';
import { recordTurn } from '../history.js';
import { sibling } from '../resources.js';
import { commonStatus, ready, refusedWrite, steady, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { claimedAttempts, destroySurplus, type Inventory, takeInventory } from './inventory.js';
import { type CloudSession, refusal, verdictFor } from './session.js';
import { isSwept, sweepCloud } from './sweep.js';

const MAX_UNCLAIMED_SHOWN = 50;

export async function reconcileCloud(world: World, key: string): Promise<number | undefined> {
  const { resources, clouds } = world;
  const failure = await settleFinalizers(world, key).catch((error: unknown) => error);
  const cloud = resources.clouds.get(key);
  if (!cloud) {
    if (failure) throw failure as Error;
    world.progress.sweeps.delete(key);
    if (resources.attemptsInCloud.count(key) === 0) clouds.forget(key);
    return undefined;
  }

  const paused = resources.isPaused('clouds', key);
  const { session, problem } = clouds.get(key);
  const survey = session && (await surveyCloud(world, key, session, paused).catch(refusal));
  const inventory = survey instanceof ProviderError ? undefined : survey;
  const firewall = session && inventory && !paused ? await admitPeers(world, cloud, session, inventory) : undefined;
  const sweep = world.progress.sweeps.get(key);
  if (survey ?? problem) {
    const secret = clouds.secretOf(cloud)?.secret;
    const obstacle = refusedWrite(failure) ?? problem ?? steadied(cloud, sweep?.obstacle);
    const findings = { survey, problem: obstacle, users: usersOf(world, key), paused, secret, firewall };
    const status = deriveStatus(cloud, findings, timestamp(world.clock.now()));
    if (failure) status.credentialsSecret = cloud.status.credentialsSecret;
    await resources.clouds.setStatus(cloud, status);
    recordTurn(world, cloudKind, cloud, status);
  }
  if (failure) throw failure as Error;
  return sweep?.retryMs ?? firewall?.retryMs ?? session?.timing.steadyPollMs;
}

function steadied({ status }: Cloud, verdict: Verdict | undefined): Verdict | undefined {
  return verdict && { ...verdict, message: steady(verdictOf(status.conditions)?.message, verdict.message) };
}

/** The Machines that need the Cloud for their teardown. A namespace's sweep may reach their records only later. */
function usersOf(world: World, key: string): string[] {
  const { attemptsInCloud, machineRecords } = world.resources;
  const keys = world.resources.model(splitKey(key).namespace).closing
    ? attemptsInCloud.get(key).map((secret) => machineRecords.ownerKey(secret) ?? '')
    : [...claimedAttempts(world, key).keys()];
  return keys.map((each) => splitKey(each).name).sort();
}

/** Holds the Cloud and its credentials, and lets each go once it is being deleted and its last instance has gone. */
async function settleFinalizers(world: World, key: string): Promise<void> {
  const { resources, clouds } = world;
  const found = resources.clouds.get(key);
  const cloud = found && (await resources.clouds.hold(found, FINALIZER));
  const isIdle = ({ metadata }: Cloud): boolean => usersOf(world, keyOf(metadata)).length === 0;
  const inUse = (each: Cloud): boolean => !isIdle(each) || !isSwept(world, each);
  // A Secret that goes first takes the last chance to sweep with it.
  const isEnding = cloud && (isDeleting(cloud) || isDeleting(clouds.secretOf(cloud)?.secret)) && isIdle(cloud);
  if (isEnding) await sweepCloud(world, cloud, () => isIdle(cloud));
  else world.progress.sweeps.delete(key);

  const names = [cloud?.status.credentialsSecret, cloud?.spec?.credentialsRef?.name];
  const secrets = [...clouds.credentials.usedBy(key), ...names.map((name) => cloud && name && sibling(cloud, name))];
  for (const secretKey of new Set(secrets.filter((each) => each !== undefined))) {
    await clouds.credentials.settle(secretKey, (secret) =>
      resources.cloudsIn
        .get(secret.metadata.namespace)
        .filter(({ spec }) => spec?.credentialsRef?.name === secret.metadata.name)
        .some((each) => !(isDeleting(each) || isDeleting(secret)) || inUse(each)),
    );
  }
  if (cloud && isDeleting(cloud) && !inUse(cloud)) await resources.clouds.release(cloud, FINALIZER);
}

async function surveyCloud(world: World, key: string, session: CloudSession, paused: boolean): Promise<Inventory> {
  await session.account(true);
  const inventory = await takeInventory(world, key, session);
  if (!paused) await destroySurplus(world, key, session, inventory.instances);
  return inventory;
}

interface Findings {
  survey: Inventory | ProviderError | undefined;
  problem: Verdict | undefined;
  users: string[];
  secret: Secret | undefined;
  paused: boolean;
  firewall: FirewallNews | undefined;
}

function deriveStatus(cloud: Cloud, findings: Findings, now: string): CloudStatus {
  const { survey, problem, users, secret, paused, firewall } = findings;
  const inventory = survey instanceof ProviderError ? undefined : survey;
  const error = survey instanceof ProviderError ? verdictFor(survey) : undefined;
  const held = isDeleting(secret) && users.length > 0 ? describeHeldSecret(cloud, users) : '';
  const previous = verdictOf(cloud.status.conditions)?.message;
  const refused = error && { ...error, message: steady(previous, error.message + held) };
  const health = problem ?? refused ?? ready(describeInventory(inventory) + held);
  const shown =
    isDeleting(cloud) && !problem && !refused
      ? waiting('Deleting', describeUsers(users))
      : withFirewall(health, firewall);
  const unclaimed = inventory ? inventory.unclaimed.slice(0, MAX_UNCLAIMED_SHOWN) : cloud.status.unclaimedInstances;
  return {
    ...commonStatus(cloud, shown, { now, paused, others: [credentialsFinding(cloud, health)] }),
    provider: cloud.spec && providerOf(cloud.spec),
    instances: inventory?.instances.length ?? cloud.status.instances,
    unclaimedInstances: unclaimed?.length ? unclaimed : undefined,
    credentialsSecret: cloud.spec?.credentialsRef?.name,
  };
}

function credentialsFinding(cloud: Cloud, health: Verdict): Finding {
  const type = 'CredentialsValid';
  if (health.state === 'Ready') return finding(type, true, { reason: 'Ready', message: 'the cloud accepts them' });
  if (health.reason.startsWith('Credentials')) return finding(type, false, health);
  // An outage says nothing about the credentials.
  const previous = conditionOf(cloud, type);
  const { reason, message } = previous?.status === 'True' ? previous : health;
  return { type, status: previous?.status === 'True' ? 'True' : 'Unknown', reason, message };
}

function describeInventory(inventory: Inventory | undefined): string {
  const [first, ...others] = inventory?.unclaimed ?? [];
  if (first === undefined) return 'the cloud answers';
  return `no Machine claims the instance ${first}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

function describeHeldSecret({ spec }: Cloud, users: string[]): string {
  const deletion = `Secret "${spec?.credentialsRef?.name}" is being deleted, and is ${describeUsers(users)}`;
  return `; ${deletion}; to change the credentials, edit it in place`;
}

function describeUsers([first, ...others]: string[]): string {
  if (first === undefined) return 'waiting for the finalizers of others';
  return `waiting for Machine ${first}${others.length > 0 ? ` and ${others.length} more` : ''} to be deleted`;
}
