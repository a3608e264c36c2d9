import { execFile } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';

export const CACHE = envPaths('billet', { suffix: '' }).cache;

/** Runs a command while no other test run on this machine holds the lock of that name. */
export function underLock(lock: string, ...command: string[]) {
  mkdirSync(CACHE, { recursive: true });
  return promisify(execFile)('flock', [join(CACHE, lock), ...command], { maxBuffer: 2 ** 26 });
}

/** Installs Debian's packages, named with spaces between, unless all are there. */
export async function installPackages(packages: string) {
  if (process.getuid?.() !== 0) throw new Error('these tests need root, on Debian 12');
  const apt = 'apt-get -o DPkg::Lock::Timeout=300';
  const script = `[ "$(dpkg-query -Wf '\${db:Status-Status}\\n' $0 | grep -cx installed)" = "$(echo $0 | wc -w)" ] ||
    { ${apt} update; DEBIAN_FRONTEND=noninteractive ${apt} install -y --no-install-recommends $0; }`;
  await underLock('apt.lock', 'sh', '-c', script, packages);
}
