import type { Application, ApplicationSpec } from '../../api/application.js';
import type { Cloud } from '../../api/cloud.js';
import { audiencesOf } from '../../api/expose.js';
import type { CharmContent } from '../../artifacts/charm-store.js';
import { resolveConfig } from '../../charm/config.js';
import { misfitOf } from '../../charm/endpoints.js';
import { CharmError } from '../../charm/error.js';
import { bindableNames, type Metadata, unmetNeed } from '../../charm/metadata.js';
import type { Verdict } from '../../kube/conditions.js';
import { keyOf, splitKey } from '../../kube/objects.js';
import type { Release } from '../../protocol/goal.js';
import type { CharmLibrary } from '../charm/library.js';
import { resourceFilesOf } from '../charm/resource-files.js';
import { fingerprint } from '../fingerprint.js';
import { type Resources, sibling } from '../resources.js';
import { stalled, via, waiting } from '../verdict.js';

export type Resolution = { content?: CharmContent | undefined } & (
  { release: Release; problem?: undefined } | { release?: undefined; problem: Verdict }
);

/** Puts an Application's spec and its charm together into what its units should run. */
export class Releases {
  readonly #memo = new WeakMap<ApplicationSpec, Resolution>();

  constructor(
    private readonly resources: Resources,
    private readonly charms: CharmLibrary,
  ) {}

  of(application: Application): Resolution {
    const { spec } = application;
    if (!spec) return { problem: stalled('InvalidSpec', application.invalid) };
    const { name } = spec.charmRef;
    const charm = this.resources.charms.get(sibling(application, name));
    if (!charm) return { problem: waiting('CharmNotFound', `Charm "${name}" not found`) };
    const { content, problem } = this.charms.get(charm);
    if (problem) return { problem: via(`Charm ${name}`, problem) };
    const key = keyOf(application.metadata);
    const wasSubordinate = this.resources.applicationRecords.get(key)?.subordinate ?? content.metadata.subordinate;
    if (wasSubordinate !== content.metadata.subordinate && this.resources.unitsOfApplication.count(key) > 0) {
      return { content, problem: stalled('Unsupported', 'an upgrade cannot change whether a charm is a subordinate') };
    }
    const broken = brokenRelation(this.resources, application, content.metadata);
    if (broken) return { content, problem: broken };
    const known = this.#memo.get(spec);
    const resolution = known?.content === content ? known : { content, ...resolve(spec, content) };
    this.#memo.set(spec, resolution);
    return resolution.release ? withResources(resolution.release, application, content) : resolution;
  }

  /** As `of`, for units on machines of `cloud`. */
  on(application: Application, cloud: Cloud | undefined): Resolution {
    const resolution = this.of(application);
    const { release, content } = resolution;
    const bound = application.spec?.bindings ?? {};
    const audiences = Object.values(audiencesOf(application.spec?.expose)).flatMap(({ spaces = [] }) => spaces);
    const needsCloud = content?.remote || Object.keys(bound).length > 0 || audiences.length > 0;
    if (!release || !content || !needsCloud) return resolution;
    if (!cloud?.spec) return { content, problem: waiting('CloudNotFound', 'waiting for the Cloud') };
    const { name } = cloud.metadata;
    if (content.remote && cloud.spec.local?.allowRemoteCharms === false) {
      const message = `the charm comes from outside the cluster, and the local Cloud ${name} is no sandbox; if you trust the charm, set local.allowRemoteCharms there`;
      return { content, problem: stalled('CharmNotAllowed', message) };
    }
    const subnets = new Map(cloud.spec.spaces?.map((space) => [space.name, space.subnets]));
    for (const [field, spaces] of Object.entries({ bindings: Object.values(bound), expose: audiences })) {
      const unknown = spaces.find((space) => !subnets.has(space));
      if (unknown !== undefined)
        return {
          content,
          problem: stalled('InvalidConfig', `${field}: space "${unknown}" not found in Cloud ${name}`),
        };
    }
    const bindings = Object.keys(release.bindings).map(
      (each) => [each, subnets.get(bound[each] ?? bound[''] ?? '') ?? []] as const,
    );
    return { content, release: { ...release, bindings: Object.fromEntries(bindings) } };
  }
}

/** One that is dying does not count: the new charm may be what gets a unit through the hooks that end it. */
function brokenRelation(resources: Resources, application: Application, metadata: Metadata): Verdict | undefined {
  const { applicationRecords, relationRecords, relationRecordsOf } = resources;
  const key = keyOf(application.metadata);
  const incarnation = applicationRecords.get(key)?.incarnation;
  const causes = relationRecordsOf.get(key).flatMap((secret) => {
    const relation = relationRecords.read(secret);
    const own = relation?.ends.find(
      (end) => end.application === application.metadata.name && end.incarnation === incarnation,
    );
    const misfit = relation && own && !relation.dying && misfitOf(metadata, own, relation);
    return misfit ? `Relation "${splitKey(relationRecords.ownerKey(secret) ?? '').name}" ${misfit}` : [];
  });
  const [cause] = causes.sort();
  return cause === undefined
    ? undefined
    : stalled('CharmBreaksRelation', `${cause}; delete the Relation, or put the old charm back`);
}

function withResources(release: Release, application: Application, content: CharmContent): Resolution {
  const { files, problem } = resourceFilesOf(application, content);
  if (problem) return { content, problem };
  if (Object.keys(files).length === 0) return { content, release };
  return {
    content,
    release: { ...release, resources: files, charmDigest: `${release.charmDigest}+${fingerprint(files)}` },
  };
}

function resolve(spec: ApplicationSpec, { digest, archiveSha256, metadata, options }: CharmContent): Resolution {
  const need = unmetNeed(metadata);
  if (need !== undefined) return { problem: stalled('Unsupported', `the charm ${metadata.name} cannot run: ${need}`) };
  try {
    if (metadata.subordinate && (spec.placement?.length || spec.constraints)) {
      throw new CharmError('a subordinate follows its principals, and takes no placement or constraints');
    }
    const config = resolveConfig(options, spec.config ?? {});
    const release: Release = {
      charmDigest: digest,
      archiveSha256,
      config,
      configHash: fingerprint([config, spec.trust ?? false]),
      updateStatusSeconds: spec.updateStatusSeconds,
      bindings: bindingsOf(spec, metadata),
      storage: storageOf(spec, metadata),
      resources: {},
    };
    return { release };
  } catch (error) {
    if (!(error instanceof CharmError)) throw error;
    return { problem: stalled('InvalidConfig', error.message) };
  }
}

/** The subnets come with the Cloud. */
function bindingsOf({ bindings = {}, expose }: ApplicationSpec, metadata: Metadata): Release['bindings'] {
  const names = bindableNames(metadata);
  const unknown = Object.keys(bindings).find((name) => name !== '' && !names.includes(name));
  if (unknown !== undefined) throw new CharmError(`bindings: the charm has no endpoint "${unknown}"`);
  const stray = Object.keys(expose?.endpoints ?? {}).find((name) => !names.includes(name));
  if (stray !== undefined) throw new CharmError(`expose: the charm has no endpoint "${stray}"`);
  return Object.fromEntries(names.map((name) => [name, []]));
}

function storageOf({ storage: given = {} }: ApplicationSpec, { storage }: Metadata): Release['storage'] {
  const filesystems = storage.filter(({ type }) => type === 'filesystem');
  const unknown = Object.keys(given).find((name) => !filesystems.some((each) => each.name === name));
  if (unknown !== undefined) throw new CharmError(`storage: the charm has no filesystem storage "${unknown}"`);
  return filesystems.map(({ name, min, max, location }) => {
    const count = given[name]?.count ?? min;
    if (count < min || count > (max ?? Infinity))
      throw new CharmError(`storage: "${name}" takes a count from ${min} to ${max ?? 'any'}`);
    return { name, count, max, location };
  });
}
