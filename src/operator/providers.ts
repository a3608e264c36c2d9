import { providerOf } from '../api/cloud.js';
import type { ProviderFactory } from '../providers/factory.js';
import type { LocalHost } from '../providers/local/host.js';
import { localProvider } from '../providers/local/provider.js';
import type { MemoryCloud } from '../providers/memory/cloud.js';
import { memoryProvider } from '../providers/memory/provider.js';

export interface Backends {
  local?: LocalHost | undefined;
  /** Stands in for `local`. */
  memory?: MemoryCloud | undefined;
}

export function providerFactory({ local, memory }: Backends): ProviderFactory {
  return ({ owner, spec, credentials }) => {
    if (!spec.local) return { reason: 'Unsupported', message: `the ${providerOf(spec)} provider is not supported yet` };
    if (memory) return memoryProvider(memory, owner, credentials);
    if (local) return localProvider(local, owner, spec.local);
    return {
      reason: 'LocalDisabled',
      message: 'this operator runs no local instances: it was started without --local-dir',
    };
  };
}
