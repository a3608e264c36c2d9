import type { Verdict } from '../../kube/conditions.js';
import { keyOf, type Secret, secretText, splitKey } from '../../kube/objects.js';
import type { Bag } from '../../protocol/data.js';
import { fingerprint } from '../fingerprint.js';
import { waiting } from '../verdict.js';
import type { World } from '../world.js';

function grantedNames({ resources }: World, key: string): string[] {
  return resources.applications.get(key)?.spec?.secretRefs?.map(({ name }) => name) ?? [];
}

/** Watches the Secrets in `secretRefs`, and no others. Gives what is known of each. */
function watchGranted(world: World, key: string): ReturnType<World['grantedSecrets']['useAll']> {
  const { namespace } = splitKey(key);
  return world.grantedSecrets.useAll(
    key,
    grantedNames(world, key).map((name) => keyOf({ namespace, name })),
  );
}

/**
 * A plain Secret has no revisions, so the Application's record numbers the contents that it has seen. It goes by the
 * clock, so that no number comes again after a restore.
 */
function countRevisions({ resources, clock }: World, key: string, secrets: Secret[]): Promise<void> {
  return resources.applicationRecords.update(key, (record) => {
    const userSecrets = { ...record.userSecrets };
    for (const { metadata, data } of secrets) {
      const [known, content] = [userSecrets[metadata.name], fingerprint(data)];
      const revision = Math.max((known?.revision ?? 0) + 1, clock.now().getTime());
      if (known?.content !== content) userSecrets[metadata.name] = { content, revision };
    }
    return { ...record, userSecrets };
  });
}

/** Returns which Secret is missing, if one is. */
export async function settleUserSecrets(world: World, key: string): Promise<Verdict | 'loading' | undefined> {
  const views = watchGranted(world, key);
  if (views.length === 0) return undefined;
  await countRevisions(
    world,
    key,
    views.flatMap((view) => view?.secret ?? []),
  );
  const missing = views.findIndex((view) => view && !view.secret);
  if (missing < 0) return views.includes(undefined) ? 'loading' : undefined;
  return waiting('SecretNotFound', views[missing]?.error ?? `Secret "${grantedNames(world, key)[missing]}" not found`);
}

export async function readUserSecret(
  world: World,
  key: string,
  name: string,
): Promise<{ revision: number; content: Bag } | undefined> {
  const index = grantedNames(world, key).indexOf(name);
  if (index < 0) return undefined;
  watchGranted(world, key);
  await world.grantedSecrets.loaded(key);
  const secret = watchGranted(world, key)[index]?.secret;
  // Told "not found", a unit stops following it, and would miss all that comes once it is back.
  if (!secret && world.resources.applicationRecords.get(key)?.userSecrets[name])
    throw new Error(`the Secret "${name}" is granted, and is missing for now`);
  if (!secret) return undefined;
  await countRevisions(world, key, [secret]);
  return {
    revision: world.resources.applicationRecords.get(key)?.userSecrets[name]?.revision ?? 1,
    content: secretText(secret),
  };
}
