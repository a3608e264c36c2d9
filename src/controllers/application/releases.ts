import type { Application, ApplicationSpec } from '../../api/application.js';
import type { Cloud } from '../../api/cloud.js';
import type { CharmContent } from '../../artifacts/charm-store.js';
import { resolveConfig } from '../../charm/config.js';
import { CharmError } from '../../charm/error.js';
import { unmetNeed } from '../../charm/metadata.js';
import type { Verdict } from '../../kube/conditions.js';
import type { Release } from '../../protocol/goal.js';
import type { CharmLibrary } from '../charm/library.js';
import { fingerprint } from '../fingerprint.js';
import { type Resources, sibling } from '../resources.js';
import { stalled, unsupported, via, waiting } from '../verdict.js';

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
    const known = this.#memo.get(spec);
    const resolution = known?.content === content ? known : { content, ...resolve(spec, content) };
    this.#memo.set(spec, resolution);
    return resolution;
  }

  /** As `of`, for units on machines of `cloud`. */
  on(application: Application, cloud: Cloud | undefined): Resolution {
    const resolution = this.of(application);
    if (!resolution.release || !resolution.content?.remote) return resolution;
    if (!cloud?.spec)
      return { content: resolution.content, problem: waiting('CloudNotFound', 'waiting for the Cloud') };
    if (cloud.spec.local?.allowRemoteCharms !== false) return resolution;
    const message = `the charm comes from a URL, and the local Cloud ${cloud.metadata.name} is no sandbox; if you trust the charm, set local.allowRemoteCharms there`;
    return { content: resolution.content, problem: stalled('CharmNotAllowed', message) };
  }
}

function resolve(spec: ApplicationSpec, { digest, archiveSha256, metadata, options }: CharmContent): Resolution {
  const field = unsupportedField(spec);
  if (field !== undefined) return { problem: unsupported(field) };
  const need = unmetNeed(metadata);
  if (need !== undefined) return { problem: stalled('Unsupported', `the charm ${metadata.name} cannot run: ${need}`) };
  try {
    const config = resolveConfig(options, spec.config ?? {});
    const { updateStatusSeconds } = spec;
    return {
      release: { charmDigest: digest, archiveSha256, config, configHash: fingerprint(config), updateStatusSeconds },
    };
  } catch (error) {
    if (!(error instanceof CharmError)) throw error;
    return { problem: stalled('InvalidConfig', error.message) };
  }
}

function unsupportedField(spec: ApplicationSpec): string | undefined {
  if (spec.placement?.some(({ container }) => container)) return 'placement in a container';
  if (spec.expose) return 'expose';
  if (spec.trust) return 'trust';
  return (['bindings', 'resources', 'storage', 'secretRefs'] as const).find(
    (name) => Object.keys(spec[name] ?? {}).length > 0,
  );
}
