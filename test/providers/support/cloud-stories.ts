import { describe } from 'vitest';
import type { ProviderName } from '../../../src/api/cloud.js';
import { providerContract } from '../../support/provider-contract.js';
import { callStories } from './cloud-stories-calls.js';
import { liveAccount, liveStories } from './cloud-stories-live.js';
import { modelStories } from './cloud-stories-model.js';
import { type CloudUnderTest, connect } from './cloud-stories-rig.js';

export type { CloudUnderTest } from './cloud-stories-rig.js';

/** All that a cloud's provider must show: against its fake, or against the account in `BILLET_LIVE_MANIFEST`. */
export function cloudStories(name: ProviderName, subject: CloudUnderTest) {
  const account = liveAccount(name);
  if (account) return liveStories(name, account);

  providerContract(name, async () => {
    const cloud = await subject.start({});
    return {
      connect: (owner) => connect(cloud.spec(), cloud.credentials(), owner),
      stop: (ref) => cloud.stop(ref),
      terminate: (ref) => cloud.terminate(ref),
    };
  });
  describe(`calls to ${name}`, () => callStories(subject));
  describe(`a model on ${name}`, () => modelStories(subject));
}
