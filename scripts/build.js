// Builds dist/, unless it is newer than all that it is built from.
// The package's `dependencies` stay outside the bundles. Whatever else src/ imports is bundled, so users need not
// install it, and belongs in `devDependencies`.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const CLI = 'dist/cli/main.js';
const LICENSES = 'dist/THIRD-PARTY-LICENSES.txt';
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const installed = Object.keys(manifest.dependencies);
/** zod is installed for the library's types. Loading its hundred files would take most of a start. */
const external = installed.filter((name) => name !== 'zod');
/** The folder of each package that is in a bundle. */
const bundledPackages = new Set();
const sources = readdirSync('src', { recursive: true }).map((path) => join('src', path));
const inputs = ['src', 'package.json', 'tsconfig.json', 'tsconfig.library.json', 'scripts/build.js', ...sources];
const builtAt = statSync(LICENSES, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (inputs.some((path) => statSync(path).mtimeMs >= builtAt)) {
  // Not on stdout, where `npm pack` prints the name of its file.
  console.error('Building billet');
  rmSync('dist', { recursive: true, force: true });
  await buildLibrary();
  await buildCli();
  await buildAwsSdk();
  await buildAgent();
  // Last, since its time stands for the whole build.
  writeLicenses();
}

/** src/index.ts, with its types. */
async function buildLibrary() {
  // `npm run check` checks the types.
  const flags = ['--noCheck', '--emitDeclarationOnly', '-p', 'tsconfig.library.json'];
  execFileSync('node_modules/.bin/tsc', flags, { stdio: ['ignore', 2, 2] });
  await bundle({
    entryPoints: ['src/index.ts'],
    outfile: 'dist/index.js',
    format: 'esm',
    external,
    // Bundled CommonJS still calls require for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
}

/** One CommonJS file, which starts in half the time of ES modules. A command's own modules run only when it does. */
async function buildCli() {
  await bundle({
    entryPoints: ['src/cli/program.ts'],
    // At the depth that src/operator/package-files.ts counts on.
    outfile: 'dist/cli/program.js',
    minifySyntax: true,
    minifyWhitespace: true,
    external,
    plugins: [{ name: 'aws-sdk-apart', setup: keepAwsSdkApart }],
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: { js: "'use strict'; const bundleUrl = require('node:url').pathToFileURL(__filename).href;" },
  });
  await bundle({ entryPoints: ['src/cli/main.ts'], outfile: CLI });
  writeFileSync('dist/cli/package.json', '{ "type": "commonjs" }\n');
  chmodSync(CLI, 0o755);
  keepBytecode();
}

/** V8 compiles a function when it is first called, so this runs a command as far as it gets with no cluster. */
function keepBytecode() {
  const run = `const { bytecodeFile, script } = require('./${CLI}');
    process.on('exit', () => {
      require('node:fs').writeFileSync(bytecodeFile, script.createCachedData());
      process.exitCode = 0;
    });`;
  const command = ['status', '--kubeconfig', 'package.json', '--context', 'none'];
  execFileSync(process.execPath, ['--eval', run, '--', ...command], { stdio: 'pipe' });
}

/** A file of its own, which only an operator with an AWS Cloud reads. Installed, the SDK takes 45 MB. */
async function buildAwsSdk() {
  const contents = "export * from '@aws-sdk/client-ec2'; export * from '@aws-sdk/client-sts';";
  await bundle({
    stdin: { contents, resolveDir: '.' },
    outfile: 'dist/cli/aws-sdk.js',
    minifySyntax: true,
    minifyWhitespace: true,
  });
}

function keepAwsSdkApart(bundler) {
  bundler.onResolve({ filter: /^@aws-sdk\/client-(ec2|sts)$/ }, () => ({ path: './aws-sdk.js', external: true }));
}

async function bundle({ plugins = [], ...options }) {
  const { metafile } = await build({
    bundle: true,
    platform: 'node',
    target: 'node26',
    metafile: true,
    plugins: [
      { name: 'leave-out-unused', setup: leaveOutUnused },
      { name: 'defer-socks', setup: deferSocks },
      ...plugins,
    ],
    ...options,
  });
  for (const path of Object.keys(metafile.inputs)) {
    const folder = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
    if (folder) bundledPackages.add(folder);
  }
}

/** Their licenses ask that each copy of them carries the text. */
function writeLicenses() {
  const packagesByText = new Map();
  for (const folder of [...bundledPackages].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const text = files.map((file) => readFileSync(join(folder, file), 'utf8')).join('\n');
    packagesByText.set(text, `${packagesByText.get(text) ?? ''}${name} ${version} (${license})\n`);
  }
  writeFileSync(LICENSES, [...packagesByText].map(([text, packages]) => `${packages}\n${text}`).join('\n\n-----\n\n'));
}

/** KubeConfig loads it at once, and needs it only for a cluster with a SOCKS `proxy-url`. */
function deferSocks(bundler) {
  const contents = `export function SocksProxyAgent(...args) {
    return new (require('socks-proxy-agent').SocksProxyAgent)(...args);
  }`;
  bundler.onResolve({ filter: /^socks-proxy-agent$/, namespace: 'file' }, ({ path, resolveDir }) => ({
    path,
    namespace: 'deferred',
    pluginData: resolveDir,
  }));
  bundler.onLoad({ filter: /./, namespace: 'deferred' }, ({ pluginData }) => ({ contents, resolveDir: pluginData }));
}

/** Most of the bundle otherwise: the generated API and its HTTP client that KubeConfig offers, and zod's translations. */
function leaveOutUnused(bundler) {
  const leftOut = { path: 'unused', namespace: 'left-out' };
  bundler.onResolve({ filter: /^(\.\/gen\/index\.js|undici|socks)$/ }, ({ importer }) =>
    importer.endsWith(join('client-node', 'dist', 'config.js')) ? leftOut : undefined,
  );
  bundler.onResolve({ filter: /^\.\.\/locales\/index\.js$/ }, ({ importer }) =>
    importer.includes(join('node_modules', 'zod')) ? leftOut : undefined,
  );
  bundler.onLoad({ filter: /./, namespace: 'left-out' }, () => ({ contents: '', loader: 'empty' }));
}

async function buildAgent() {
  await bundle({
    entryPoints: ['src/agent/main.ts'],
    outfile: 'dist/agent.cjs',
    minify: true,
    keepNames: true,
    // Optional native helpers of ws, which works without them.
    external: ['bufferutil', 'utf-8-validate'],
    define: { BILLET_VERSION: JSON.stringify(manifest.version) },
  });
}
