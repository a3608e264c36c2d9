// `npm run test:cluster`: builds the image, starts a one-node cluster, and runs vitest there with the given arguments.
import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pinnedHelm } from '../../../scripts/helm.js';
import { lockFolder } from '../../../src/dev/folder-lock.js';
import { CONTROL_PLANE, installFromCondaForge } from '../../../src/dev/programs.js';
import { packageVersion } from '../../../src/operator/package-files.js';
import { CACHE, installPackages } from '../../support/debian.js';
import { actionlint, fromCondaForge, lua, promtool } from './programs.js';

const [IMAGE_SCRIPT, CLUSTER_SCRIPT] = ['test/cluster/support/image.sh', 'test/cluster/support/one-node.sh'];
const VITEST = ['node_modules/.bin/vitest', 'run', '--config', 'test/cluster/vitest.config.ts'];

/** Bases and layers are kept until the dependencies or the recipe change. */
async function buildImage(folder: string) {
  const node = await fromCondaForge('nodejs', '26.10.0', 40);
  const hash = createHash('sha256').update(`${node} ${process.version}`);
  for (const file of [IMAGE_SCRIPT, 'Dockerfile', 'package-lock.json']) hash.update(readFileSync(file));
  const [stores, store] = [join(CACHE, 'image-stores'), hash.digest('hex').slice(0, 16)];
  mkdirSync(join(stores, store), { recursive: true });
  const unlock = await lockFolder(stores, { wait: true });
  for (const old of readdirSync(stores)) if (old !== store) rmSync(join(stores, old), { recursive: true });
  console.log('Building the image');
  const build = ['sh', IMAGE_SCRIPT, join(stores, store), node, `localhost/billet:${packageVersion()}`, folder];
  // buildah leaves its store mounted.
  await promisify(execFile)('unshare', ['--mount', ...build]).finally(unlock);
}

// The cluster's network leads nowhere, so whatever a test needs is installed first.
await installPackages('buildah containerd runc containernetworking-plugins nftables iproute2 openssl curl');
const kubernetes = await installFromCondaForge(CONTROL_PLANE, { say: console.log });
for (const install of [pinnedHelm, lua, actionlint, promtool]) await install();

const folder = mkdtempSync(join(tmpdir(), 'billet-node-'));
// Ctrl-C ends the children, and this process goes on to clean up.
process.on('SIGINT', () => {});
try {
  await buildImage(folder);
  console.log('Starting a one-node cluster');
  const namespaces = ['--net', '--mount', '--propagation', 'private', '--pid', '--mount-proc', '--kill-child'];
  const tests = [...VITEST, ...process.argv.slice(2)];
  const { status } = spawnSync('unshare', [...namespaces, 'sh', CLUSTER_SCRIPT, folder, ...tests], {
    env: { ...process.env, PATH: `${join(kubernetes, 'bin')}:${process.env.PATH}` },
    stdio: 'inherit',
  });
  process.exitCode = status ?? 1;
} finally {
  rmSync(folder, { recursive: true, force: true });
}
