import { randomUUID } from 'node:crypto';

export const ZONES = ['az1', 'az2'];

const links = (path: string) => [{ rel: 'bookmark', href: `http://127.0.0.1:1/${path}` }];

function flavor(name: string, vcpus: number, ram: number, disk: number, extra_specs: Record<string, string> = {}) {
  const fixed = {
    'OS-FLV-DISABLED:disabled': false,
    'OS-FLV-EXT-DATA:ephemeral': 0,
    'os-flavor-access:is_public': true,
  };
  const id = `id-of-${name}`;
  return {
    ...fixed,
    id,
    name,
    vcpus,
    ram,
    disk,
    swap: '',
    rxtx_factor: 1,
    description: null,
    extra_specs,
    links: links(`flavors/${id}`),
  };
}

export const FLAVORS = [
  flavor('m1.tiny', 1, 512, 1),
  flavor('g1.small', 1, 2048, 10, { 'pci_passthrough:alias': 'gpu:1' }),
  flavor('m1.small', 1, 2048, 20),
  flavor('m1.medium', 2, 4096, 40),
  flavor('v1.large', 4, 8192, 0),
];

function image(name: string, created: string, properties: object) {
  return {
    id: randomUUID(),
    name,
    status: 'active',
    created_at: `${created}T00:00:00Z`,
    min_disk: 0,
    min_ram: 0,
    virtual_size: null,
    ...properties,
  };
}

const noble = { os_distro: 'ubuntu', os_version: '24.04' };

export const IMAGES = [
  image('noble-old', '2025-01-01', noble),
  image('noble', '2025-06-01', { ...noble, architecture: 'x86_64' }),
  image('noble-arm', '2025-07-01', { ...noble, architecture: 'aarch64' }),
  image('noble-withdrawn', '2025-08-01', { ...noble, status: 'deactivated' }),
  image('Our Debian', '2025-01-01', { min_disk: 30 }),
];

/** The fields of a server that never change here. */
export function fixedFields(id: string, project: string) {
  return {
    id,
    tenant_id: project,
    user_id: 'deployer',
    created: '2026-01-01T00:00:00Z',
    links: links(`servers/${id}`),
  };
}

export const PLAIN_SERVER = {
  updated: '2026-01-01T00:00:00Z',
  accessIPv4: '',
  accessIPv6: '',
  config_drive: '',
  description: null,
  hostId: '',
  key_name: null,
  locked: false,
  trusted_image_certificates: null,
  'OS-DCF:diskConfig': 'MANUAL',
  'OS-EXT-STS:task_state': null,
  'OS-SRV-USG:launched_at': null,
  'OS-SRV-USG:terminated_at': null,
  'os-extended-volumes:volumes_attached': [],
};
