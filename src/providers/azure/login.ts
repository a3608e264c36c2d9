import { readFile } from 'node:fs/promises';
import type { Dispatcher } from 'undici';
import * as z from 'zod';
import type { AzureSettings } from '../../api/clouds/azure.js';
import { ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import { requireAmbientIdentity } from '../shared/ambient.js';
import { readCredentials } from '../shared/credentials.js';
import { jsonOf, parseReply, retryAfterOf, send } from '../shared/http.js';
import type { Grant } from '../shared/token.js';

const Application = z.object({
  AZURE_TENANT_ID: z.string().regex(/^[\w-][\w.-]*$/, "it is not a tenant's id or domain"),
  AZURE_CLIENT_ID: z.string().min(1),
});
const ServicePrincipal = Application.extend({ AZURE_CLIENT_SECRET: z.string().min(1) });
const WorkloadIdentity = Application.extend({ AZURE_FEDERATED_TOKEN_FILE: z.string().min(1) });

const Token = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number() });
const Denial = z.object({ error: z.string(), error_description: z.string().default('') });

export interface Identity {
  tenant: string;
  /** The fields of a token request that say who is asking. */
  proof(): Promise<Record<string, string>>;
}

/** The Secret's service principal, or with no Secret, the operator's workload identity. */
export function identityOf(context: ProviderContext<AzureSettings>, env: NodeJS.ProcessEnv): Identity {
  if (Object.keys(context.credentials).length > 0) {
    const given = readCredentials(ServicePrincipal, context.credentials);
    const fields = { client_id: given.AZURE_CLIENT_ID, client_secret: given.AZURE_CLIENT_SECRET };
    return { tenant: given.AZURE_TENANT_ID, proof: async () => fields };
  }
  requireAmbientIdentity(context, { endpoints: context.settings.endpoints?.login });
  const own = WorkloadIdentity.safeParse(env).data;
  if (!own) {
    const names = Object.keys(WorkloadIdentity.shape).join(', ');
    throw new ProviderError(
      'auth',
      `the Cloud needs a credentialsRef: the operator has no workload identity (${names})`,
    );
  }
  return {
    tenant: own.AZURE_TENANT_ID,
    proof: async () => ({
      client_id: own.AZURE_CLIENT_ID,
      client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
      client_assertion: await readAssertion(own.AZURE_FEDERATED_TOKEN_FILE),
    }),
  };
}

/** The kubelet replaces the file, so it is read for each login. */
async function readAssertion(file: string): Promise<string> {
  try {
    return (await readFile(file, 'utf8')).trim();
  } catch (cause) {
    throw new ProviderError('auth', `cannot read the operator's workload identity: ${(cause as Error).message}`);
  }
}

export async function logIn(
  dispatcher: Dispatcher,
  endpoints: { login: string; resourceManager: string },
  identity: Identity,
  signal: AbortSignal,
): Promise<Grant> {
  const proof = await identity.proof();
  const scope = new URL('/.default', endpoints.resourceManager).href;
  const body = new URLSearchParams({ grant_type: 'client_credentials', scope, ...proof });
  const url = new URL(`/${identity.tenant}/oauth2/v2.0/token`, endpoints.login);
  const reply = await send(dispatcher, { method: 'POST', url, body }, signal);
  if (reply.status === 200) {
    const { access_token: token, expires_in: seconds } = parseReply(Token, reply);
    return { token, lifetimeMs: seconds * 1000 };
  }
  const denial = Denial.safeParse(jsonOf(reply.text)).data;
  // What follows differs on each try, and would make each a new message.
  const [description] = denial?.error_description.split(/\s*Trace ID:/) ?? [];
  const words = denial ? `${denial.error}: ${description}` : `${url.host} answered with HTTP status ${reply.status}`;
  const kind = reply.status === 429 ? 'throttled' : denial && reply.status < 500 ? 'auth' : 'unavailable';
  const message = proof.client_assertion ? words.replaceAll(proof.client_assertion, '[redacted]') : words;
  throw new ProviderError(kind, message, { retryAfterMs: retryAfterOf(reply) });
}
