import type { CloudSpec } from '../api/cloud.js';
import type { Reason } from '../api/reasons.js';
import type { Owner, Provider } from './provider.js';

export interface ProviderRequest {
  owner: Owner;
  spec: CloudSpec;
  /** The content of the Secret in `credentialsRef`. */
  credentials: Record<string, string>;
}

/** Picks the provider for a Cloud, or says why this operator has none for it. It calls no cloud. */
export type ProviderFactory = (request: ProviderRequest) => Provider | { reason: Reason; message: string };
