import { defineConfig } from 'vitest/config';

/** Every provider but `local`. Apart from `npm test`, since they need root, LXD, sshd and moto. */
export default defineConfig({
  test: {
    name: 'providers',
    include: ['test/providers/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // A first run installs packages and builds an image.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 3,
    env: { AWS_EC2_METADATA_DISABLED: 'true', BILLET_CHARMHUB_URL: 'off' },
  },
});
