import { stringify } from 'yaml';
import { type Application, applicationKind, type ApplicationSpec, type Placement } from '../../api/application.js';
import { charmKind } from '../../api/charm.js';
import { conditionOf } from '../../api/resource.js';
import { partKind } from '../../api/upload.js';
import { unmetNeed } from '../../charm/metadata.js';
import type { Manifest } from '../../kube/client.js';
import { ignoring } from '../../kube/errors.js';
import { isDeleting, type Kind, type KubeObject } from '../../kube/objects.js';
import { type ModelFlags, type OpenModel, openModel } from '../open-model.js';
import { classifySource, prepareCharm, type PreparedCharm } from './charm-source.js';
import { find } from './model.js';
import { causeOf, observed } from './observe.js';
import {
  machinesIn,
  type ProvisioningFlags,
  provisioningOf,
  replicaCount,
  requireCloud,
  resolvePlacement,
} from './provisioning.js';
import { readPairs, readSettingsFile, toSpecConfig } from './settings.js';
import { charmName, partManifests, storeCharm } from './store-charm.js';
import { counted, print, say } from './terminal.js';

/** Time for the operator to read the largest upload back from a slow API server. */
const LOADING_MS = 600_000;

export interface DeployFlags extends ModelFlags, ProvisioningFlags {
  numUnits: number;
  to?: string[];
  config?: string[];
  dryRun?: boolean;
}

/** All that can be worked out, and found wrong, without a cluster. */
interface Plan {
  name: string;
  charm: PreparedCharm;
  spec: Partial<ApplicationSpec>;
  /** By id or name. */
  machines: string[];
}

export async function deploy(argument: string, name: string | undefined, flags: DeployFlags): Promise<void> {
  const source = classifySource(argument);
  if (source.type === 'bundle')
    throw new Error('bundles are not supported yet; deploy each charm, or use kubectl apply for manifests');
  if (source.type === 'charmhub')
    throw new Error(
      `there is no folder "${source.name}" here, and Charmhub is not supported yet; give the path of a charm's folder or a .charm file`,
    );
  const plan = planApplication(await prepareCharm(source.type, source.path), name, flags);
  await (flags.dryRun ? printManifests(plan, flags.namespace ?? flags.model) : carryOut(await openModel(flags), plan));
}

function planApplication(charm: PreparedCharm, name = charm.metadata.name, flags: DeployFlags): Plan {
  const need = unmetNeed(charm.metadata);
  if (need !== undefined) throw new Error(`the charm ${charm.metadata.name} cannot run: ${need}`);
  if (name.length > 50 || !/^[a-z][a-z0-9]*(-(?=[0-9]*[a-z])[a-z0-9]+)*$/.test(name))
    throw new Error(
      `"${name}" cannot name an application (${applicationKind.rules?.[0]?.message}); give another name after the charm`,
    );
  const replicas = replicaCount(flags.numUnits);
  const { config: given = [] } = flags;
  const files = given.filter((each) => !each.includes('=')).flatMap((file) => [...readSettingsFile(file, name)]);
  const settings = new Map([...files, ...readPairs(given.filter((each) => each.includes('=')))]);
  const values = Object.entries(toSpecConfig(charm.options, settings)).filter(([, value]) => value !== null);
  const config = values.length > 0 ? Object.fromEntries(values) : undefined;
  return {
    name,
    charm,
    spec: { replicas, config, ...provisioningOf(flags) },
    machines: machinesIn(flags.to, replicas),
  };
}

function applicationManifest(
  { name, spec }: Plan,
  charm: string,
  placement: Placement[],
  namespace: string | undefined,
): Manifest {
  return {
    metadata: { name, namespace },
    spec: { charmRef: { name: charm }, ...spec, placement: placement.length > 0 ? placement : undefined },
  };
}

/** They have no mark of `billet deploy`: whoever applies them decides when the Charm goes. */
async function printManifests(plan: Plan, namespace: string | undefined): Promise<void> {
  const id = plan.machines.find((machine) => /^\d+(\/|$)/.test(machine));
  if (id !== undefined)
    throw new Error(`--dry-run asks no cluster, so it cannot look up machine ${id}; give --to the Machine's name`);
  // kubectl reads YAML 1.1, in which a bare "yes" or "0o7" is no string.
  const printOne = ({ apiVersion, kind }: Kind<KubeObject>, manifest: Manifest): Promise<void> =>
    print(
      `---\n${stringify({ apiVersion, kind, ...manifest }, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false })}`,
    );
  const { spec, archive } = plan.charm;
  const name = charmName(plan.charm);
  if (spec.upload) {
    say(
      'note: the charm is large or not plain text, so it is in ConfigMaps; apply them with kubectl apply --server-side',
    );
    for await (const part of partManifests(name, spec.upload, archive, namespace)) await printOne(partKind, part);
  }
  await printOne(charmKind, { metadata: { name, namespace }, spec });
  await printOne(
    applicationKind,
    applicationManifest(
      plan,
      name,
      plan.machines.map((machine) => ({ machine })),
      namespace,
    ),
  );
}

async function carryOut(model: OpenModel, plan: Plan): Promise<void> {
  const {
    name,
    spec: { replicas = 0, cloudRef },
  } = plan;
  const existing = await find(model, applicationKind, name);
  if (existing) throw nameTaken(name, isDeleting(existing));
  const placement = await resolvePlacement(model, plan.machines);
  if (placement.length < replicas) await requireCloud(model, cloudRef?.name);

  const charm = await storeCharm(model, plan.charm);
  const manifest = applicationManifest(plan, charm.metadata.name, placement, model.namespace);
  const created = await model.client.create(applicationKind, manifest).catch(ignoring(409));
  if (!created) throw nameTaken(name, false);
  await awaitCharm(model, created);
  say(`Deployed "${name}" from the charm ${plan.charm.metadata.name}, with ${counted(replicas, 'unit')}`);
}

function nameTaken(name: string, isLeaving: boolean): Error {
  return new Error(
    isLeaving
      ? `application "${name}" is still being removed; wait for that, or see billet why ${name}`
      : `application "${name}" already exists; give another name after the charm, or use billet add-unit`,
  );
}

/** Units are made only once the charm is loaded, and the next `status` should show them. */
async function awaitCharm(model: OpenModel, created: Application): Promise<void> {
  const reasonOf = (application: Application): string => conditionOf(application, 'Ready')?.reason ?? '';
  const failure = (latest: Application): Error => {
    const { name } = latest.metadata;
    return new Error(
      `application "${name}" was made, but cannot start (${causeOf(latest)}); remove it with billet remove-application ${name}, and deploy again`,
    );
  };
  // The operator watches the two kinds apart, so it may hear of the Application first.
  await observed(model, applicationKind, created);
  await observed(model, applicationKind, created, {
    until: (latest) => reasonOf(latest) !== 'CharmNotFound',
    onTimeout: failure,
  });
  const until = (latest: Application): boolean => reasonOf(latest) !== 'CharmLoading';
  const latest = await observed(model, applicationKind, created, { until, timeoutMs: LOADING_MS, onTimeout: failure });
  if (latest && ['CharmInvalid', 'Unsupported'].includes(reasonOf(latest))) throw failure(latest);
}
