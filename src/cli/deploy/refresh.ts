import { isDeepStrictEqual } from 'node:util';
import type { Application } from '../../api/application.js';
import type { CharmhubSource } from '../../api/charm.js';
import { audiencesOf, exposeOf } from '../../api/expose.js';
import { parseCharmUrl } from '../../charm/bundle/charm-url.js';
import { exposePatch } from '../change/expose.js';
import { provisioningOf } from '../change/provisioning.js';
import { toSpecConfig } from '../change/settings.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { type Editable, editable, getApplication } from '../cluster/read.js';
import { updateApplication } from '../cluster/write.js';
import { say } from '../terminal/output.js';
import { type ApplicationPlan, note, planApplication, wishesOf, type WishFlags } from './application-plan.js';
import { classifySource, describeRelease, prepareCharm, type PreparedCharm } from './charm-source.js';
import { checkedSource, lookUp, publishedCharm } from './charmhub-source.js';
import { checkExposure, checkRelations, checkStorage, staleIn } from './refresh-checks.js';
import { replacing, resourceNamesOf } from './resource-source.js';
import { awaitUptake, Deployer } from './store-application.js';
import { asPrepared, charmOf, reusing, type StoredCharm, titleOf } from './stored-charm.js';

export interface RefreshFlags extends ModelFlags, WishFlags {
  path?: string;
  switch?: string;
  channel?: string;
  revision?: number;
  base?: string;
}

/** Points the Application at another Charm, so that others who share the old one stay as they are. */
export async function refresh(name: string, flags: RefreshFlags): Promise<void> {
  provisioningOf({ base: flags.base });
  const model = await openModel(flags);
  const application = editable(await getApplication(model, name));
  const current = await charmOf(model, application);
  const charm = reusing(current, await nextCharm(application, current, flags));
  const was = current && titleOf(current);
  if (flags.switch === undefined && was !== undefined && ![was, current?.status.name].includes(charm.title))
    throw new Error(`"${name}" runs the charm ${was}, not ${charm.title}; if that is meant, give it with --switch`);
  const isSubordinate = application.status.subordinate === true;
  if (charm.metadata && application.status.charmDigest && isSubordinate !== charm.metadata.subordinate)
    throw new Error(`a refresh cannot change whether "${name}" is a subordinate; deploy the charm under another name`);

  const hasChanged = await update(model, application, charm, flags);
  const title = describeRelease(charm);
  say(hasChanged ? `Refreshed "${name}" with ${title}` : `"${name}" is up to date, with ${title}`);
}

export async function attachResource(name: string, resource: string[], flags: ModelFlags): Promise<void> {
  const model = await openModel(flags);
  const application = editable(await getApplication(model, name));
  const current = await charmOf(model, application);
  if (!current) throw new Error(`Charm "${application.spec.charmRef.name}" not found; apply it first`);
  const hasChanged = await update(model, application, asPrepared(current), { resource });
  say(hasChanged ? `Attached; the units of "${name}" will run upgrade-charm` : `"${name}" has that already`);
}

async function nextCharm(
  application: Editable,
  current: StoredCharm | undefined,
  flags: RefreshFlags,
): Promise<PreparedCharm> {
  const { name } = application.metadata;
  const given = flags.path ?? flags.switch;
  const source = given === undefined ? undefined : classifySource(given);
  if (source?.type === 'bundle') throw new Error(`${given} is a bundle; use billet deploy for it`);
  if (source?.type === 'charmhub' && flags.path !== undefined)
    throw new Error(`there is no folder or file "${given}"; for a charm on Charmhub, use --switch`);
  const latestOf = async (wanted: CharmhubSource): Promise<PreparedCharm> => {
    const release = checkedSource({
      name: wanted.name,
      channel: flags.channel ?? wanted.channel,
      revision: flags.revision ?? wanted.revision,
      base: flags.base ?? current?.status.charmhub?.base ?? wanted.base ?? application.spec.base,
      arch: wanted.arch ?? application.spec.constraints?.arch,
    });
    return publishedCharm(release, await lookUp(release));
  };
  if (source?.type === 'charmhub') {
    const url = parseCharmUrl(source.url);
    url.notes.forEach(note);
    return latestOf(url);
  }
  if (!source && current?.spec.charmhub) return latestOf({ ...current.spec.charmhub, revision: undefined });
  if ((flags.channel ?? flags.revision) !== undefined)
    throw new Error('--channel and --revision are for a charm from Charmhub; name one with --switch');
  if (source) return prepareCharm(source.type, source.path);
  if (current && (flags.config ?? flags.resource ?? flags.trust ?? flags.bind ?? flags.storage))
    return asPrepared(current);
  throw new Error(`the charm of "${name}" is not from Charmhub; give the new one with --path`);
}

/** One write, so that units never see the new charm with the old config. Says whether anything changed. */
async function update(
  model: OpenModel,
  application: Editable,
  charm: PreparedCharm,
  flags: RefreshFlags,
): Promise<boolean> {
  const { name } = application.metadata;
  const wishes = wishesOf(name, flags);
  const plan = await planApplication(name, charm, wishes, note);
  const resets = [...wishes.settings].flatMap(([key, value]) => (value === null ? [key] : []));
  const checkedPatch = async (basis: Editable): Promise<object> => {
    if (charm.metadata) {
      await checkRelations(model, basis, charm.metadata);
      checkStorage(basis, charm.metadata, plan.spec.storage);
      await checkExposure(model, basis, charm.metadata);
    }
    return patchFor(basis, plan, resets);
  };
  // Before anything is uploaded, since it may refuse.
  await checkedPatch(application);
  const charmRef = { name: await new Deployer(model).storeFiles(plan) };
  const written = await updateApplication(model, name, async (latest) => ({
    spec: { ...(await checkedPatch(latest)), charmRef, base: flags.base },
  }));
  noteLosses(application, written, resets);
  const obstacle = await awaitUptake(model, written);
  if (obstacle) say(`warning: stored, but not in force: ${obstacle.message}`);
  return !isDeepStrictEqual(written.spec, application.spec);
}

/** What a new charm no longer has is dropped, as it would stall the Application. */
function patchFor({ spec: old }: Editable, { charm, spec }: ApplicationPlan, resets: string[]): object {
  const isNew = charm.storedAs === undefined;
  const [options, resourceNames] = isNew ? [charm.options, resourceNamesOf(charm)] : [];
  const settings = Object.entries(old.config ?? {}).filter(
    ([key]) => !Object.hasOwn(spec.config ?? {}, key) && !resets.includes(key),
  );
  const kept = options && toSpecConfig(options, new Map(settings.filter(([key]) => options.has(key))));
  const staleOptions = settings.flatMap(([key]) => (options?.has(key) === false ? [key] : []));
  const staleResources = Object.entries(old.resources ?? {}).flatMap(([name, { revision }]) =>
    resourceNames?.includes(name) === false || (revision !== undefined && !charm.spec.charmhub) ? [name] : [],
  );
  const stale = staleIn(old, charm.metadata);
  const audiences = Object.entries(audiencesOf(old.expose)).filter(([name]) => !stale.exposed.includes(name));
  const merged = (gone: string[], values: object = {}): object | undefined => {
    const patch = { ...Object.fromEntries(gone.map((key) => [key, null])), ...values };
    return Object.keys(patch).length > 0 ? patch : undefined;
  };
  return {
    ...spec,
    config: merged([...staleOptions, ...resets], { ...kept, ...spec.config }),
    resources: merged(staleResources, replacing(spec.resources ?? {})),
    bindings: merged(stale.bindings, spec.bindings),
    storage: merged(stale.storage, spec.storage),
    // With its last endpoint gone, `expose` must go too: empty, it means everyone.
    ...(stale.exposed.length > 0 && { expose: exposePatch(old.expose, exposeOf(Object.fromEntries(audiences))) }),
  };
}

function noteLosses(before: Editable, after: Application, resets: string[]): void {
  for (const field of ['config', 'resources', 'bindings', 'storage', 'expose'] as const) {
    const entries = ({ spec }: Application): object =>
      (field === 'expose' ? spec?.expose?.endpoints : spec?.[field]) ?? {};
    const lost = Object.keys(entries(before)).filter(
      (key) => !Object.hasOwn(entries(after), key) && !(field === 'config' && resets.includes(key)),
    );
    if (lost.length > 0) note(`dropped from ${field}, since the new charm cannot use it: ${lost.join(', ')}`);
  }
}
