import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { JUJU_VERSION } from '../../charm/juju-version.js';
import { jujuArch } from '../../platform/architecture.js';
import { saveFile } from '../../platform/save-file.js';
import { quote } from '../../platform/shell.js';
import type { Layout } from '../disk/layout.js';

/** Puts `juju-exec`, and its older name, in `folder`. It carries all that it needs, since cron gives it nothing. */
export async function installExec(folder: string, { run }: Layout, libraries: string): Promise<void> {
  const client = [process.execPath, process.argv[1] ?? '', 'juju-exec', run].map(quote).join(' ');
  const code = `LD_LIBRARY_PATH=${quote(libraries)} exec ${client} "$@"`;
  for (const name of ['juju-exec', 'juju-run']) await install(folder, name, code);
}

/** charm-helpers learns the version of Juju by running this. */
export async function installJujud({ root }: Layout, machineId: string): Promise<void> {
  const version = `${JUJU_VERSION}-ubuntu-${jujuArch(process.arch)}`;
  const refusal = 'echo "ERROR this jujud knows only the command version" >&2; exit 2';
  const folder = join(root, 'tools', `machine-${machineId.replaceAll('/', '-')}`);
  await install(folder, 'jujud', `[ "$1" = version ] || { ${refusal}; }\necho ${version}`);
}

async function install(folder: string, name: string, code: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  saveFile(join(folder, name), `#!/bin/sh\n${code}\n`, { mode: 0o755, flush: false });
}
