import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Generous, since they only bound a hang: no test asserts a speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    env: { AWS_EC2_METADATA_DISABLED: 'true', BILLET_CHARMHUB_URL: 'off' },
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      {
        extends: true,
        test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], globalSetup: 'test/support/global-setup.ts' },
      },
    ],
  },
});
