import * as z from 'zod';
import { toQuantity } from '../../api/constraints.js';
import type { Instance, InstanceRef } from '../provider.js';
import { gone, observeInBatch } from '../shared/batch.js';
import { isOwned, isStillOwned, keyedName, type Scope, TAGS } from '../shared/ownership.js';
import type { Arm } from './arm.js';
import type { Catalogue } from './catalogue.js';
import { type Network, Tagged } from './network.js';
import { failed, failureIn, InstanceView, stateOf } from './state.js';

export const VirtualMachine = Tagged.extend({
  zones: z.array(z.string()).optional(),
  properties: z.object({
    provisioningState: z.string().optional(),
    hardwareProfile: z.object({ vmSize: z.string() }),
    storageProfile: z
      .object({
        osDisk: z.object({ diskSizeGB: z.number().optional() }).optional(),
        dataDisks: z.array(z.unknown()).optional(),
      })
      .optional(),
    instanceView: InstanceView.prefault({}),
  }),
});
export type VirtualMachine = z.infer<typeof VirtualMachine>;

const StatusOnly = z.object({
  id: z.string(),
  properties: z.object({ instanceView: InstanceView.prefault({}) }).prefault({}),
});

type Details = Omit<Instance, 'state' | 'message'>;

/**
 * Azure has run states in one list, tags in a second and addresses in two more. Only the first changes often, so a poll
 * reads that and remembers the rest, which `list` renews.
 */
export class Observer {
  /** By name. */
  readonly #details = new Map<string, Details>();
  /** The operations that make VMs, by name. Each knows why it failed, even where the VM does not say. */
  readonly #creations = new Map<string, string>();

  constructor(
    private readonly arm: Arm,
    private readonly scope: Scope,
    private readonly network: Network,
    private readonly catalogue: Catalogue,
  ) {}

  /** Nothing if the VM is gone, or is not this Cloud's with this key. */
  async find({ id, key }: InstanceRef, signal: AbortSignal): Promise<VirtualMachine | undefined> {
    if (id !== keyedName(key)) return undefined;
    const path = this.arm.path('virtualMachines', id, { $expand: 'instanceView' });
    const machine = await this.arm.find(path, VirtualMachine, signal);
    return machine && isStillOwned(this.scope, machine.tags, { id, key }) ? machine : undefined;
  }

  async accept(machine: VirtualMachine, operation: string | undefined, signal: AbortSignal): Promise<Instance> {
    if (operation) this.#creations.set(machine.name, operation);
    return { ...(await this.#detailsOf(machine, signal)), state: 'starting', message: '' };
  }

  forget(name: string): void {
    this.#details.delete(name);
    this.#creations.delete(name);
  }

  async describe(machine: VirtualMachine, signal: AbortSignal): Promise<Instance> {
    const view = machine.properties.instanceView;
    const failure = failureIn(view);
    const cause =
      failure && !failure.message ? ((await this.#creationError(machine.name, signal)) ?? failure) : failure;
    return { ...(await this.#detailsOf(machine, signal)), ...stateOf(view, cause) };
  }

  observe(refs: InstanceRef[], signal: AbortSignal): Promise<Instance[]> {
    return observeInBatch(refs, {
      many: async () => {
        const views = await this.#views(signal);
        const isNew = ({ id }: InstanceRef): boolean => this.#viewOf(views, id) !== undefined && !this.#details.has(id);
        if (refs.some(isNew)) await this.#survey(signal);
        return refs.flatMap(({ id }) => {
          const [details, view] = [this.#details.get(id), this.#viewOf(views, id)];
          const state = view && stateOf(view);
          // The list may lack the power state, or the cause of a failure.
          const isEnough = state && ['starting', 'running', 'stopped'].includes(state.state);
          return details && isEnough ? [{ ...details, ...state }] : [];
        });
      },
      one: async (ref) => {
        const machine = await this.find(ref, signal);
        if (machine) return this.describe(machine, signal);
        const error = await this.#creationError(ref.id, signal);
        return error ? { ...gone(ref), ...failed(error) } : gone(ref);
      },
    });
  }

  async list(signal: AbortSignal): Promise<Instance[]> {
    const all = await this.#survey(signal);
    const views = all.length > 0 ? await this.#views(signal) : new Map<string, InstanceView>();
    return all.map((details) => ({ ...details, ...stateOf(this.#viewOf(views, details.id) ?? { statuses: [] }) }));
  }

  async #survey(signal: AbortSignal): Promise<Details[]> {
    const all = await this.arm.list(this.arm.path('virtualMachines'), VirtualMachine, signal);
    const ours = all.filter(
      ({ name, tags }) => name === keyedName(tags?.[TAGS.key] ?? '') && isOwned(this.scope, tags, undefined),
    );
    const addresses = ours.length > 0 ? await this.network.allAddresses(signal) : undefined;
    return Promise.all(ours.map((machine) => this.#remember(machine, addresses?.get(machine.name) ?? [], signal)));
  }

  /** Only the subscription's list has run states. */
  async #views(signal: AbortSignal): Promise<Map<string, InstanceView>> {
    const path = this.arm.subscriptionPath('virtualMachines', { statusOnly: 'true' });
    const all = await this.arm.list(path, StatusOnly, signal);
    return new Map(all.map(({ id, properties }) => [id.toLowerCase(), properties.instanceView]));
  }

  #viewOf(views: Map<string, InstanceView>, name: string): InstanceView | undefined {
    return views.get(this.arm.id('virtualMachines', name).toLowerCase());
  }

  async #creationError(name: string, signal: AbortSignal): ReturnType<Arm['failureOf']> {
    const operation = this.#creations.get(name);
    return operation === undefined ? undefined : this.arm.failureOf(operation, signal);
  }

  async #detailsOf(machine: VirtualMachine, signal: AbortSignal): Promise<Details> {
    const known = this.#details.get(machine.name)?.addresses;
    return this.#remember(machine, known ?? (await this.network.addressesOf(machine.name, signal)), signal);
  }

  async #remember(machine: VirtualMachine, addresses: string[], signal: AbortSignal): Promise<Details> {
    const { name, tags, zones, properties } = machine;
    const instanceType = properties.hardwareProfile.vmSize;
    const size = (await this.catalogue.sizes(signal)).find((each) => each.name === instanceType);
    const diskGib = properties.storageProfile?.osDisk?.diskSizeGB;
    const hardware = {
      instanceType,
      ...(size && { arch: size.arch, cores: size.cores, memory: toQuantity(size.memoryBytes) }),
      ...(diskGib && { rootDisk: toQuantity(diskGib * 2 ** 30) }),
    };
    const details = { id: name, key: tags?.[TAGS.key] ?? '', zone: zones?.[0], hardware, addresses };
    if (addresses.length > 0) this.#details.set(name, details);
    if (properties.provisioningState === 'Succeeded') this.#creations.delete(name);
    return details;
  }
}
