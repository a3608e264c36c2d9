import { type Charm, charmKind } from '../../api/charm.js';
import type { CharmContent } from '../../artifacts/charm-store.js';
import { timestamp } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { keyOf, splitKey } from '../../kube/objects.js';
import { recordTurn } from '../history.js';
import { commonStatus, ready, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { discardIfUnused } from './discard.js';
import { listOptions } from './options.js';

/** A Charm has no finalizer: teardown runs from the files that each machine already has. */
export async function reconcileCharm(world: World, key: string): Promise<number | undefined> {
  const { resources, charms } = world;
  const { namespace } = splitKey(key);
  const charm = resources.charms.get(key);
  const retryMs = charm ? charms.load(charm) : void charms.forget(key);
  if (!charm) charms.usage.delete(key);
  charms.tidy(namespace, resources.charmsIn.get(namespace));
  if (!charm) return undefined;
  const discardMs = await discardIfUnused(world, charm);
  const latest = resources.charms.get(key);
  if (latest?.metadata.generation === charm.metadata.generation) await writeStatus(world, latest);
  return retryMs ?? discardMs;
}

async function writeStatus(world: World, charm: Charm): Promise<void> {
  const { resources, charms } = world;
  const { content, problem } = charms.get(charm);
  // After a restart the same content is loaded again, and until then nothing new is known.
  if (problem?.reason === 'CharmLoading' && charm.status.observedGeneration === charm.metadata.generation) return;
  const status = {
    ...commonStatus(charm, problem ?? uptake(world, charm, content), { now: timestamp(world.clock.now()) }),
    name: content?.metadata.name,
    digest: content?.digest,
    options: content && listOptions(content.options),
  };
  await resources.charms.setStatus(charm, status);
  recordTurn(world, charmKind, charm, status);
}

/** Ready waits for the Applications, so that a wait on the Charm and then on them never passes on their old status. */
function uptake({ resources }: World, charm: Charm, { digest, metadata }: CharmContent): Verdict {
  const behind = resources.applicationsOfCharm.get(keyOf(charm.metadata)).find(
    // One that has no status yet cannot pass for Ready.
    ({ status }) => status.observedGeneration >= 0 && status.charmDigest !== digest,
  );
  return behind
    ? waiting('WaitingForApplications', `waiting for Application ${behind.metadata.name} to notice the content`)
    : ready(`the charm ${metadata.name} is loaded`);
}
