import type { Cloud } from '../../api/cloud.js';
import { annotations, isSet } from '../../api/names.js';
import type { Verdict } from '../../kube/conditions.js';
import { keyOf } from '../../kube/objects.js';
import { ProviderError } from '../../providers/error.js';
import { waiting } from '../verdict.js';
import type { World } from '../world.js';
import { retryWait } from './retry-wait.js';
import { type CloudSession, refusal } from './session.js';

/** How far this process has got with removing what a Cloud's instances shared. */
export interface CloudSweep {
  uid: string;
  done: boolean;
  failures: number;
  obstacle?: Verdict;
  retryMs?: number;
}

export function isSwept({ progress }: World, { metadata }: Cloud): boolean {
  const sweep = progress.sweeps.get(keyOf(metadata));
  return sweep?.uid === metadata.uid && sweep.done;
}

/** For a Cloud with no Machine left, which is about to go or to lose its credentials. `isIdle` says that it still is. */
export async function sweepCloud(world: World, cloud: Cloud, isIdle: () => boolean): Promise<void> {
  const { progress, clouds, resources } = world;
  const { uid, namespace } = cloud.metadata;
  const key = keyOf(cloud.metadata);
  const { session, problem } = clouds.get(key);
  if (isSwept(world, cloud) || !(session ?? problem)) return;
  const outcome = session ? await sweep(session, resources.isPaused('clouds', key), isIdle).catch(refusal) : 'done';

  // A cloud that has never answered holds nothing, so a Cloud with a typo in it goes at once.
  const mayGiveUp =
    cloud.status.instances === undefined || isSet(cloud, 'forceDelete') || resources.model(namespace).forced;
  if (!(outcome instanceof ProviderError) || mayGiveUp)
    return void progress.sweeps.set(key, { uid, done: outcome !== 'later', failures: 0 });
  const failures = (progress.sweeps.get(key)?.failures ?? 0) + 1;
  const message = `cannot remove what its instances shared: ${outcome.message}; ${annotations.forceDelete}=true leaves that`;
  progress.sweeps.set(key, {
    uid,
    done: false,
    failures,
    obstacle: waiting('DestroyFailed', message),
    retryMs: retryWait(failures, outcome),
  });
}

async function sweep(session: CloudSession, paused: boolean, isIdle: () => boolean): Promise<'done' | 'later'> {
  if (!(await session.has('sweep'))) return 'done';
  if (paused) return 'later';
  // A kept or unclaimed instance still needs what they share. A list may also show one that has just gone.
  const listed = await session.list();
  if (listed.length > 0 && (await session.observe(listed)).some(({ state }) => state !== 'gone')) return 'done';
  if (!isIdle()) return 'later';
  await session.sweep(undefined);
  return 'done';
}
