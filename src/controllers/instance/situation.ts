import type { Machine } from '../../api/machine.js';
import { isSet, labels } from '../../api/names.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf, splitKey } from '../../kube/objects.js';
import type { OpenCloud } from '../cloud/access.js';
import { misfitOf } from '../container/access.js';
import { cloudKeyOf, cloudNameOf, hostKeyOf } from '../container/host.js';
import { fingerprint } from '../fingerprint.js';
import type { Standing } from '../records/records.js';
import type { MachineRecord } from '../records/schemas.js';
import { stalled, via, waiting } from '../verdict.js';
import type { World } from '../world.js';

/** Where one Machine stands right now, from the caches alone. Take a new one after anything that waited. */
export interface Situation {
  key: string;
  namespace: string;
  name: string;
  machine: Machine | undefined;
  standing: Standing;
  /** Only a record that may be acted on. */
  record: MachineRecord | undefined;
  leaving: boolean;
  paused: boolean;
  keepInstance: boolean;
  /** The Cloud that its instance is in, or would go to. For a container, that is its host's LXD. */
  cloudKey: string;
  /** The Cloud whose settings apply. For a container, that is its host's. */
  homeCloudKey: string;
  /** Set for a container. */
  hostKey: string | undefined;
}

export function situationOf({ resources }: World, key: string): Situation {
  const { namespace, name } = splitKey(key);
  const machine = resources.machines.get(key);
  const standing = resources.machineRecords.standing(key, machine);
  const record = standing === 'orphaned' ? undefined : resources.machineRecords.get(key);
  const madeBy =
    labels.madeFor in (machine?.metadata.labels ?? {}) ? machine?.metadata.labels[labels.application] : undefined;
  const cloudKey = cloudKeyOf(key, machine, record);
  const hostKey = hostKeyOf(cloudKey);
  const host = hostKey === undefined ? undefined : resources.machines.get(hostKey);
  const isKept = standing === 'condemned' ? record?.keepInstance === true : isSet(machine, 'keepInstance');
  const owners = [machine, host, resources.applications.get(keyOf({ namespace, name: madeBy ?? '' }))];
  return {
    key,
    namespace,
    name,
    machine,
    standing,
    record,
    leaving: resources.isMachineLeaving(key),
    paused: resources.model(namespace).paused || owners.some((owner) => isSet(owner, 'paused')),
    keepInstance: isKept || (isDeleting(host) && isSet(host, 'keepInstance')),
    cloudKey,
    homeCloudKey: hostKey === undefined ? cloudKey : cloudKeyOf(hostKey, host, resources.machineRecords.get(hostKey)),
    hostKey,
  };
}

/** No instance is made or destroyed for it. */
export function isInstancePaused({ resources }: World, { paused, homeCloudKey }: Situation): boolean {
  return paused || isSet(resources.clouds.get(homeCloudKey), 'paused');
}

/** A live agent is better evidence of its instance than anything that the cloud says. */
export function isConnected({ links }: World, machine: string, instanceKey: string): boolean {
  return links.view({ machine, instanceKey }).presence === 'connected';
}

export interface Source {
  cloud: OpenCloud;
  /** Changes with anything that could make a failed try go differently. */
  inputs: string;
  problem?: undefined;
}

/** Where a new instance would come from. Neither field is set while that is a moment from being known. */
export function sourceOf(
  world: World,
  machine: Machine,
): Source | { cloud?: undefined; inputs?: undefined; problem?: Verdict } {
  if (!machine.spec) return { problem: stalled('InvalidSpec', machine.invalid) };
  const { hostRef } = machine.spec;
  const misfit = hostRef && misfitOf(world, machine, hostRef.name);
  if (misfit) return { problem: misfit };
  const name = cloudNameOf(machine) ?? '';
  const key = keyOf({ namespace: machine.metadata.namespace, name });
  const access = world.clouds.get(key);
  if (access.problem)
    return {
      problem:
        hostRef || access.problem.reason === 'CloudNotFound' ? access.problem : via(`Cloud ${name}`, access.problem),
    };
  if (isDeleting(world.resources.clouds.get(key)))
    return { problem: waiting('CloudDeleting', `Cloud "${name}" is being deleted`) };
  if (!access.session || !access.held) return {};
  const recipe = fingerprint([machine.spec, access.spec.bootScript, access.spec.constraints]);
  return { cloud: access, inputs: `${recipe} ${access.fingerprint}` };
}

/** Two `Source.inputs` have the same Machine spec, boot script and default constraints, whatever else has changed in the Cloud. */
export function isSameRecipe(inputs: string, others: string): boolean {
  return inputs.split(' ')[0] === others.split(' ')[0];
}
