import * as z from 'zod';
import { Constraints, provisioningFields } from '../constraints.js';

/** On a cloud, of a Machine that names neither. */
export const DEFAULT_BASE = 'ubuntu@24.04';
export const DEFAULT_ARCH = 'amd64';

const ImageChoice = z.object({
  base: provisioningFields.base.unwrap().describe('The operating system, such as ubuntu@24.04.'),
  arch: Constraints.shape.arch.unwrap().default(DEFAULT_ARCH).describe('The CPU architecture.'),
  image: z.string().min(1).max(1024),
});
export type ImageChoice = z.infer<typeof ImageChoice>;

/** `image` is how this cloud names one. */
export function imagesField(image: z.ZodString): z.ZodOptional<z.ZodArray<typeof ImageChoice>> {
  return z
    .array(ImageChoice.extend({ image }).describe('The image for one base and architecture. It must run cloud-init.'))
    .max(64)
    .meta({
      description: 'Images to use in place of those that billet would find.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['base', 'arch'],
    })
    .optional();
}
