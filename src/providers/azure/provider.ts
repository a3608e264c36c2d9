import * as z from 'zod';
import type { AzureSettings } from '../../api/clouds/azure.js';
import { afterCreate, invalid, ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import type { Instance, InstanceRef, Launch, Provider } from '../provider.js';
import { parseReply } from '../shared/http.js';
import { sharingOverlaps } from '../../platform/overlap.js';
import { keyedName } from '../shared/ownership.js';
import { accepted, Arm, operationOf } from './arm.js';
import { Catalogue, Recipe } from './catalogue.js';
import { Disks } from './disks.js';
import { isAbsent } from './errors.js';
import { type Identity, identityOf } from './login.js';
import { machineBody } from './machine.js';
import { Network, Tagged } from './network.js';
import { Observer, VirtualMachine } from './observer.js';
import { stateOf } from './state.js';

const Group = z.object({ id: z.string() });

export function azureProvider(
  context: ProviderContext<AzureSettings>,
  identity: Identity = identityOf(context, process.env),
): Provider {
  const arm = new Arm(context.settings, identity, context.dialer);
  const catalogue = new Catalogue(arm, context.settings);
  const network = new Network(arm, context);
  const disks = new Disks(arm);
  const observer = new Observer(arm, context, network, catalogue);
  const once = sharingOverlaps<Instance>();
  const groupPath = `${arm.group}?api-version=2021-04-01`;
  const refOf = (key: string): InstanceRef => ({ id: keyedName(key), key });

  async function withKey(key: string, signal: AbortSignal): Promise<Instance[]> {
    const machine = await observer.find(refOf(key), signal);
    return machine ? [await observer.describe(machine, signal)] : [];
  }

  async function ensure(launch: Launch, signal: AbortSignal): Promise<Instance> {
    const [made] = await withKey(launch.key, signal);
    if (made) return made;
    const recipe = Recipe.parse(launch.candidate.settings);
    await network.prepare(launch, recipe.subnet, signal);
    const url = arm.path('virtualMachines', keyedName(launch.key));
    const body = await machineBody(arm, context, launch, recipe);
    // A PUT also updates. With this header it cannot, and a create that has landed meanwhile gives a 412.
    const reply = await arm.send({ method: 'PUT', url, body, headers: { 'if-none-match': '*' } }, signal);
    const machine = parseReply(VirtualMachine, accepted(reply));
    return observer.accept(machine, operationOf(reply), signal).catch(afterCreate);
  }

  async function sweepKey(key: string, signal: AbortSignal): Promise<void> {
    const name = keyedName(key);
    if (await arm.find(arm.path('virtualMachines', name), Tagged, signal))
      throw new ProviderError('unavailable', `the VM ${name} still exists`);
    observer.forget(name);
    await disks.remove(name, signal);
    await network.remove(key, signal);
  }

  async function sweepCloud(signal: AbortSignal): Promise<void> {
    // Instances that were kept on purpose go on using what they share.
    if ((await observer.list(signal)).length > 0) return;
    for (const key of await network.keys(signal)) await sweepKey(key, signal);
    await network.removeShared(signal);
  }

  return {
    // Azure allows one VM twelve reads a minute.
    timing: { eagerPollMs: 10_000, steadyPollMs: 60_000, lagMs: 60_000 },
    async account(signal) {
      await arm.find(groupPath, Group, signal);
      return `${context.settings.subscriptionId}/${context.settings.resourceGroup}`.toLowerCase();
    },
    checkAccount: async (signal) => void (await arm.get(groupPath, Group, signal)),
    plan: (needs, signal) => catalogue.plan(needs, signal),
    ensure: (launch, signal) => once(launch.key, () => ensure(launch, signal)),
    observe: (refs, signal) => observer.observe(refs, signal),
    list: (key, signal) => (key === undefined ? observer.list(signal) : withKey(key, signal)),
    async restart(ref, signal) {
      const machine = await observer.find(ref, signal);
      if (!machine) throw invalid(`the VM ${ref.id} was not found`);
      const action = stateOf(machine.properties.instanceView).state === 'running' ? 'restart' : 'start';
      await arm.call({ method: 'POST', url: arm.path('virtualMachines', `${ref.id}/${action}`) }, signal);
    },
    async destroy(ref, signal) {
      const machine = await observer.find(ref, signal);
      if (ref.id === keyedName(ref.key)) observer.forget(ref.id);
      if (!machine || machine.properties.provisioningState === 'Deleting') return;
      disks.noteBeforeDeletion(machine);
      const reply = await arm.send({ method: 'DELETE', url: arm.path('virtualMachines', ref.id) }, signal);
      if (!isAbsent(reply)) accepted(reply);
    },
    sweep: (key, signal) => (key === undefined ? sweepCloud(signal) : sweepKey(key, signal)),
    setPeers: (cidrs, signal) => network.setPeers(cidrs, signal),
    setIngress: ({ key }, rules, signal) => network.setIngress(key, rules, signal),
  };
}
