import { ProviderError } from '../error.js';
import type { Instance, InstanceRef, Launch, Owner, Provider } from '../provider.js';
import type { MemoryCloud, MemoryInstance, Operation } from './cloud.js';

export function memoryProvider(cloud: MemoryCloud, owner: Owner, credentials: Record<string, string>): Provider {
  const { now, zones = ['a'], lagMs = 0, firewall = false } = cloud.options;
  const shared = `${owner.namespace}/${owner.cloud}`;

  async function call<T>(operation: Operation, work: (account: string) => Promise<T> | T, launch?: Launch): Promise<T> {
    cloud.calls[operation]++;
    const account = cloud.accounts ? cloud.accounts[credentials.key ?? ''] : 'memory';
    // Real clouds quote what they were sent too, and the core must take it out.
    if (account === undefined)
      throw new ProviderError('auth', `AuthFailure: the key "${credentials.key}" is not valid`);
    // Before the refusal, as where a create is several calls.
    if (launch && firewall) for (const name of [shared, launch.key]) cloud.firewalls.getOrInsert(name, []);
    const refusal = cloud.faults.refuse?.(operation, launch);
    if (refusal) throw refusal;
    const result = await work(account);
    await cloud.faults.beforeReply?.(operation, launch);
    return result;
  }

  const isOurs = (instance: MemoryInstance, account: string): boolean =>
    instance.account === account &&
    instance.owner.namespace === owner.namespace &&
    instance.owner.cloud === owner.cloud;
  const find = ({ id, key }: InstanceRef, account: string): MemoryInstance | undefined => {
    const instance = cloud.instances.get(id);
    return instance?.key === key && isOurs(instance, account) && instance.visibleAt <= now() ? instance : undefined;
  };
  const visible = (key: string | undefined, account: string): MemoryInstance[] =>
    (key === undefined ? [...cloud.instances.values()] : cloud.instances.withKey(key)).filter((each) =>
      find(each, account),
    );

  const firewalls: Pick<Provider, 'sweep' | 'setIngress' | 'setPeers'> = {
    sweep: (key) => call('sweep', () => void cloud.firewalls.delete(key ?? shared)),
    setPeers: (cidrs) =>
      call('setPeers', (account) => {
        for (const instance of visible(undefined, account)) instance.peers = cidrs;
      }),
    setIngress: (ref, rules) =>
      call('setIngress', (account) => {
        if (!find(ref, account)) throw new ProviderError('unavailable', 'no such instance');
        cloud.firewalls.set(ref.key, rules);
      }),
  };

  return {
    ...(firewall && firewalls),
    timing: { eagerPollMs: 250, steadyPollMs: 60_000, lagMs },
    account: () => call('account', (account) => account),
    plan: ({ constraints }) =>
      call('plan', () => {
        const usable = zones.filter((zone) => !constraints.zones?.length || constraints.zones.includes(zone));
        if (usable.length === 0) throw new ProviderError('invalid', `zone "${constraints.zones?.[0]}" not found`);
        return usable.map((zone) => ({ zone, settings: {} }));
      }),
    ensure: (launch) =>
      call(
        'ensure',
        async (account) => {
          // As on EC2, a repeat is caught at once in the same zone, and elsewhere only once it shows in a list.
          const isRepeat = (each: MemoryInstance): boolean =>
            isOurs(each, account) && (each.zone === launch.candidate.zone || each.visibleAt <= now());
          const instance =
            cloud.instances.withKey(launch.key).find(isRepeat) ?? (await cloud.add(owner, account, launch));
          return { ...describe(instance), state: 'starting' as const, message: '' };
        },
        launch,
      ),
    observe: (refs) =>
      call('observe', (account) =>
        refs.map(({ id, key }): Instance => {
          const instance = find({ id, key }, account);
          return instance ? describe(instance) : { id, key, state: 'gone', message: 'no such instance', addresses: [] };
        }),
      ),
    list: (key) => call('list', (account) => visible(key, account).map(describe)),
    restart: (ref) =>
      call('restart', async (account) => {
        if (!find(ref, account)) throw new ProviderError('invalid', 'no such instance');
        await cloud.setPower(ref.id, false);
        await cloud.setPower(ref.id, true);
      }),
    destroy: (ref) => call('destroy', (account) => (find(ref, account) ? cloud.terminate(ref.id) : undefined)),
  };
}

function describe({ id, key, state, message, zone, addresses }: MemoryInstance): Instance {
  return { id, key, state, message, zone, addresses };
}
