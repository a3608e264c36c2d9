import { onTestFinished } from 'vitest';
import { cloud, secret } from '../../support/manifests.js';
import { type ModelOptions, startModel } from '../../support/model.js';
import { IMAGE, type LxdHost } from './lxd-host.js';

export const BASE = 'debian@12';

/** What a Cloud's `lxd` needs to make Debian containers on `host`. */
export function lxdSettings({ endpoint, serverCertificate }: LxdHost) {
  return { endpoint, serverCertificate, defaultBase: BASE, images: [{ base: BASE, alias: IMAGE }] };
}

export function lxdCredentials({ client }: LxdHost) {
  return { 'tls.crt': client.certificate, 'tls.key': client.key };
}

/** The Cloud `default` on `host`, and its Secret. `lxd` is laid over `lxdSettings`. */
export function lxdCloud(host: LxdHost, { lxd = {}, ...spec }: { lxd?: object; [field: string]: unknown } = {}) {
  const settings = { ...lxdSettings(host), ...lxd };
  return [
    secret('lxd', lxdCredentials(host)),
    cloud({ local: undefined, lxd: settings, credentialsRef: { name: 'lxd' }, ...spec }),
  ] as const;
}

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
