import { join } from 'node:path';
import { installFromCondaForge } from '../src/dev/programs.js';

const VERSION = '4.2.0';

/** The path of a pinned Helm. One from PATH might render deploy/install.yaml in another way. */
export async function pinnedHelm(): Promise<string> {
  const packages = [`kubernetes-helm=${VERSION}`];
  const helm = { folder: `helm-${VERSION}`, title: `Helm ${VERSION}`, megabytes: 20, packages };
  return join(await installFromCondaForge(helm, { say: console.log }), 'bin/helm');
}
