import type { ApplicationSpec } from '../../api/application.js';
import { audiencesOf } from '../../api/expose.js';
import { relationKind } from '../../api/relation.js';
import { conditionOf } from '../../api/resource.js';
import { misfitOf } from '../../charm/endpoints.js';
import { bindableNames, type Metadata } from '../../charm/metadata.js';
import { isDeleting } from '../../kube/objects.js';
import { sameJson } from '../../kube/store.js';
import type { OpenModel } from '../cluster/open-model.js';
import { type Editable, listAll, unitsOf } from '../cluster/read.js';

/** Refuses a charm that a formed relation does not fit. */
export async function checkRelations(model: OpenModel, application: Editable, metadata: Metadata): Promise<void> {
  for (const relation of await listAll(model, relationKind)) {
    if (isDeleting(relation) || conditionOf(relation, 'Ready')?.reason === 'Breaking') continue;
    const { endpoints = [] } = relation.status;
    const own = endpoints.find((end) => end.application === application.metadata.name);
    const misfit = own && misfitOf(metadata, own, relation.status);
    if (misfit === undefined) continue;
    const ends = endpoints.map((end) => `${end.application}:${end.endpoint}`).join(' ');
    throw new Error(
      `Relation "${relation.metadata.name}" ${misfit}; end it first, with billet remove-relation -m ${model.namespace} ${ends}`,
    );
  }
}

/** The entries of a spec that name what the charm lacks. */
export function staleIn(
  { bindings = {}, expose, storage = {} }: ApplicationSpec,
  metadata: Metadata | undefined,
): Record<'bindings' | 'exposed' | 'storage', string[]> {
  if (!metadata) return { bindings: [], exposed: [], storage: [] };
  const endpoints = ['', ...bindableNames(metadata)];
  const filesystems = metadata.storage.flatMap(({ name, type }) => (type === 'filesystem' ? name : []));
  const lacking = (entries: object, names: string[]): string[] =>
    Object.keys(entries).filter((name) => !names.includes(name));
  return {
    bindings: lacking(bindings, endpoints),
    exposed: lacking(audiencesOf(expose), endpoints),
    storage: lacking(storage, filesystems),
  };
}

/** Refuses a charm that has no place for storage that units hold. `given` is what the flags ask for. */
export function checkStorage(
  { metadata: { name, namespace }, spec, status }: Editable,
  metadata: Metadata,
  given: ApplicationSpec['storage'],
): void {
  const held = staleIn(spec, metadata).storage.find((each) => status.replicas && spec.storage?.[each]?.count);
  if (held !== undefined) {
    const patch = JSON.stringify({ spec: { storage: { [held]: null } } });
    throw new Error(
      `the new charm has no storage "${held}", and would not find the data that units keep there; copy out what you need, then give it up with kubectl -n ${namespace} patch bapp/${name} --type=merge -p '${patch}'`,
    );
  }
  for (const { name: each, type, min, max = Infinity } of metadata.storage) {
    const count = (given?.[each] ?? spec.storage?.[each])?.count ?? min;
    const nearest = Math.min(Math.max(count, min), max);
    if (type === 'filesystem' && nearest !== count)
      throw new Error(
        `the new charm cannot have ${count} of the storage "${each}"; give --storage ${each}=${nearest}, which takes none away from a unit`,
      );
  }
}

/** Refuses to drop an endpoint's audience if its ports would then be open to the general one. */
export async function checkExposure(model: OpenModel, application: Editable, metadata: Metadata): Promise<void> {
  const { name } = application.metadata;
  const { '': general, ...audiences } = audiencesOf(application.spec.expose);
  const guarded = staleIn(application.spec, metadata).exposed.filter((each) => {
    const audience = audiences[each];
    return general && (audience?.cidrs ?? audience?.spaces) && !sameJson(audience, general);
  });
  if (guarded.length === 0) return;
  const opened = (await unitsOf(model, name)).flatMap(({ status }) => Object.entries(status.portEndpoints ?? {}));
  for (const [port, endpoints] of opened) {
    const endpoint = endpoints.find((each) => guarded.includes(each));
    if (endpoint === undefined) continue;
    const billet = (verb: string): string => `billet ${verb} -m ${model.namespace}`;
    throw new Error(
      `the new charm has no endpoint "${endpoint}", and without its entry in expose, ${port} would be open to all who may reach the other ports; close it with ${billet('exec')} -a ${name} 'close-port --endpoints ${endpoint} ${port}', or allow that with ${billet('unexpose')} ${name} --endpoints ${endpoint}`,
    );
  }
}
