import * as z from 'zod';
import { withRules } from '../resource.js';
import { imagesField } from './images.js';

const id = (prefix: string, description: string): z.ZodString =>
  z
    .string()
    .max(64)
    .regex(new RegExp(`^${prefix}-[0-9a-f]+$`))
    .describe(description);

const endpoint = (description: string): z.ZodString =>
  z
    .string()
    .max(512)
    .regex(/^https:\/\/[^/?#@ ]+\/?$/)
    .describe(description);

const Endpoints = z.object({
  ec2: endpoint('Such as https://ec2-fips.us-east-1.amazonaws.com.'),
  sts: endpoint('Such as https://sts-fips.us-east-1.amazonaws.com.'),
  caCertificate: z
    .string()
    .max(16_384)
    .describe('The CA to trust for both, in PEM. By default, public CAs.')
    .optional(),
});

export const AwsSettings = z.object({
  // It becomes part of a host name.
  region: z
    .string()
    .max(40)
    .regex(/^[a-z]{2,4}(-[a-z]+)+-[0-9]+$/)
    .describe('The region, such as eu-west-1.'),
  vpcId: id('vpc', "The VPC. By default, the region's default VPC.").optional(),
  subnetIds: z
    .array(id('subnet', 'A subnet of the VPC.'))
    .min(1)
    .max(64)
    .describe('Use only these subnets. By default, all of the VPC.')
    .optional(),
  publicAddresses: z
    .boolean()
    .describe("Whether a new instance gets a public IPv4 address. By default, its subnet's setting decides.")
    .optional(),
  instanceProfile: z
    .string()
    .max(128)
    .regex(/^[A-Za-z0-9_+=,.@-]+$/)
    .describe('The name of an IAM instance profile for new instances. Every charm on them can use its role.')
    .optional(),
  images: imagesField(id('ami', 'The id of an AMI with an EBS root.')),
  tags: z
    .record(z.string(), z.string().max(256).describe("The tag's value."))
    .meta({
      ...withRules('More tags for all that billet makes.', {
        rule: "self.all(name, name != 'Name' && !name.startsWith('billet-') && !name.startsWith('aws:'))",
        message: 'a tag may not be called Name, or begin with billet- or aws:',
      }),
      maxProperties: 40,
    })
    .optional(),
  endpoints: Endpoints.describe("In place of the region's own. The Cloud then needs a credentialsRef.").optional(),
});
export type AwsSettings = z.infer<typeof AwsSettings>;

export const awsField = AwsSettings.describe(
  'Amazon EC2. The credentials Secret has AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.',
).optional();
