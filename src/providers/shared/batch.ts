import pMap from 'p-map';
import type { Instance, InstanceRef } from '../provider.js';
import { LostTags } from './ownership.js';

/** Up to this many, asking about each is cheaper than a list. */
const FEW = 2;
/** More would be throttled, and then no poll would ever end. */
const MAX_SINGLE_CALLS = 100;
const CALLS_IN_FLIGHT = 8;

export interface Sources {
  /** Those of the refs that a list tells enough about. It never says `gone`. */
  many(): Promise<Instance[]>;
  one(ref: InstanceRef): Promise<Instance>;
}

/** `Provider.observe` for a cloud whose lists may be partial: what they leave out is asked about directly. */
export async function observeInBatch(refs: InstanceRef[], sources: Sources): Promise<Instance[]> {
  const listed = new Map((refs.length > FEW ? await sources.many() : []).map((each) => [each.id, each]));
  const answers: Instance[] = [];
  const missing: { ref: InstanceRef; turn: number }[] = [];
  for (const ref of refs) {
    const instance = listed.get(ref.id);
    if (instance?.key === ref.key) answers.push(instance);
    else missing.push({ ref, turn: Math.random() });
  }
  // By lot, so that over a few polls each has its turn.
  missing.sort((a, b) => a.turn - b.turn);
  const ask = ({ ref }: { ref: InstanceRef }, index: number): Promise<Instance> | Instance =>
    index < MAX_SINGLE_CALLS
      ? sources.one(ref).catch(unknownIfUntagged(ref))
      : unknown(ref, "the cloud's list leaves it out");
  return [...answers, ...(await pMap(missing, ask, { concurrency: CALLS_IN_FLIGHT }))];
}

export function gone({ id, key }: InstanceRef, message = ''): Instance {
  return { id, key, state: 'gone', message, addresses: [] };
}

export function unknown({ id, key }: InstanceRef, message: string): Instance {
  return { id, key, state: 'unknown', message, addresses: [] };
}

/** For `.catch`, so that one such instance does not spoil the answers about the rest. */
export function unknownIfUntagged(ref: InstanceRef): (error: unknown) => Instance {
  return (error) => {
    if (error instanceof LostTags) return unknown(ref, error.message);
    throw error;
  };
}
