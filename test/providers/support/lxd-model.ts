import { expect, onTestFinished, vi } from 'vitest';
import { conditionOf } from '../../../src/api/resource.js';
import { charmFiles, charmFrom } from '../../support/manifests.js';
import { type Model, type ModelOptions, startModel } from '../../support/model.js';
import type { LxdHost } from './lxd-host.js';

export const HOOK_LOG = '/root/hooks.log';

/** A model whose gateway the containers of `host` can reach. It has no Cloud yet, and leaves no container behind. */
export async function startLxdModel(host: LxdHost, options: ModelOptions = {}) {
  // Registered first, so that it runs once the operator has stopped.
  onTestFinished(async () => {
    for (const name of await containers()) await host.lxc('delete', '--force', name);
  });
  const model = await startModel({ bridge: host.bridge, cloud: false, ...options });
  const containers = async () => {
    const listed = await host.lxc('list', '-f', 'csv', '-c', 'n', `user.billet-namespace=${model.namespace}`);
    return listed.split('\n').filter(Boolean);
  };
  return Object.assign(model, { containers });
}

/** The deadline only bounds a hang. */
export const PATIENCE = { timeout: 500_000, interval: 250 };

/** As `eventually`, for what takes whole boots, or asks a program each time. */
export function patiently<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, PATIENCE);
}

/** Waits for an object to be Ready, however many boots that takes. */
export async function booted(model: Model, kind: string, name: string) {
  await patiently(() => expect(conditionOf(model.get(kind, name), 'Ready')).toMatchObject({ status: 'True' }));
  return model.ready(kind, name);
}

/** A Charm whose hooks run in a container, and so log to `HOOK_LOG` there. */
export function remoteCharm(name: string, hooks: Record<string, string> = {}, metadata = '') {
  return charmFrom({ files: charmFiles(HOOK_LOG, hooks, { 'metadata.yaml': `name: ${name}\n${metadata}` }) }, name);
}
