import { type Charm, charmKind } from '../../api/charm.js';
import { FINALIZER, isSet } from '../../api/names.js';
import type { CharmContent } from '../../artifacts/charm-store.js';
import { timestamp } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf, splitKey } from '../../kube/objects.js';
import { recordTurn } from '../history.js';
import { commonStatus, ready, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { discardIfUnused } from './discard.js';
import type { Loaded } from './library.js';
import { listOptions } from './options.js';
import { isArriving, isRefused } from './uploads.js';

/** Nothing wakes a Charm when its Namespace resumes. */
const PAUSED_POLL_MS = 5000;

/** A Charm never waits for its users: teardown runs from the files that each machine already has. */
export async function reconcileCharm(world: World, key: string): Promise<number | undefined> {
  const { resources, charms } = world;
  const { namespace } = splitKey(key);
  const charm = resources.charms.get(key);
  const arriving = charm && isArriving(charm, resources.applicationsOfCharm.count(key));
  const retryMs = charm && !arriving ? charms.load(charm) : void charms.forget(key);
  charms.tidy(namespace, resources.charmsIn.get(namespace));
  if (!charm) return void charms.usage.delete(key);
  if (isDeleting(charm) && charm.metadata.finalizers.includes(FINALIZER)) return removeUpload(world, charm);

  const discardMs = await discardIfUnused(
    world,
    charm.spec?.upload ? await resources.charms.hold(charm, FINALIZER) : charm,
  );
  const latest = resources.charms.get(key);
  if (latest?.metadata.uid !== charm.metadata.uid || latest.metadata.generation !== charm.metadata.generation)
    return undefined;
  const loaded = arriving ? { problem: charms.uploads.admit(latest, resources.charms.all()) } : charms.get(latest);
  await writeStatus(world, latest, loaded);
  return retryMs ?? discardMs;
}

/** The Charm is all that knows of its parts, so a finalizer keeps it until they have gone. */
async function removeUpload({ resources, charms }: World, charm: Charm): Promise<number | undefined> {
  if (isSet(charm, 'paused') || resources.model(charm.metadata.namespace).paused) return PAUSED_POLL_MS;
  await charms.uploads.remove(charm);
  await resources.charms.release(charm, FINALIZER);
  return undefined;
}

async function writeStatus(world: World, charm: Charm, { content, problem }: Loaded): Promise<void> {
  // After a restart the same content is loaded again, and until then nothing new is known.
  const isKnown = charm.status.observedGeneration === charm.metadata.generation && !isRefused(charm);
  if (problem?.reason === 'CharmLoading' && isKnown) return;
  const status = {
    ...commonStatus(charm, problem ?? uptake(world, charm, content), { now: timestamp(world.clock.now()) }),
    name: content?.metadata.name,
    digest: content?.digest,
    options: content && listOptions(content.options),
  };
  await world.resources.charms.setStatus(charm, status);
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
