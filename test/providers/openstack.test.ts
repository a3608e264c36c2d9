import { cloudStories } from './support/cloud-stories.js';
import { FakeOpenStack } from './support/fake-openstack.js';

cloudStories('openstack', {
  start: (options) => new FakeOpenStack(options).start(),
  zones: ['az1', 'az2'],
  words: {
    lateFailure: /No valid host was found\. There are not enough hosts available\./,
    revoked: /Unauthorized: The request you have made requires authentication/,
  },
  quota: /forbidden: Quota exceeded for cores/,
  hasFirewall: true,
});
