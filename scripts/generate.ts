// Writes the CRDs and docs/api.md from the zod schemas, then deploy/install.yaml from the chart.
// With --check, it only fails if they are stale.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { toCrd } from '../src/api/crd.js';
import { kinds } from '../src/api/kinds.js';
import { SYSTEM_NAMESPACE } from '../src/api/names.js';
import { apiReference } from './api-reference.js';
import { pinnedHelm } from './helm.js';

/** A chart cannot read a file outside its own folder. */
const CRD_FOLDERS = ['crds', 'deploy/chart/files/crds'];

const header = (source: string): string => `# Generated from ${source} by \`npm run generate\`. Do not edit.\n`;
const checking = process.argv.includes('--check');
const stale: string[] = [];

/** Makes the file hold `text`, or removes it if there is none. */
function settle(path: string, text: string | undefined): void {
  if ((existsSync(path) ? readFileSync(path, 'utf8') : undefined) === text) return;
  if (checking) stale.push(path);
  else if (text === undefined) rmSync(path);
  else writeFileSync(path, text);
}

settle('docs/api.md', apiReference(kinds));

const crds = new Map<string, string>();
for (const crd of kinds.map(toCrd)) {
  const yaml = stringify(crd, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });
  crds.set(`${crd.metadata.name}.yaml`, header('src/api') + yaml);
}
for (const folder of CRD_FOLDERS) {
  for (const name of new Set([...crds.keys(), ...readdirSync(folder)])) settle(`${folder}/${name}`, crds.get(name));
}

const render = ['template', 'billet', 'deploy/chart', '--namespace', SYSTEM_NAMESPACE, '--set', 'renderNamespace=true'];
settle('deploy/install.yaml', header('deploy/chart') + execFileSync(await pinnedHelm(), render, { encoding: 'utf8' }));

if (stale.length > 0) {
  console.error(`Stale: ${stale.join(', ')}. Run: npm run generate`);
  process.exitCode = 1;
}
