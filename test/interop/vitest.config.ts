import { defineConfig } from 'vitest/config';

/** Juju's own clients, unmodified, and billet as npm installs it. Apart from `npm test`, since they fetch packages. */
export default defineConfig({
  test: {
    name: 'interop',
    include: ['test/interop/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // A first run installs packages.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
    env: { AWS_EC2_METADATA_DISABLED: 'true', BILLET_CHARMHUB_URL: 'off' },
  },
});
