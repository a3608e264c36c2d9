import * as z from 'zod';
import { invalid } from '../error.js';
import type { Candidate, Needs } from '../provider.js';
import { cached } from '../shared/cache.js';
import { type Api, unlessDuplicate } from './api.js';
import { type LxdOptions, LxdProvider } from './provider.js';
import { listOf, Network, Profile } from './schemas.js';

export interface HostFacts {
  /** Tells the host's instance apart from an earlier one of the same Machine. */
  instanceKey: string;
  zone(): string | undefined;
}

/** The LXD of one of billet's own machines. Its containers are in their host's zone. */
export class LxdOnHost extends LxdProvider {
  /** An agent relays 4 MiB, and a list has each instance's user data twice. */
  protected override readonly maxListed = 64;
  /** Callers that overlap share one run. */
  readonly #initialise = cached(async (signal) => initialise(this.api(signal), (await this.server(signal)).server), {
    ttlMs: 0,
  });

  constructor(
    options: Omit<LxdOptions, 'project'>,
    private readonly host: HostFacts,
  ) {
    super({ ...options, project: 'default' });
  }

  async account(): Promise<string> {
    return this.host.instanceKey;
  }

  override async plan(needs: Needs, signal: AbortSignal): Promise<Candidate[]> {
    const { zones } = needs.constraints;
    const zone = this.host.zone();
    if (zones?.length && !zones.includes(zone ?? ''))
      throw invalid(`zone "${zones[0]}" cannot be met: its host is in ${zone ?? 'no zone'}`);
    if (this.options.recipe.profiles.includes('default')) await this.#initialise(signal);
    // The host may be a member of a cluster, and the container belongs on that very member.
    const constraints = { ...needs.constraints, zones: [(await this.server(signal)).server_name] };
    return (await super.plan({ ...needs, constraints }, signal)).map((candidate) => ({ ...candidate, zone }));
  }

  protected override async zoneOf(): Promise<string | undefined> {
    return this.host.zone();
  }
}

/** Does what `lxd init --auto` would, if nobody has. The profile comes last, so a run that is cut short is repeated. */
async function initialise(api: Api, fork: string): Promise<void> {
  if (Object.keys((await api.get(Profile, '/profiles/default')).devices).length > 0) return;
  const [pool] = await api.get(listOf(z.object({ name: z.string() })), '/storage-pools?recursion=1');
  if (!pool) await api.change('POST', '/storage-pools', { name: 'default', driver: 'dir' }).catch(unlessDuplicate);
  const networks = await api.get(listOf(Network), '/networks?recursion=1');
  const bridge = networks.find(({ managed, type }) => managed && type === 'bridge');
  const network = bridge?.name ?? `${fork}br0`;
  const config = { 'ipv4.address': 'auto', 'ipv4.nat': 'true', 'ipv6.address': 'none' };
  if (!bridge) await api.change('POST', '/networks', { name: network, type: 'bridge', config }).catch(unlessDuplicate);
  const root = { type: 'disk', path: '/', pool: pool?.name ?? 'default' };
  await api.change('PATCH', '/profiles/default', { devices: { root, eth0: { type: 'nic', name: 'eth0', network } } });
}
