import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';

/** A path in the installed package. This file is two folders deep in it, whether as source or built. */
export function packagePath(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export const AGENT_FILE = packagePath('dist/agent.cjs');

export function packageVersion(): string {
  return z.object({ version: z.string() }).parse(JSON.parse(readFileSync(packagePath('package.json'), 'utf8'))).version;
}
