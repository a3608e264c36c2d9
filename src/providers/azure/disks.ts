import * as z from 'zod';
import { cached } from '../shared/cache.js';
import type { Arm } from './arm.js';
import type { VirtualMachine } from './observer.js';

const Disk = z.object({
  name: z.string(),
  /** The id of the VM that it is attached to. */
  managedBy: z.string().nullish(),
  properties: z.object({ creationData: z.object({ createOption: z.string() }) }),
});

/**
 * Removes the disks that a VM leaves. Its root disk has its name, and goes with it unless it failed early. An image's
 * data disks always stay: Azure makes them unasked, with no tags, under names that begin with the VM's and `_`.
 */
export class Disks {
  /** Callers that overlap share one list. */
  readonly #all = cached((signal) => this.arm.list(this.arm.path('disks'), Disk, signal), { ttlMs: 0 });
  /** The names of VMs that are known to have no data disk, which spares a list for each. */
  readonly #plain = new Set<string>();

  constructor(private readonly arm: Arm) {}

  noteBeforeDeletion({ name, properties: { provisioningState, storageProfile } }: VirtualMachine): void {
    if (provisioningState === 'Succeeded' && !storageProfile?.dataDisks?.length) this.#plain.add(name);
  }

  async remove(machine: string, signal: AbortSignal): Promise<void> {
    const dataDisks = this.#plain.delete(machine) ? [] : await this.#fromImage(machine, signal);
    for (const name of [machine, ...dataDisks]) await this.arm.remove('disks', name, signal);
  }

  /** The portal names a person's new disk in the same way. That one stays, as does one that another VM has been given. */
  async #fromImage(machine: string, signal: AbortSignal): Promise<string[]> {
    const own = this.arm.id('virtualMachines', machine).toLowerCase();
    return (await this.#all(signal))
      .filter(({ name }) => name.startsWith(`${machine}_`))
      .filter(({ properties }) => properties.creationData.createOption === 'FromImage')
      .filter(({ managedBy }) => !managedBy || managedBy.toLowerCase() === own)
      .map(({ name }) => name);
  }
}
