import type { Application } from '../../api/application.js';
import { type Charm, charmKind } from '../../api/charm.js';
import { FINALIZER } from '../../api/names.js';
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
import { annotatePin, dropPin, summaryOf } from './pins.js';
import { isRefused } from './upload-room.js';
import { isArriving } from './uploads.js';

/** A Charm never waits for its users: teardown runs from the files that each machine already has. */
export async function reconcileCharm(world: World, key: string): Promise<number | undefined> {
  const { resources, charms } = world;
  const { namespace } = splitKey(key);
  const charm = resources.charms.get(key);
  const users = charm ? usersOf(world, charm) : [];
  const arriving = charm && isArriving(charm, users.length);
  const retryMs = charm && !arriving ? charms.load(charm, users) : void charms.forget(key);
  charms.tidy(namespace, resources.charmsIn.get(namespace));
  if (!charm) {
    charms.usage.delete(key);
    return void (await dropPin(world, key));
  }
  if (isDeleting(charm) && charm.metadata.finalizers.includes(FINALIZER))
    return void (await removeUpload(world, charm));

  const discardMs = await discardIfUnused(
    world,
    charm.spec?.upload ? await resources.charms.hold(charm, FINALIZER) : charm,
    usersOf(world, charm),
  );
  await annotatePin(world, key);
  const latest = resources.charms.get(key);
  if (latest?.metadata.uid !== charm.metadata.uid || latest.metadata.generation !== charm.metadata.generation)
    return undefined;
  if (arriving) await writeStatus(world, latest, { problem: charms.uploads.room.admit(latest) });
  else if (latest.spec?.resource) await writeHolderStatus(world, latest);
  else await writeStatus(world, latest, charms.get(latest));
  return retryMs ?? discardMs;
}

function usersOf({ resources }: World, { metadata, spec }: Charm): Application[] {
  return resources[spec?.resource ? 'applicationsOfHolder' : 'applicationsOfCharm'].get(keyOf(metadata));
}

/** It only owns the parts. Each Application that names the file reads them, and tells of any that is missing. */
async function writeHolderStatus({ resources, clock }: World, charm: Charm): Promise<void> {
  const common = commonStatus(charm, ready('it holds an uploaded resource'), { now: timestamp(clock.now()) });
  await resources.charms.setStatus(charm, { ...common, digest: `sha256:${charm.spec?.upload?.sha256}` });
}

/** The Charm is all that knows of its parts, so a finalizer keeps it until they have gone. */
async function removeUpload({ resources, charms }: World, charm: Charm): Promise<void> {
  if (resources.isPaused('charms', keyOf(charm.metadata))) return;
  await charms.uploads.remove(charm);
  await resources.charms.release(charm, FINALIZER);
}

async function writeStatus(world: World, charm: Charm, { content, problem }: Loaded): Promise<void> {
  // After a restart the same content is loaded again, and until then nothing new is known.
  const isKnown = charm.status.observedGeneration === charm.metadata.generation && !isRefused(charm);
  if (problem?.reason === 'CharmLoading' && isKnown) return;
  const status = {
    ...commonStatus(charm, problem ?? uptake(world, charm, content), { now: timestamp(world.clock.now()) }),
    name: content?.metadata.name,
    digest: content?.digest,
    charmhub: content?.pin && summaryOf(content.pin),
    resources: content && Object.keys(content.metadata.resources),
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
