// Writes crds/ and docs/api.md from the zod schemas. With --check, it only fails if they are stale.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { toCrd } from '../src/api/crd.js';
import { kinds } from '../src/api/kinds.js';
import { apiReference } from './api-reference.js';

const HEADER = '# Generated from src/api by `npm run generate`. Do not edit.\n';

const files = new Map<string, string>([['docs/api.md', apiReference(kinds)]]);
for (const crd of kinds.map(toCrd)) {
  const yaml = stringify(crd, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });
  files.set(`crds/${crd.metadata.name}.yaml`, HEADER + yaml);
}

const obsolete = readdirSync('crds')
  .map((name) => `crds/${name}`)
  .filter((path) => !files.has(path));
const stale = [...files].filter(([path, text]) => !existsSync(path) || readFileSync(path, 'utf8') !== text);

if (!process.argv.includes('--check')) {
  for (const path of obsolete) rmSync(path);
  for (const [path, text] of stale) writeFileSync(path, text);
} else if (stale.length + obsolete.length > 0) {
  console.error(`Stale: ${[...stale.map(([path]) => path), ...obsolete].join(', ')}. Run: npm run generate`);
  process.exitCode = 1;
}
