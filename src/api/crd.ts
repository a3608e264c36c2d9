import * as z from 'zod';
import { GROUP, VERSION } from './names.js';
import type { Column, ResourceKind } from './resource.js';

type JsonSchema = z.core.JSONSchema.BaseSchema;

export interface Crd {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: object;
  [field: string]: unknown;
}

const READY = '.status.conditions[?(@.type=="Ready")]';

export function toCrd(kind: ResourceKind<unknown, unknown>): Crd {
  const columns: Column[] = [
    { name: 'Ready', jsonPath: `${READY}.status` },
    ...kind.columns,
    { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' },
    { name: 'Reason', jsonPath: `${READY}.reason`, wide: true },
    { name: 'Message', jsonPath: `${READY}.message` },
  ];
  const scale = {
    specReplicasPath: '.spec.replicas',
    statusReplicasPath: '.status.replicas',
    labelSelectorPath: '.status.selector',
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${kind.plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: kind.kind, plural: kind.plural, shortNames: [kind.shortName], categories: ['billet'] },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {}, ...(kind.scale && { scale }) },
          additionalPrinterColumns: columns.map(({ wide, type = 'string', ...column }) => ({
            ...column,
            type,
            ...(wide && { priority: 1 }),
          })),
          schema: { openAPIV3Schema: toOpenApi(kind) },
        },
      ],
    },
  };
}

export function toOpenApi(kind: ResourceKind<unknown, unknown>): JsonSchema {
  const status = kind.status.meta({
    description: 'What billet has observed.',
    // It has one writer. Tracking an owner for each field would nearly double the object, and the cost of each write.
    'x-kubernetes-map-type': 'atomic',
  });
  const schema = z.toJSONSchema(z.object({ spec: kind.spec, status: status.prefault({}) }), {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ jsonSchema }) => makeStructural(jsonSchema),
  });
  return {
    description: kind.description,
    ...schema,
    properties: {
      apiVersion: { type: 'string', description: `${GROUP}/${VERSION}` },
      kind: { type: 'string', description: kind.kind },
      // Without a bound on the name, the server rejects a CEL rule on it as too costly.
      metadata: { type: 'object', properties: { name: { type: 'string', maxLength: 253 } } },
      ...schema.properties,
    },
    ...(kind.rules && { 'x-kubernetes-validations': kind.rules }),
  };
}

/** Rewrites what zod says in ways that Kubernetes rejects, or that only clutter `kubectl explain`. */
function makeStructural(schema: JsonSchema): void {
  const values = schema.additionalProperties;
  if (typeof values === 'object' && values.type === undefined) {
    delete schema.additionalProperties;
    schema['x-kubernetes-preserve-unknown-fields'] = true;
  }
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
}
