import { defineConfig } from 'vitest/config';

/** The image and deploy/. `npm run test:cluster` and `npm run test:kind` start the cluster that these need. */
export default defineConfig({
  test: {
    testTimeout: 600_000,
    hookTimeout: 600_000,
    // Each test of pods has the one cluster to itself.
    fileParallelism: false,
    projects: [
      { extends: true, test: { name: 'files', include: ['test/cluster/files.test.ts'] } },
      { extends: true, test: { name: 'pods', include: ['test/cluster/pods/*.test.ts'] } },
    ],
  },
});
