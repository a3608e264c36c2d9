import { defineConfig } from 'vitest/config';

/** Crashes, faulty networks, random histories and restores. The mode `soak` runs them long; see docs/guarantees.md. */
export default defineConfig(({ mode }) => ({
  test: {
    name: 'faults',
    include: ['test/faults/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // A rig gives up by itself when nothing moves, so these bound only a hang.
    testTimeout: mode === 'soak' ? 0 : 1_800_000,
    hookTimeout: 900_000,
    maxWorkers: 2,
    // Loading the operator's code costs as much as several tests.
    isolate: false,
    // A rig mostly waits, so several share a process.
    maxConcurrency: 3,
    env: { AWS_EC2_METADATA_DISABLED: 'true', BILLET_CHARMHUB_URL: 'off', BILLET_SOAK: String(mode === 'soak') },
  },
}));
