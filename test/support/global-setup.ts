import type { TestProject } from 'vitest/node';
import { type Cluster, startCluster } from './cluster.js';

declare module 'vitest' {
  interface ProvidedContext {
    cluster: Cluster;
  }
}

/** One control plane for all the tests. Each has a namespace, and an operator that serves only that. */
export default async function setup(project: TestProject) {
  const { cluster, stop } = await startCluster();
  project.provide('cluster', cluster);
  return stop;
}
