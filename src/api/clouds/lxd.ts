import * as z from 'zod';
import { provisioningFields } from '../constraints.js';
import { DEFAULT_BASE } from './images.js';

const httpsUrl = z
  .string()
  .max(2048)
  .regex(/^https:\/\/[^\s/?#@]+(\/[^\s?#]*)?$/);
const lxdName = z
  .string()
  .max(255)
  .regex(/^[^\s/.][^/]*$/);
const base = provisioningFields.base.unwrap();

const Image = z.object({
  base: base.describe('The base that it stands for, such as ubuntu@24.04.'),
  alias: z.string().min(1).max(255).describe("The image's alias. The image must have cloud-init."),
  server: httpsUrl.describe("A simplestreams server. Without it, the alias is one of LXD's own store.").optional(),
});

/** How an LXD makes instances, whether it is the Cloud itself or runs on one of its machines. */
export const LxdRecipe = z.object({
  profiles: z
    .array(lxdName.describe('The name of a profile.'))
    .max(32)
    .default(['default'])
    .describe('The profiles of each instance, in order. They give it a root disk and a network.'),
  defaultBase: base.default(DEFAULT_BASE).describe('The base of a Machine that names none.'),
  images: z
    .array(Image.describe('The image for one base.'))
    .max(64)
    .meta({
      description: 'Images by base. Ubuntu and Debian that are not listed come from their public image servers.',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['base'],
    })
    .optional(),
});
export type LxdRecipe = z.infer<typeof LxdRecipe>;

export const LxdSettings = z.object({
  endpoint: httpsUrl.describe('The API, such as https://lxd.example.com:8443.'),
  serverCertificate: z
    .string()
    .max(16_384)
    .regex(/-----BEGIN CERTIFICATE-----/)
    .describe("The server's certificate, in PEM. Any other is refused. A trust token names one, and can stand in.")
    .optional(),
  project: lxdName.default('default').describe('The project that instances are made in.'),
  ...LxdRecipe.shape,
});
export type LxdSettings = z.infer<typeof LxdSettings>;

export const lxdField = LxdSettings.describe(
  'System containers on LXD or Incus. The credentials Secret has tls.crt and tls.key, or a trust token as token.',
).optional();
