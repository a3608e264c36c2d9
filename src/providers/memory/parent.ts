import { once } from 'node:events';
import { MemoryCloud, type MemoryInstance } from './cloud.js';

/** What the cloud tells the parent process, which answers `started` with the instances that exist already. */
export type ToParent = { type: 'started' } | { type: 'power'; on: boolean; instance: MemoryInstance };

export interface FromParent {
  instances: MemoryInstance[];
  made: number;
}

/** A cloud for a benchmark that has forked the operator: the parent plays the agents, and outlives a restart. */
export async function sharedMemoryCloud(): Promise<MemoryCloud> {
  const tell = (message: ToParent): void => void process.send?.(message);
  const cloud = new MemoryCloud({
    now: () => Date.now(),
    onPower: (instance, on) => tell({ type: 'power', on, instance }),
  });
  if (!process.connected) return cloud;
  tell({ type: 'started' });
  const [{ instances, made }] = (await once(process, 'message')) as [FromParent];
  for (const instance of instances) cloud.instances.set(instance.id, instance);
  cloud.made = made;
  return cloud;
}
