import * as z from 'zod';
import type { OpenStackSettings } from '../../api/clouds/openstack.js';
import { invalid, ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import type { Instance, InstanceRef, Launch, Provider } from '../provider.js';
import { gone, observeInBatch, unknown } from '../shared/batch.js';
import { parseReply } from '../shared/http.js';
import { sharingOverlaps } from '../../platform/overlap.js';
import { isOwned, isStillOwned, keyedName, sharedName } from '../shared/ownership.js';
import { Api } from './api.js';
import { planner, Recipe } from './catalogue.js';
import { readAccount } from './clouds-yaml.js';
import { Network } from './network.js';
import { instanceOf, Server, serverBody } from './servers.js';

/** How long a create whose reply was lost may take to show in a list. */
const LAG_MS = 60_000;

export function openstackProvider(context: ProviderContext<OpenStackSettings>): Provider {
  const api = new Api(readAccount(context.credentials, context.settings), context.dialer);
  const network = new Network(api, context);
  const once = sharingOverlaps<Instance>();
  const pathOf = ({ id }: InstanceRef): string => `/servers/${encodeURIComponent(id)}`;

  async function list(key: string | undefined, signal: AbortSignal): Promise<Instance[]> {
    const tags = key === undefined ? sharedName(context) : keyedName(key);
    const servers = await api.list('compute', '/servers/detail', { tags }, Server, signal);
    const ours = servers.filter(({ metadata }) => isOwned(context, metadata, key));
    return ours.map(instanceOf).filter(({ state }) => state !== 'gone');
  }

  async function ask(ref: InstanceRef, signal: AbortSignal): Promise<Instance> {
    const reply = await api.tryCall('compute', { method: 'GET', path: pathOf(ref) }, signal);
    if (!reply) return gone(ref);
    const { server } = parseReply(z.object({ server: Server }), reply);
    if (!server.metadata) return unknown(ref, "Nova cannot reach the server's cell");
    const instance = instanceOf(server);
    if (instance.state === 'gone') return gone(ref, instance.message);
    return isStillOwned(context, server.metadata, ref) ? instance : gone(ref);
  }

  /** Nova has no idempotency token, so this looks before it makes. */
  async function ensure(launch: Launch, signal: AbortSignal): Promise<Instance> {
    const made = await list(launch.key, signal);
    // Of two with one key, only one can have got the port.
    const found = made.find(({ addresses }) => addresses.length > 0) ?? made[0];
    if (found) return found;
    const recipe = Recipe.parse(launch.candidate.settings);
    const body = serverBody(context, launch, recipe, await network.prepare(launch.key, recipe, signal));
    try {
      const reply = await api.call('compute', { method: 'POST', path: '/servers', body }, signal);
      const { id } = parseReply(z.object({ server: z.object({ id: z.string() }) }), reply).server;
      return { id, key: launch.key, state: 'starting', message: '', zone: launch.candidate.zone, addresses: [] };
    } catch (cause) {
      if (!(cause instanceof ProviderError) || cause.kind !== 'unavailable') throw cause;
      // The create may yet land, and a look that came sooner would miss it.
      throw new ProviderError('unavailable', cause.message, {
        cause,
        retryAfterMs: Math.max(LAG_MS, cause.retryAfterMs ?? 0),
      });
    }
  }

  async function sweepKey(key: string, signal: AbortSignal): Promise<void> {
    const [server] = await list(key, signal);
    if (server) throw new ProviderError('unavailable', `the server ${server.id} still exists`);
    await network.remove(key, signal);
  }

  async function sweepCloud(signal: AbortSignal): Promise<void> {
    // Instances that were kept on purpose go on using what they share. A list of servers may miss one; its port tells.
    const keys = await network.unusedKeys(signal);
    if (!keys || (await list(undefined, signal)).length > 0) return;
    for (const key of keys) await network.remove(key, signal);
    await network.removeShared(signal);
  }

  return {
    timing: { eagerPollMs: 5000, steadyPollMs: 60_000, lagMs: LAG_MS },
    async account(signal) {
      const { project, region } = await api.identity(signal);
      return `${project}/${region}`;
    },
    plan: planner(api, context.settings),
    ensure: (launch, signal) => once(launch.key, () => ensure(launch, signal)),
    observe: (refs, signal) =>
      observeInBatch(refs, { many: () => list(undefined, signal), one: (ref) => ask(ref, signal) }),
    list,
    async restart(ref, signal) {
      if ((await ask(ref, signal)).state === 'gone') throw invalid(`the server ${ref.id} was not found`);
      // A hard reboot also starts a server that is stopped, paused or in error.
      const body = { reboot: { type: 'HARD' } };
      await api.call('compute', { method: 'POST', path: `${pathOf(ref)}/action`, body }, signal);
    },
    async destroy(ref, signal) {
      if ((await ask(ref, signal)).state !== 'gone')
        await api.tryCall('compute', { method: 'DELETE', path: pathOf(ref) }, signal);
    },
    sweep: (key, signal) => (key === undefined ? sweepCloud(signal) : sweepKey(key, signal)),
    setPeers: (cidrs, signal) => network.setPeers(cidrs, signal),
    setIngress: ({ key }, rules, signal) => network.setIngress(key, rules, signal),
  };
}
