// Builds dist/, unless it is newer than all that it is built from.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { build } from 'esbuild';

const AGENT = 'dist/agent.cjs';
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const sources = readdirSync('src', { recursive: true }).map((path) => join('src', path));
const inputs = ['src', 'package.json', 'tsconfig.json', 'tsconfig.library.json', 'scripts/build.js', ...sources];
const builtAt = statSync(AGENT, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (inputs.some((path) => statSync(path).mtimeMs >= builtAt)) {
  // Not on stdout, where `npm pack` prints the name of its file.
  console.error('Building billet');
  rmSync('dist', { recursive: true, force: true });
  buildLibrary();
  await buildCli();
  // Last, since its time stands for the whole build.
  await buildAgent();
}

/** src/index.ts and what it imports, with their types. */
function buildLibrary() {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  // `npm run check` checks the types.
  execFileSync(process.execPath, [tsc, '--noCheck', '-p', 'tsconfig.library.json'], { stdio: ['ignore', 2, 2] });
}

/** Loading hundreds of small modules takes longer than most commands do, so what every command needs is bundled. */
async function buildCli() {
  const bundled = ['@kubernetes/client-node', 'zod'];
  await build({
    entryPoints: ['src/cli/main.ts'],
    // Chunks land here too, at the depth that src/operator/package-files.ts counts on.
    outdir: 'dist/cli',
    bundle: true,
    splitting: true,
    format: 'esm',
    minifySyntax: true,
    minifyWhitespace: true,
    platform: 'node',
    target: 'node20',
    external: Object.keys(manifest.dependencies).filter((name) => !bundled.includes(name)),
    plugins: [{ name: 'leave-out-unused', setup: leaveOutUnused }],
    // Bundled CommonJS still calls require for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
  chmodSync('dist/cli/main.js', 0o755);
}

/** Most of the bundle otherwise: the generated API and fetch client that KubeConfig offers, and zod's translations. */
function leaveOutUnused(bundler) {
  const leftOut = { path: 'unused', namespace: 'left-out' };
  bundler.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ importer }) =>
    importer.endsWith(join('client-node', 'dist', 'config.js')) ? leftOut : undefined,
  );
  bundler.onResolve({ filter: /^\.\.\/locales\/index\.js$/ }, ({ importer }) =>
    importer.includes(join('node_modules', 'zod')) ? leftOut : undefined,
  );
  bundler.onLoad({ filter: /./, namespace: 'left-out' }, () => ({ contents: '', loader: 'empty' }));
}

async function buildAgent() {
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
    plugins: [{ name: 'leave-out-unused', setup: leaveOutUnused }],
    define: { BILLET_VERSION: JSON.stringify(manifest.version) },
  });
}
