import * as z from 'zod';
import type { LxdRecipe } from '../../api/clouds/lxd.js';
import { jujuArch } from '../../platform/architecture.js';
import { invalid } from '../error.js';
import { type Api, path, unless } from './api.js';

const UBUNTU_IMAGES = 'https://cloud-images.ubuntu.com/releases';
/** Each fork has a server of its own for other systems. */
const LXD_IMAGES = 'https://images.lxd.canonical.com';
const INCUS_IMAGES = 'https://images.linuxcontainers.org';

export interface ImageSource {
  alias: string;
  server?: string | undefined;
}

/** `fork` is `lxd` or `incus`. */
export function imageFor({ images }: LxdRecipe, base: string, arch: string | undefined, fork: string): ImageSource {
  const { alias, server } = images?.find((each) => each.base === base) ?? publicImage(base, fork);
  return { alias: server && arch && !alias.endsWith(`/${arch}`) ? `${alias}/${arch}` : alias, server };
}

function publicImage(base: string, fork: string): ImageSource {
  const [system, release = ''] = base.split('@');
  if (system === 'ubuntu' && fork !== 'incus') return { alias: release, server: UBUNTU_IMAGES };
  // Only the cloud variants there have cloud-init.
  if (system === 'ubuntu' || system === 'debian')
    return { alias: `${system}/${release}/cloud`, server: fork === 'incus' ? INCUS_IMAGES : LXD_IMAGES };
  throw invalid(`image for base "${base}" not found; list one under the Cloud's images`);
}

/** An image of LXD's own store must be there, and be for `arch`. A remote one is only known by fetching it. */
export async function checkImage(api: Api, { alias, server }: ImageSource, arch: string | undefined): Promise<void> {
  if (server) return;
  const found = await api.get(z.object({ target: z.string() }), path`/images/aliases/${alias}`).catch(unless(404));
  if (!found) throw invalid(`image "${alias}" not found; import it into LXD, or correct the Cloud's images`);
  if (!arch) return;
  const { architecture } = await api.get(z.object({ architecture: z.string() }), path`/images/${found.target}`);
  if (jujuArch(architecture) !== arch)
    throw invalid(`arch ${arch} cannot be met: image "${alias}" is for ${jujuArch(architecture)}`);
}
