// Builds dist/, unless it is newer than all that it is built from.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';

const AGENT = 'dist/agent.cjs';
const sources = readdirSync('src', { recursive: true }).map((path) => join('src', path));
const inputs = ['src', 'package.json', 'tsconfig.json', 'scripts/build.js', ...sources];
const builtAt = statSync(AGENT, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (inputs.some((path) => statSync(path).mtimeMs >= builtAt)) {
  // Not on stdout, where `npm pack` prints the name of its file.
  console.error('Building billet');
  rmSync('dist', { recursive: true, force: true });
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  // `npm run check` checks the types.
  execFileSync(process.execPath, [tsc, '--noCheck'], { stdio: ['ignore', 2, 2] });
  chmodSync('dist/cli/main.js', 0o755);
  rmSync('dist/agent', { recursive: true });
  await build({
    entryPoints: ['src/agent/main.ts'],
    outfile: AGENT,
    bundle: true,
    minify: true,
    keepNames: true,
    platform: 'node',
    target: 'node20',
    // Optional native helpers of ws, which works without them.
    external: ['bufferutil', 'utf-8-validate'],
    define: { BILLET_VERSION: JSON.stringify(JSON.parse(readFileSync('package.json', 'utf8')).version) },
  });
}
