import * as z from 'zod';
import { withRules } from '../resource.js';

export const MaasSettings = z
  .object({
    endpoint: z
      .string()
      .max(2048)
      .regex(/^https?:\/\/[^\s/?#@]+(\/[^\s?#]*)?$/)
      .describe('The URL of MAAS, such as https://maas.example.com:5443/MAAS.'),
    caCertificate: z
      .string()
      .max(65_536)
      .describe('The CA of the endpoint, in PEM, unless it is a public one.')
      .optional(),
    allowPlainHttp: z
      .boolean()
      .default(false)
      .describe('Allow an http endpoint, where anyone on the way can read the API key and join tokens.'),
    pool: z.string().min(1).max(256).describe('Take machines only from this resource pool.').optional(),
    images: z
      .record(z.string(), z.string().min(1).max(255))
      .describe("For each base that is no Ubuntu LTS, MAAS's name of its image, such as debian@12: custom/debian12.")
      .optional(),
    erase: z
      .enum(['Quick', 'Secure', 'Full'])
      .describe("How to erase a machine's disks when it is released. By default, MAAS's own setting decides.")
      .optional(),
  })
  .meta(
    withRules('Machines of a MAAS. The credentials Secret has api-key.', {
      rule: "self.allowPlainHttp || self.endpoint.startsWith('https://')",
      message: 'the API key travels as it is, so use an https endpoint, or set allowPlainHttp',
    }),
  );
export type MaasSettings = z.infer<typeof MaasSettings>;

export const maasField = MaasSettings.optional();
