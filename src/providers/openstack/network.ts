import * as z from 'zod';
import { invalid } from '../error.js';
import type { IngressRule } from '../provider.js';
import { cached } from '../shared/cache.js';
import { parseReply } from '../shared/http.js';
import { keyedName, PEER_MARK, type Scope, sharedName } from '../shared/ownership.js';
import type { Api } from './api.js';
import type { Recipe } from './catalogue.js';

const Rule = z.object({
  id: z.string(),
  direction: z.string(),
  ethertype: z.string(),
  protocol: z.string().nullable(),
  port_range_min: z.number().nullable(),
  port_range_max: z.number().nullable(),
  remote_ip_prefix: z.string().nullable(),
  remote_group_id: z.string().nullable(),
  description: z.string().nullish(),
});
type Opening = Omit<z.infer<typeof Rule>, 'id' | 'direction'>;

const Resource = z.object({ id: z.string(), name: z.string().optional(), description: z.string().nullish() });
type Resource = z.infer<typeof Resource>;
type Query = { name: string } | { description: string };
const Group = Resource.extend({ security_group_rules: z.array(Rule) });
type Group = z.infer<typeof Group>;
const Port = Resource.extend({
  name: z.string(),
  device_id: z.string(),
  security_groups: z.array(z.string()).default([]),
});
type Port = z.infer<typeof Port>;

const ANY = {
  protocol: null,
  port_range_min: null,
  port_range_max: null,
  remote_ip_prefix: null,
  remote_group_id: null,
};

/**
 * Each instance has a port and perhaps a floating IP. A Cloud's ports share a security group that lets in its members.
 * An instance has a group of its own only while it is exposed, as a project gets ten by default.
 */
export class Network {
  readonly #shared = cached((signal) => this.#ensureShared(signal));

  constructor(
    private readonly api: Api,
    private readonly scope: Scope,
  ) {}

  /** Gives the id of the port. */
  async prepare(key: string, recipe: Recipe, signal: AbortSignal): Promise<string> {
    const name = keyedName(key);
    const [found] = await this.#find('ports', { name }, Resource, signal);
    const port =
      found ??
      (await this.#create('ports', Resource, signal, {
        name,
        description: sharedName(this.scope),
        network_id: recipe.network,
        fixed_ips: [{ subnet_id: recipe.subnet }],
        security_groups: [await this.#shared(signal)],
      }));
    if (
      recipe.externalNetwork &&
      (await this.#find('floatingips', { description: name }, Resource, signal)).length === 0
    ) {
      const address = { description: name, floating_network_id: recipe.externalNetwork, port_id: port.id };
      await this.#create('floatingips', Resource, signal, address);
    }
    return port.id;
  }

  async setIngress(key: string, rules: IngressRule[], signal: AbortSignal): Promise<void> {
    const name = keyedName(key);
    const ports = await this.#find('ports', { name }, Port, signal);
    if (ports.length === 0) throw invalid(`the port ${name} was not found`);
    const groups = await this.#find('security-groups', { name }, Group, signal);
    const kept = rules.length > 0 ? (groups[0] ?? (await this.#createGroup(name, signal))) : undefined;
    const dropped = groups.filter((group) => group !== kept).map(({ id }) => id);
    if (kept) await this.#setRules(kept, rules.map(openingOf), signal);
    for (const port of ports) {
      const others = port.security_groups.filter((id) => !dropped.includes(id));
      await this.#setGroups(port, [...new Set([...others, ...(kept ? [kept.id] : [])])], signal);
    }
    for (const id of dropped) await this.#delete('security-groups', id, signal);
  }

  /** In the shared group, so that a change costs the same in a fleet of any size. */
  async setPeers(cidrs: string[], signal: AbortSignal): Promise<void> {
    const peers = cidrs.map((cidr) => ({
      ...ANY,
      ethertype: ethertypeOf(cidr),
      remote_ip_prefix: cidr,
      description: PEER_MARK,
    }));
    for (const group of await this.#find('security-groups', { name: sharedName(this.scope) }, Group, signal)) {
      const others = ingressOf(group).filter(({ description }) => description !== PEER_MARK);
      await this.#setRules(group, [...others, ...peers], signal);
    }
  }

  async remove(key: string, signal: AbortSignal): Promise<void> {
    const name = keyedName(key);
    await this.#deleteAll('floatingips', { description: name }, signal);
    // Nova only unbinds a port that it did not make.
    await this.#deleteAll('ports', { name }, signal);
    await this.#deleteAll('security-groups', { name }, signal);
  }

  /** The keys of this Cloud that have a port; nothing if a server still has one of them. */
  async unusedKeys(signal: AbortSignal): Promise<string[] | undefined> {
    const ports = await this.#find('ports', { description: sharedName(this.scope) }, Port, signal);
    if (ports.some((port) => port.device_id)) return undefined;
    return ports.map(({ name }) => name.slice(keyedName('').length));
  }

  async removeShared(signal: AbortSignal): Promise<void> {
    this.#shared.forget();
    await this.#deleteAll('security-groups', { name: sharedName(this.scope) }, signal);
  }

  async #ensureShared(signal: AbortSignal): Promise<string> {
    const name = sharedName(this.scope);
    const group =
      (await this.#find('security-groups', { name }, Group, signal))[0] ?? (await this.#createGroup(name, signal));
    const members = ['IPv4', 'IPv6'].map((ethertype) => ({ ...ANY, ethertype, remote_group_id: group.id }));
    await this.#addRules(group, members, signal);
    return group.id;
  }

  #createGroup(name: string, signal: AbortSignal): Promise<Group> {
    const { namespace, cloud } = this.scope.owner;
    return this.#create('security-groups', Group, signal, {
      name,
      description: `billet: ${namespace}/${cloud}`.slice(0, 255),
    });
  }

  async #setRules(group: Group, wanted: Opening[], signal: AbortSignal): Promise<void> {
    const kept = new Set(wanted.map(identityOf));
    for (const rule of ingressOf(group))
      if (!kept.has(identityOf(rule))) await this.#delete('security-group-rules', rule.id, signal);
    await this.#addRules(group, wanted, signal);
  }

  async #addRules(group: Group, wanted: Opening[], signal: AbortSignal): Promise<void> {
    const present = new Set(ingressOf(group).map(identityOf));
    for (const [identity, opening] of new Map(wanted.map((each) => [identityOf(each), each]))) {
      if (present.has(identity)) continue;
      const fields = Object.entries(opening).filter(([, value]) => value !== null);
      const rule = { ...Object.fromEntries(fields), direction: 'ingress', security_group_id: group.id };
      await this.#create('security-group-rules', Resource, signal, rule);
    }
  }

  async #setGroups(port: Port, groups: string[], signal: AbortSignal): Promise<void> {
    if (groups.join() === port.security_groups.join()) return;
    const body = { port: { security_groups: groups } };
    await this.api.call('network', { method: 'PUT', path: `/ports/${port.id}`, body }, signal);
  }

  /** In one order for every process, as names may repeat. An administrator would see other projects' too. */
  async #find<T extends Resource>(
    collection: string,
    query: Query,
    item: z.ZodType<T>,
    signal: AbortSignal,
  ): Promise<T[]> {
    const { project } = await this.api.identity(signal);
    const found = await this.api.list('network', `/${collection}`, { ...query, project_id: project }, item, signal);
    // A filter that the site does not know matches everything, and some of what is found here is deleted.
    const matches = (each: T): boolean =>
      'name' in query ? each.name === query.name : each.description === query.description;
    return found.filter(matches).sort((a, b) => a.id.localeCompare(b.id));
  }

  async #create<T>(collection: string, item: z.ZodType<T>, signal: AbortSignal, fields: object): Promise<T> {
    const name = collection.slice(0, -1).replaceAll('-', '_');
    const reply = await this.api.call(
      'network',
      { method: 'POST', path: `/${collection}`, body: { [name]: fields } },
      signal,
    );
    return parseReply(
      z
        .looseObject({})
        .transform((body) => body[name])
        .pipe(item),
      reply,
    );
  }

  async #deleteAll(collection: string, query: Query, signal: AbortSignal): Promise<void> {
    for (const { id } of await this.#find(collection, query, Resource, signal))
      await this.#delete(collection, id, signal);
  }

  async #delete(collection: string, id: string, signal: AbortSignal): Promise<void> {
    await this.api.tryCall('network', { method: 'DELETE', path: `/${collection}/${id}` }, signal);
  }
}

function ingressOf(group: Group): z.infer<typeof Rule>[] {
  return group.security_group_rules.filter(({ direction }) => direction === 'ingress');
}

function openingOf({ protocol, ports, cidr }: IngressRule): Opening {
  // Neutron stores all ports as no range.
  const range = ports?.from === 1 && ports.to === 65_535 ? undefined : ports;
  return {
    ...ANY,
    ethertype: ethertypeOf(cidr),
    protocol: protocol === 'icmp' && cidr.includes(':') ? 'ipv6-icmp' : protocol,
    port_range_min: range?.from ?? null,
    port_range_max: range?.to ?? null,
    remote_ip_prefix: cidr,
  };
}

function ethertypeOf(cidr: string): string {
  return cidr.includes(':') ? 'IPv6' : 'IPv4';
}

function identityOf(rule: Opening): string {
  const { ethertype, protocol, port_range_min, port_range_max, remote_ip_prefix, remote_group_id } = rule;
  return [ethertype, protocol, port_range_min, port_range_max, remote_ip_prefix, remote_group_id].join();
}
