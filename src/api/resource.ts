import * as z from 'zod';
import { Condition, type Kind, ObjectMeta } from '../kube/objects.js';
import { API_VERSION } from './names.js';

/** `spec` is missing only when the API server holds one that this version of billet cannot read; `invalid` says why. */
export type Resource<Spec, Status> = { metadata: ObjectMeta; status: Status } & (
  { spec: Spec; invalid?: undefined } | { spec?: undefined; invalid: string }
);

export interface Column {
  name: string;
  jsonPath: string;
  type?: 'string' | 'integer' | 'date';
  /** Shown only with `-o wide`. */
  wide?: boolean;
}

export interface Definition<Spec, Status> {
  kind: string;
  shortName: string;
  description: string;
  spec: z.ZodType<Spec>;
  status: z.ZodType<Status>;
  /** Between the Ready column and the cause. */
  columns: Column[];
  /** CEL rules on the whole object, which is where `metadata.name` can be checked. */
  rules?: Rule[];
  scale?: boolean;
}

export type ResourceKind<Spec, Status> = Kind<Resource<Spec, Status>> & Definition<Spec, Status>;

/** A compiled schema reads four times as fast, but a command that reads a few objects would not earn its cost back. */
const COMPILE_AFTER = 20;

const Envelope = z.object({ metadata: ObjectMeta, spec: z.unknown().optional(), status: z.unknown().optional() });

export function defineKind<Spec, Status>(definition: Definition<Spec, Status>): ResourceKind<Spec, Status> {
  let schema = z.object({ metadata: ObjectMeta, status: definition.status, spec: definition.spec });
  let parsed = 0;
  return {
    ...definition,
    apiVersion: API_VERSION,
    plural: `${definition.kind.toLowerCase()}s`,
    parse(raw) {
      if (++parsed === COMPILE_AFTER) schema = z.compile(schema);
      const whole = schema.safeParse(raw);
      if (whole.success) return whole.data;
      const envelope = Envelope.parse(raw);
      const spec = definition.spec.safeParse(envelope.spec);
      // Status is derived, so one that cannot be read is simply derived again.
      const status = definition.status.safeParse(envelope.status).data ?? definition.status.parse({});
      const common = { metadata: envelope.metadata, status };
      return spec.success ? { ...common, spec: spec.data } : { ...common, invalid: describeIssues(spec.error) };
    },
  };
}

function describeIssues({ issues }: z.ZodError): string {
  const described = issues
    .slice(0, 3)
    .map(({ path, message }) => `${['spec', ...path.map(String)].join('.')}: ${message}`);
  return described.join('; ');
}

export interface Rule {
  rule: string;
  message: string;
}

/** Metadata for `.meta()`. It must be the schema's only `.meta()` call: a second one drops the rules in silence. */
export function withRules(description: string, ...rules: Rule[]): z.GlobalMeta {
  return { description, 'x-kubernetes-validations': rules };
}

export function immutable(field: string): Rule {
  const rule = `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`;
  return { rule, message: `${field} cannot be changed` };
}

export function exactlyOneOf(fields: readonly string[]): Rule {
  const rule = `[${fields.map((field) => `has(self.${field})`).join(', ')}].exists_one(x, x)`;
  return { rule, message: `set exactly one of ${fields.join(', ')}` };
}

/** The fields that every kind's status has. */
export const commonStatus = {
  observedGeneration: z.int().default(-1).describe('The metadata.generation that this status describes; -1 at first.'),
  conditions: z
    .array(Condition.describe('One condition.'))
    .default([])
    .meta({
      description: 'Ready, Reconciling and Stalled by the kstatus rules. Ready carries the root cause.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['type'],
    }),
};

export function conditionOf(object: { status: { conditions: Condition[] } }, type: string): Condition | undefined {
  return object.status.conditions.find((condition) => condition.type === type);
}

export function holds(object: { status: { conditions: Condition[] } }, type: string): boolean {
  return conditionOf(object, type)?.status === 'True';
}
