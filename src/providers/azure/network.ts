import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import * as z from 'zod';
import type { AzureSettings } from '../../api/clouds/azure.js';
import { Turns } from '../../platform/turns.js';
import { invalid } from '../error.js';
import type { ProviderContext } from '../factory.js';
import type { IngressRule, Launch } from '../provider.js';
import { cached } from '../shared/cache.js';
import { isOwned, keyedName, launchTags, ownerTags, sharedName, TAGS } from '../shared/ownership.js';
import type { Arm } from './arm.js';

const MODEL_RULE = 'from-model';
const OTHER_CLOUDS_RULE = 'from-other-clouds';
const WRITES_IN_FLIGHT = 16;
const PRIORITIES = { model: 100, otherClouds: 110, firstExposed: 200, deny: 4096 };
const PROTOCOLS = { tcp: 'Tcp', udp: 'Udp', icmp: 'Icmp' };

export const Tagged = z.object({ name: z.string(), tags: z.record(z.string(), z.string()).optional() });
const Reference = z.object({ id: z.string() });

const Interface = Tagged.extend({
  properties: z.object({
    provisioningState: z.string(),
    ipConfigurations: z.array(
      z.object({
        properties: z.object({ privateIPAddress: z.string().optional(), publicIPAddress: Reference.optional() }),
      }),
    ),
  }),
});
type Interface = z.infer<typeof Interface>;

const PublicAddress = z.object({ id: z.string(), properties: z.object({ ipAddress: z.string().optional() }) });
type PublicAddress = z.infer<typeof PublicAddress>;

const SecurityGroup = Tagged.extend({
  location: z.string(),
  properties: z.object({
    securityRules: z.array(
      z.object({
        name: z.string(),
        properties: z.looseObject({
          sourceApplicationSecurityGroups: z.array(Reference).optional(),
          sourceAddressPrefixes: z.array(z.string()).optional(),
        }),
      }),
    ),
  }),
});
type SecurityGroup = z.infer<typeof SecurityGroup>;

/**
 * Each instance has a NIC, a network security group and perhaps a public address, all with the VM's name. The NICs of
 * a Cloud are in one application security group, which is how each knows the others.
 */
export class Network {
  readonly #peers = cached((signal) => this.#ensurePeers(signal));
  /** A security group is written whole, so two changes to one must not overlap, nor one with its removal. */
  readonly #turns = new Turns();

  constructor(
    private readonly arm: Arm,
    private readonly context: ProviderContext<AzureSettings>,
  ) {}

  /** The security group is made first and removed last, so it marks each key that `keys` must find. */
  async prepare(launch: Launch, subnet: string, signal: AbortSignal): Promise<void> {
    const { arm, context } = this;
    const name = keyedName(launch.key);
    const made = await arm.find(arm.path('networkInterfaces', name), Interface, signal);
    if (made?.properties.provisioningState === 'Succeeded') return;

    const { location, publicAddresses } = context.settings;
    const common = { location, tags: launchTags(context, launch) };
    const peers = [{ id: await this.#peers(signal) }];
    const group = { ...common, properties: securityRules(peers, [], []) };
    await this.#turns.take(name, () => arm.put('networkSecurityGroups', name, group, signal));
    if (publicAddresses) {
      const address = { sku: { name: 'Standard' }, properties: { publicIPAllocationMethod: 'Static' } };
      await arm.put('publicIPAddresses', name, { ...common, ...address }, signal);
    }
    const configuration = {
      subnet: { id: subnet },
      privateIPAllocationMethod: 'Dynamic',
      applicationSecurityGroups: peers,
      publicIPAddress: publicAddresses ? { id: arm.id('publicIPAddresses', name) } : undefined,
    };
    const properties = {
      networkSecurityGroup: { id: arm.id('networkSecurityGroups', name) },
      ipConfigurations: [{ name: 'primary', properties: configuration }],
    };
    await arm.put('networkInterfaces', name, { ...common, properties }, signal);
  }

  setIngress(key: string, rules: IngressRule[], signal: AbortSignal): Promise<void> {
    const { arm } = this;
    const name = keyedName(key);
    return this.#turns.take(name, async () => {
      const group = await arm.get(arm.path('networkSecurityGroups', name), SecurityGroup, signal);
      const { location, tags } = group;
      if (!isOwned(this.context, tags, key)) throw invalid(`the network security group ${name} has lost billet's tags`);
      // The group that the NIC was put in, which is not today's if billet has been installed afresh.
      const model = group.properties.securityRules.find((rule) => rule.name === MODEL_RULE);
      const peers = model?.properties.sourceApplicationSecurityGroups ?? [{ id: await this.#peers(signal) }];
      const properties = securityRules(peers, otherCloudsIn(group), rules);
      await arm.put('networkSecurityGroups', name, { location, tags, properties }, signal);
    });
  }

  /** One rule in each instance's group. A rule cannot mix families, and the NICs have only IPv4. */
  async setPeers(cidrs: string[], signal: AbortSignal): Promise<void> {
    const { arm } = this;
    const wanted = cidrs.filter((cidr) => !cidr.includes(':'));
    const differs = (group: SecurityGroup): boolean =>
      isOwned(this.context, group.tags, undefined) &&
      !isDeepStrictEqual(otherCloudsIn(group).sort(), wanted.toSorted());
    const rewrite = async (name: string): Promise<void> => {
      const group = await arm.find(arm.path('networkSecurityGroups', name), SecurityGroup, signal);
      if (!group) return;
      const others = group.properties.securityRules.filter((rule) => rule.name !== OTHER_CLOUDS_RULE);
      const properties = { securityRules: [...others, ...otherCloudsRules(wanted)] };
      await arm.put('networkSecurityGroups', name, { location: group.location, tags: group.tags, properties }, signal);
    };
    const groups = await arm.list(arm.path('networkSecurityGroups'), SecurityGroup, signal);
    await pMap(groups.filter(differs), ({ name }) => this.#turns.take(name, () => rewrite(name)), {
      concurrency: WRITES_IN_FLIGHT,
    });
  }

  async addressesOf(name: string, signal: AbortSignal): Promise<string[]> {
    const { arm } = this;
    const nic = await arm.find(arm.path('networkInterfaces', name), Interface, signal);
    if (!nic) return [];
    const find = (id: string): Promise<PublicAddress | undefined> =>
      arm.find(arm.path('publicIPAddresses', id), PublicAddress, signal);
    const publics = await Promise.all(publicIdsOf(nic).map(find));
    return addressesOf(nic, byId(publics.filter((each) => each !== undefined)));
  }

  /** By the name of the VM. */
  async allAddresses(signal: AbortSignal): Promise<Map<string, string[]>> {
    const { arm } = this;
    const nics = await arm.list(arm.path('networkInterfaces'), Interface, signal);
    const hasPublic = nics.some((nic) => publicIdsOf(nic).length > 0);
    const publics = byId(hasPublic ? await arm.list(arm.path('publicIPAddresses'), PublicAddress, signal) : []);
    return new Map(nics.map((nic) => [nic.name, addressesOf(nic, publics)]));
  }

  async remove(key: string, signal: AbortSignal): Promise<void> {
    for (const type of ['networkInterfaces', 'publicIPAddresses', 'networkSecurityGroups'] as const)
      await this.#turns.take(keyedName(key), () => this.arm.remove(type, keyedName(key), signal));
  }

  /** The keys of this Cloud for which something has been made. */
  async keys(signal: AbortSignal): Promise<string[]> {
    return (await this.#owned('networkSecurityGroups', signal)).flatMap(({ tags }) => tags?.[TAGS.key] ?? []);
  }

  async removeShared(signal: AbortSignal): Promise<void> {
    this.#peers.forget();
    for (const { name } of await this.#owned('applicationSecurityGroups', signal))
      await this.arm.remove('applicationSecurityGroups', name, signal);
  }

  async #owned(
    type: 'networkSecurityGroups' | 'applicationSecurityGroups',
    signal: AbortSignal,
  ): Promise<z.infer<typeof Tagged>[]> {
    const all = await this.arm.list(this.arm.path(type), Tagged, signal);
    return all.filter(({ tags }) => isOwned(this.context, tags, undefined));
  }

  async #ensurePeers(signal: AbortSignal): Promise<string> {
    const { arm, context } = this;
    const { location } = context.settings;
    // A resource cannot move, and the Cloud's location can be edited.
    const name = `${sharedName(context)}-${location}`;
    if (!(await arm.find(arm.path('applicationSecurityGroups', name), Tagged, signal)))
      await arm.put('applicationSecurityGroups', name, { location, tags: ownerTags(context) }, signal);
    return arm.id('applicationSecurityGroups', name);
  }
}

function rule(name: string, priority: number, fields: object): object {
  const open = { direction: 'Inbound', access: 'Allow', protocol: '*' };
  const anywhere = { sourcePortRange: '*', destinationPortRange: '*', destinationAddressPrefix: '*' };
  return { name, properties: { ...open, ...anywhere, priority, ...fields } };
}

function otherCloudsIn({ properties }: SecurityGroup): string[] {
  const found = properties.securityRules.find(({ name }) => name === OTHER_CLOUDS_RULE);
  return found?.properties.sourceAddressPrefixes ?? [];
}

function otherCloudsRules(cidrs: string[]): object[] {
  return cidrs.length > 0 ? [rule(OTHER_CLOUDS_RULE, PRIORITIES.otherClouds, { sourceAddressPrefixes: cidrs })] : [];
}

/** Azure's own rules let the whole virtual network in, so the last of these shuts it out. */
function securityRules(peers: { id: string }[], otherClouds: string[], exposed: IngressRule[]): object {
  return {
    securityRules: [
      rule(MODEL_RULE, PRIORITIES.model, { sourceApplicationSecurityGroups: peers }),
      ...otherCloudsRules(otherClouds),
      ...exposed.map(({ protocol, ports, cidr }, index) =>
        rule(`exposed-${index}`, PRIORITIES.firstExposed + index, {
          protocol: PROTOCOLS[protocol],
          sourceAddressPrefix: cidr,
          destinationPortRange: ports ? [...new Set([ports.from, ports.to])].join('-') : '*',
        }),
      ),
      rule('deny-the-rest', PRIORITIES.deny, { access: 'Deny', sourceAddressPrefix: '*' }),
    ],
  };
}

function publicIdsOf({ properties }: Interface): string[] {
  return properties.ipConfigurations.flatMap((each) => each.properties.publicIPAddress?.id ?? []);
}

/** Azure does not keep the case of ids. */
function byId(publics: PublicAddress[]): Map<string, string | undefined> {
  return new Map(publics.map(({ id, properties }) => [id.toLowerCase(), properties.ipAddress]));
}

function addressesOf(nic: Interface, publics: Map<string, string | undefined>): string[] {
  return [
    ...publicIdsOf(nic).flatMap((id) => publics.get(id.toLowerCase()) ?? []),
    ...nic.properties.ipConfigurations.flatMap((each) => each.properties.privateIPAddress ?? []),
  ];
}
