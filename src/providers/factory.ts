import type { CloudSpec } from '../api/cloud.js';
import type { Reason } from '../api/reasons.js';
import type { Owner, Provider } from './provider.js';
import type { Dialer } from './shared/http.js';

export interface ProviderRequest {
  owner: Owner;
  /** 16 hex digits that tell this cluster's billet from another in the same cloud account. See shared/ownership.ts. */
  installation: string;
  spec: CloudSpec;
  /** The content of the Secret in `credentialsRef`. */
  credentials: Record<string, string>;
  /** Stores `entries` in that Secret, unless it has one of them by now, and gives its content. */
  addCredentials?: ((entries: Record<string, string>) => Promise<Record<string, string>>) | undefined;
}

/** What a provider of a remote cloud is built from. */
export interface ProviderContext<Settings> extends Omit<ProviderRequest, 'spec'> {
  settings: Settings;
  dialer: Dialer;
  /** The administrator lets this namespace use the operator's own cloud identity. See shared/ambient.ts. */
  mayUseAmbientIdentity: boolean;
}

/**
 * Picks the provider for a Cloud, or says why this operator has none for it. It calls no cloud. A promise is rejected
 * with a `ProviderError` if the credentials cannot be read.
 */
export type ProviderFactory = (
  request: ProviderRequest,
) => Provider | Promise<Provider> | { reason: Reason; message: string };
