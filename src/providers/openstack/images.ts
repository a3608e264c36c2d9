import * as z from 'zod';
import type { ImageChoice } from '../../api/clouds/images.js';
import { jujuArch } from '../../platform/architecture.js';
import { invalid } from '../error.js';
import { type Api, isUuid } from './api.js';

const Image = z.object({
  id: z.string(),
  min_disk: z.number().nullish(),
  min_ram: z.number().nullish(),
  virtual_size: z.number().nullish(),
  architecture: z.string().default('x86_64'),
});
export type Image = z.infer<typeof Image>;

/** The image that the Cloud names, or else the newest that is labelled with this system. */
export async function findImage(
  api: Api,
  own: ImageChoice[],
  base: string,
  arch: string,
  signal: AbortSignal,
): Promise<Image> {
  const search = (query: Record<string, string>): Promise<Image[]> =>
    api.list('image', '/images', { ...query, status: 'active', sort: 'created_at:desc' }, Image, signal);
  const named = own.find((each) => each.base === base && each.arch === arch)?.image;
  if (named !== undefined) {
    const [image] = await search(isUuid(named) ? { id: named } : { name: named });
    if (image) return image;
    throw invalid(`Glance has no active image "${named}"`);
  }
  const [distribution = '', version = ''] = base.split('@');
  const labelled = await search({ os_distro: distribution, os_version: version });
  const image = labelled.find(({ architecture }) => jujuArch(architecture) === arch);
  if (image) return image;
  const wanted = `os_distro=${distribution} and os_version=${version} for ${arch}`;
  throw invalid(`Glance has no image with ${wanted}; name one in the Cloud's openstack.images`);
}
