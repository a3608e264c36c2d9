import { cloudStories } from './support/cloud-stories.js';
import { FakeAzure } from './support/fake-azure.js';

cloudStories('azure', {
  start: (options) => new FakeAzure(options).start(),
  zones: ['1', '2'],
  words: {
    lateFailure: /AllocationFailed: Allocation failed\. We do not have sufficient capacity/,
    revoked: /AADSTS7000215: Invalid client secret provided\.$/,
  },
  quota: /OperationNotAllowed: .* Total Regional Cores quota/,
  hasFirewall: true,
});
