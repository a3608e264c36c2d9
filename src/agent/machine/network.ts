import { BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import type { Release } from '../../protocol/goal.js';

const REFRESH_MS = 5000;

export interface Address {
  value: string;
  /** The subnet that it is in. */
  cidr: string;
  interfaceName: string;
  mac: string;
}

const LOOPBACK: Address = { value: '127.0.0.1', cidr: '127.0.0.0/8', interfaceName: 'lo', mac: '00:00:00:00:00:00' };

/** The machine's addresses, IPv4 first. An instance that shares its network has only the one that it was given. */
export class Network {
  #seen: { at: number; addresses: Address[] } | undefined;

  constructor(private readonly given?: string) {}

  addresses(): Address[] {
    if (this.given !== undefined) return [{ ...LOOPBACK, value: this.given }];
    if (!this.#seen || performance.now() - this.#seen.at > REFRESH_MS)
      this.#seen = { at: performance.now(), addresses: ownAddresses() };
    return this.#seen.addresses;
  }
}

/** The first address in one of `subnets`; failing that, the machine's first. */
export function addressIn(addresses: Address[], subnets: string[] = []): Address {
  const bound = addresses.find(({ value }) => subnets.some((subnet) => contains(subnet, value)));
  return bound ?? addresses[0] ?? LOOPBACK;
}

/** Changes when the machine's first address does, or that of any endpoint. */
export function boundAddresses(release: Release | undefined, addresses: Address[]): string {
  const first = addressIn(addresses).value;
  const others = Object.entries(release?.bindings ?? {}).flatMap(([endpoint, subnets]) => {
    const { value } = addressIn(addresses, subnets);
    return value === first ? [] : `${endpoint}=${value}`;
  });
  return [first, ...others].join(' ');
}

export function egressSubnet({ value }: Address): string {
  return `${value}/${isIPv6(value) ? 128 : 32}`;
}

function contains(subnet: string, address: string): boolean {
  const [network = '', prefix] = subnet.split('/');
  const list = new BlockList();
  try {
    list.addSubnet(network, Number(prefix), familyOf(network));
  } catch {
    return false; // What is no subnet holds no address.
  }
  return list.check(address, familyOf(address));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIPv6(address) ? 'ipv6' : 'ipv4';
}

function ownAddresses(): Address[] {
  const all = Object.entries(networkInterfaces()).flatMap(([interfaceName, infos = []]) =>
    infos
      .filter(({ internal, scopeid }) => !internal && !scopeid)
      .map(({ address, mac, cidr }) => ({ value: address, cidr: subnetOf(cidr), interfaceName, mac })),
  );
  return all.sort((a, b) => Number(isIPv6(a.value)) - Number(isIPv6(b.value))).slice(0, 256);
}

function subnetOf(cidr: string | null): string {
  if (cidr === null) return '';
  const family = isIPv6(cidr.split('/')[0] ?? '') ? ipaddr.IPv6 : ipaddr.IPv4;
  return `${family.networkAddressFromCIDR(cidr).toString()}/${cidr.split('/')[1]}`;
}
