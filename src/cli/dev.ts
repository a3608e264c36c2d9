import { LOOPBACK_NETWORKS } from '../artifacts/network-guard.js';
import { runDev } from '../dev/dev.js';
import { stopSignal } from './signals.js';

export interface DevFlags {
  dir: string;
  filename?: string[];
  allowNetworks?: string[];
}

export async function dev({ dir, filename = [], allowNetworks = LOOPBACK_NETWORKS }: DevFlags): Promise<void> {
  const stop = stopSignal();
  const say = (line: string): void => void process.stdout.write(`${line}\n`);
  await runDev({ folder: dir, files: filename, allowNetworks, say }, stop).catch((error: unknown) => {
    if (!stop.aborted) throw error;
  });
}
