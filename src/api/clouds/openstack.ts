import * as z from 'zod';
import { imagesField } from './images.js';

const text = (description: string): z.ZodString => z.string().min(1).max(255).describe(description);

export const OpenStackSettings = z.object({
  cloud: text('Which entry of clouds.yaml to use, if it has several.').optional(),
  region: text('By default, the region_name in clouds.yaml.').optional(),
  network: text('The name or id of an existing network, which instances join.'),
  externalNetwork: text('The name or id of a network from which each new instance gets a floating IP.').optional(),
  rootVolume: z
    .object({ type: text("A Cinder volume type. By default, the site's.").optional() })
    .describe("Boots from a new volume in place of the flavor's disk. A flavor with no disk always does.")
    .optional(),
  images: imagesField(text('The name or id of an image in Glance.')),
});
export type OpenStackSettings = z.infer<typeof OpenStackSettings>;

export const openstackField = OpenStackSettings.describe('OpenStack Nova servers.').optional();
