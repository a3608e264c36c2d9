import * as z from 'zod';
import type { Instance } from '../provider.js';
import { type ArmError, isCapacityCode, wordsOf } from './errors.js';

const Status = z.object({ code: z.string().default(''), message: z.string().optional() });
export const InstanceView = z.object({ statuses: z.array(Status).default([]) });
export type InstanceView = z.infer<typeof InstanceView>;

export type State = Pick<Instance, 'state' | 'message'>;

/** The VM's last operation, if that failed. Both fields may be missing. */
export function failureIn({ statuses }: InstanceView): ArmError | undefined {
  const status = statuses.find(({ code }) => /^ProvisioningState\/failed/i.test(code));
  return status && { code: status.code.split('/')[2], message: status.message };
}

export function failed(error: ArmError): State {
  const message = wordsOf(error) || 'Azure says that provisioning failed, and gives no cause; see its Activity Log';
  return { state: isCapacityCode(error.code ?? '') ? 'no-capacity' : 'failed', message };
}

/** Azure has two states: of the VM's last operation, and of its power. */
export function stateOf(view: InstanceView, failure = failureIn(view)): State {
  const codes = view.statuses.map(({ code }) => code.toLowerCase().split('/'));
  const [provisioning, power] = ['provisioningstate', 'powerstate'].map(
    (axis) => codes.find(([each]) => each === axis)?.[1],
  );
  if (provisioning === 'deleting') return { state: 'stopped', message: 'Azure is deleting the VM' };
  if (failure) {
    // A running VM outlives a failed resize or extension, but is no use if its system never came up.
    const isUsable = power === 'running' && !failure.code?.startsWith('OSProvisioning');
    return isUsable ? { state: 'running', message: wordsOf(failure) } : failed(failure);
  }
  if (power === 'running') return { state: 'running', message: '' };
  // While it is being made, its power may read as stopped.
  if (power === 'starting' || provisioning === 'creating') return { state: 'starting', message: '' };
  if (/^(stop|deallocat)/.test(power ?? '')) return { state: 'stopped', message: `the VM is ${power}` };
  return { state: 'unknown', message: 'Azure gives no power state for the VM' };
}
