import { relationKind } from '../../api/relation.js';
import { conditionOf } from '../../api/resource.js';
import { misfitOf } from '../../charm/endpoints.js';
import type { Metadata } from '../../charm/metadata.js';
import { isDeleting } from '../../kube/objects.js';
import type { OpenModel } from '../cluster/open-model.js';
import { type Editable, listAll } from '../cluster/read.js';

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
