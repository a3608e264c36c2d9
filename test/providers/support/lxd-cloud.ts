import { cloud, secret } from '../../support/manifests.js';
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
