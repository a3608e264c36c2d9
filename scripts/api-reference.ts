import type * as z from 'zod';
import { toOpenApi } from '../src/api/crd.js';
import { API_VERSION } from '../src/api/names.js';
import type { ResourceKind } from '../src/api/resource.js';

type Schema = z.core.JSONSchema.BaseSchema;

/** The Markdown of docs/api.md. */
export function apiReference(kinds: readonly ResourceKind<unknown, unknown>[]): string {
  const intro = [
    '# API reference',
    '<!-- Generated from src/api by `npm run generate`. Do not edit. -->',
    `Every kind is in \`${API_VERSION}\` and is namespaced. \`kubectl get billet\` lists them all, and \`kubectl explain bapp.spec\` shows these descriptions. Each status also has \`observedGeneration\` and \`conditions\`: see [Status](status.md).`,
  ];
  const sections = kinds.flatMap((kind) => [
    `## ${kind.kind} (\`${kind.shortName}\`)`,
    kind.description,
    ['| Field | Type | Default | Description |', '| --- | --- | --- | --- |', ...rows(toOpenApi(kind), '')].join('\n'),
  ]);
  return `${[...intro, ...sections].join('\n\n')}\n`;
}

function rows(schema: Schema, prefix: string): string[] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, value]) => {
    const [field, path] = [value as Schema, prefix + name];
    if (/^(apiVersion|kind|metadata|status\.(conditions|observedGeneration))$|lastTransitionTime$/.test(path))
      return [];
    const items = field.items as Schema | undefined;
    const children = items ? rows(items, `${path}[].`) : rows(field, `${path}.`);
    if (prefix === '') return children;
    const type = items ? `list of ${String(items.type)}s` : String(field.type);
    const isRequired = path.startsWith('spec.') && schema.required?.includes(name);
    const fallback =
      field.default !== undefined ? `\`${JSON.stringify(field.default)}\`` : isRequired ? 'required' : '';
    return [`| \`${path}\` | ${type} | ${fallback} | ${field.description} |`, ...children];
  });
}
