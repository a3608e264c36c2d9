import type { Machine } from '../../api/machine.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import type { OpenCloud } from '../cloud/access.js';
import { misfitOf } from '../container/access.js';
import { cloudNameOf } from '../container/host.js';
import { fingerprint } from '../fingerprint.js';
import { stalled, via, waiting } from '../verdict.js';
import type { World } from '../world.js';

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
