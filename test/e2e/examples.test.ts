import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { kinds } from '../../src/api/kinds.js';
import { API_VERSION } from '../../src/api/names.js';
import { startModel } from '../support/model.js';

/** What a page leaves out when it shows only some fields of a kind. */
const REQUIRED: Record<string, object> = { Cloud: { local: {} }, Application: { charmRef: { name: 'hello' } } };

function manifestsIn(folder: string, extension: string, yamlOf: (text: string) => string[]) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith(extension));
  return files
    .flatMap((file) => yamlOf(readFileSync(`${folder}/${file}`, 'utf8')))
    .flatMap((text) => parseAllDocuments(text).map((document) => document.toJS()))
    .filter((manifest) => kinds.some(({ kind }) => kind === manifest?.kind));
}

test('the API server accepts every manifest in the docs and the examples', async () => {
  const model = await startModel({ cloud: false });
  const inDocs = manifestsIn('docs', '.md', (page) =>
    [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, yaml]) => yaml!),
  );
  const items = [...inDocs, ...manifestsIn('examples', '.yaml', (text) => [text])].map((manifest) => ({
    apiVersion: API_VERSION,
    ...manifest,
    metadata: { name: 'example', ...manifest.metadata, namespace: model.namespace },
    spec: { ...(manifest.apiVersion ? {} : REQUIRED[manifest.kind]), ...manifest.spec },
  }));
  // A dry run, so that no example's cloud is ever dialled.
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const { stdout, stderr } = await model.kubectl(['create', '--dry-run=server', '-f', '-'], list);
  expect(stderr).toBe('');
  expect(stdout.match(/created/g)).toHaveLength(items.length);
  expect(new Set(items.map(({ kind }) => kind)).size).toBeGreaterThanOrEqual(5);
});
