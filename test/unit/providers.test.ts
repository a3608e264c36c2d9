import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_FILE } from '../../src/operator/package-files.js';
import { LocalHost } from '../../src/providers/local/host.js';
import { localProvider } from '../../src/providers/local/provider.js';
import { MemoryCloud } from '../../src/providers/memory/cloud.js';
import { memoryProvider } from '../../src/providers/memory/provider.js';
import { providerContract } from '../support/provider-contract.js';
import { scratchFolder } from '../support/scratch.js';

providerContract('local', () => {
  const folder = scratchFolder();
  const stop = ({ id }: { id: string }) =>
    void process.kill(-Number(readFileSync(join(folder, 'instances', id, 'pid'))), 'SIGKILL');
  return {
    connect: (owner) =>
      localProvider(new LocalHost({ folder, agentFile: AGENT_FILE }), owner, {
        maxInstances: 5,
        allowRemoteCharms: false,
      }),
    stop,
    terminate: (ref) => (stop(ref), rmSync(join(folder, 'instances', ref.id), { recursive: true })),
  };
});

providerContract('in-memory', () => {
  const cloud = new MemoryCloud({ now: () => performance.now(), lagMs: 50 });
  return {
    connect: (owner) => memoryProvider(cloud, owner, {}),
    stop: ({ id }) => cloud.setPower(id, false),
    terminate: ({ id }) => cloud.terminate(id),
  };
});
