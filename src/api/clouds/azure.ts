import * as z from 'zod';
import { imagesField } from './images.js';

const NAME = '[-A-Za-z0-9_.()]*[-A-Za-z0-9_()]';
const GROUP_ID = `/subscriptions/[-0-9a-fA-F]{36}/resource[Gg]roups/${NAME}`;

const named = (pattern: string, description: string): z.ZodString =>
  z
    .string()
    .max(512)
    .regex(new RegExp(`^(${pattern})$`))
    .describe(description);

const Endpoints = z.object({
  resourceManager: named('https://[^/?#@ ]+/?', 'Such as https://management.usgovcloudapi.net.'),
  login: named('https://[^/?#@ ]+/?', 'Such as https://login.microsoftonline.us.'),
  caCertificate: z
    .string()
    .max(16_384)
    .describe('The CA to trust for both, in PEM. By default, public CAs.')
    .optional(),
});

export const AzureSettings = z.object({
  subscriptionId: named('[-0-9a-fA-F]{36}', 'The id of the subscription.'),
  resourceGroup: named(NAME, 'An existing resource group, which gets all that billet makes.'),
  location: named('[a-z0-9]+', 'The region, such as westeurope.'),
  virtualNetwork: named(
    `(${GROUP_ID}/providers/Microsoft\\.Network/virtualNetworks/)?${NAME}`,
    'An existing virtual network in that region: its name if it is in the resource group, or else its resource id.',
  ),
  publicAddresses: z.boolean().default(false).describe('Gives each new instance a public IPv4 address.'),
  diskType: z
    .enum(['Standard_LRS', 'StandardSSD_LRS', 'StandardSSD_ZRS', 'Premium_LRS', 'Premium_ZRS'])
    .default('StandardSSD_LRS')
    .describe('The storage of the root disk.'),
  images: imagesField(
    named('/[^ ]+|[^:/ ]+:[^: ]+:[^: ]+:[^: ]+', 'publisher:offer:sku:version, or the id of an image. Generation 2.'),
  ),
  endpoints: Endpoints.describe('For a cloud other than global Azure.').optional(),
});
export type AzureSettings = z.infer<typeof AzureSettings>;

export const azureField = AzureSettings.describe('Azure virtual machines.').optional();
