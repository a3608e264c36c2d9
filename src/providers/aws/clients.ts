import { EC2, type EC2ClientConfig } from '@aws-sdk/client-ec2';
import { STS } from '@aws-sdk/client-sts';
import type { Dispatcher } from 'undici';
import * as z from 'zod';
import type { AwsSettings } from '../../api/clouds/aws.js';
import type { ProviderContext } from '../factory.js';
import { requireAmbientIdentity } from '../shared/ambient.js';
import { readCredentials } from '../shared/credentials.js';
import { send } from '../shared/http.js';

export type AwsContext = ProviderContext<AwsSettings>;

const Word = z.string().regex(/^[\x21-\x7e]+$/, 'must be one word');
const Keys = z.object({ AWS_ACCESS_KEY_ID: Word, AWS_SECRET_ACCESS_KEY: Word, AWS_SESSION_TOKEN: Word.optional() });
/** Juju's names, which charms that call `credential-get` expect. */
const JujuKeys = z.object({ 'access-key': Word, 'secret-key': Word });

interface SdkRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export function clientsFor(context: AwsContext): { ec2: EC2; sts: STS } {
  const { region, endpoints } = context.settings;
  const credentials = credentialsOf(context);
  const config = {
    region,
    ...(credentials && { credentials }),
    requestHandler: requestHandler(context.dialer.dispatcher({ ca: endpoints?.caCertificate })),
    // The core retries, and must know of each call that may have taken effect.
    maxAttempts: 1,
    // With `auto` from the environment, the SDK would ask the metadata service.
    defaultsMode: 'standard' as const,
  };
  return {
    ec2: new EC2({ ...config, ...(endpoints && { endpoint: endpoints.ec2 }) }),
    sts: new STS({ ...config, ...(endpoints && { endpoint: endpoints.sts }) }),
  };
}

/** Nothing stands for the operator's own identity, which the SDK finds and refreshes by itself. */
function credentialsOf(context: Omit<AwsContext, 'dialer'>): EC2ClientConfig['credentials'] {
  const { credentials, settings } = context;
  if (Object.keys(credentials).length === 0)
    return void requireAmbientIdentity(context, { endpoints: settings.endpoints?.ec2 });
  if ('access-key' in credentials) {
    const keys = readCredentials(JujuKeys, credentials);
    return { accessKeyId: keys['access-key'], secretAccessKey: keys['secret-key'] };
  }
  const keys = readCredentials(Keys, credentials);
  return {
    accessKeyId: keys.AWS_ACCESS_KEY_ID,
    secretAccessKey: keys.AWS_SECRET_ACCESS_KEY,
    ...(keys.AWS_SESSION_TOKEN && { sessionToken: keys.AWS_SESSION_TOKEN }),
  };
}

/** Sends the SDK's requests through the dialer. EC2 and STS put every parameter in the body. */
function requestHandler(dispatcher: Dispatcher): NonNullable<EC2ClientConfig['requestHandler']> {
  return {
    async handle(request: SdkRequest, { abortSignal }: { abortSignal?: AbortSignal } = {}) {
      const { protocol, hostname, port, path, body } = request;
      const url = `${protocol}//${hostname}${port ? `:${port}` : ''}${path}`;
      // Asked for JSON, STS gives it, and the SDK cannot read that.
      const call = { method: request.method, url, headers: { accept: '*/*', ...request.headers }, body };
      const reply = await send(dispatcher, call, abortSignal ?? AbortSignal.timeout(60_000));
      return { response: { statusCode: reply.status, headers: reply.headers, body: Buffer.from(reply.text) } };
    },
  };
}
