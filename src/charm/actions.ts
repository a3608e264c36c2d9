import * as z from 'zod';
import { parseCharmYaml } from './yaml.js';

const ActionsFile = z.record(
  z.string().regex(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/, "an action's name has lower-case letters, digits and hyphens"),
  z.record(z.string(), z.unknown()).nullable(),
);

/** The JSON Schema of each action's parameters. */
export type Actions = Map<string, Record<string, unknown>>;

export function parseActions(text: string): Actions {
  const actions: Actions = new Map();
  for (const [name, action] of Object.entries(parseCharmYaml('actions.yaml', text, ActionsFile))) {
    // Any other key, such as `required` or `additionalProperties`, is JSON Schema as it stands.
    const { params, ...keywords } = action ?? {};
    const schema = { ...keywords, type: 'object', properties: params ?? keywords.properties ?? {} };
    const asJson = JSON.stringify(schema, (_, value: unknown) => (typeof value === 'bigint' ? Number(value) : value));
    actions.set(name, JSON.parse(asJson) as Record<string, unknown>);
  }
  return actions;
}
