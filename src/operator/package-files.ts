import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A path in the installed package. This file is two folders deep in it, whether as source, built or bundled. */
export function packagePath(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export const AGENT_FILE = packagePath('dist/agent.cjs');

export function packageVersion(): string {
  return (JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string }).version;
}
