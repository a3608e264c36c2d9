import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installFromCondaForge } from '../../../src/dev/programs.js';
import { CACHE, underLock } from '../../support/debian.js';

export function fromCondaForge(name: string, version: string, megabytes: number) {
  const packages = [`${name}=${version}`];
  const wanted = { folder: `${name}-${version}`, title: `${name} ${version}`, megabytes, packages };
  return installFromCondaForge(wanted, { say: console.log });
}

/** The version that Argo CD's interpreter implements. */
export const lua = async () => join(await fromCondaForge('lua', '5.1', 2), 'bin/lua');
export const actionlint = async () => join(await fromCondaForge('actionlint', '1.7.12', 5), 'bin/actionlint');

/** Taken out of Debian's package, since installing that would start a Prometheus server. */
export async function promtool() {
  const program = join(CACHE, 'promtool');
  const script = `[ ! -e "$0" ] || exit 0
    work=$(mktemp -d); trap 'rm -r "$work"' EXIT; cd "$work"
    apt-get -o DPkg::Lock::Timeout=300 update; apt-get download prometheus
    dpkg-deb --extract prometheus_*.deb .; cp usr/bin/promtool "$0.part"; mv "$0.part" "$0"`;
  if (!existsSync(program)) await underLock('apt.lock', 'sh', '-ec', script, program);
  return program;
}
