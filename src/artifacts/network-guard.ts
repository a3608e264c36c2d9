import { lookup } from 'node:dns/promises';
import type { ConnectionOptions } from 'node:tls';
import ipaddr from 'ipaddr.js';
import { Agent, buildConnector, type Dispatcher } from 'undici';

type Network = ReturnType<typeof ipaddr.parseCIDR>;

/** Allowed by default where charms run on the operator's own host, since they can reach its loopback anyway. */
export const LOOPBACK_NETWORKS = ['127.0.0.0/8', '::1/128'];

/** A model asked the operator to dial an address that its administrator has not allowed. */
export class ForbiddenAddress extends Error {
  override name = 'ForbiddenAddress';
}

export function parseNetworks(cidrs: string[]): Network[] {
  return cidrs.map((cidr) => {
    if (!ipaddr.isValidCIDR(cidr)) throw new Error(`"${cidr}" is not a network in CIDR notation, such as 10.0.0.0/8`);
    return ipaddr.parseCIDR(cidr);
  });
}

/** Public addresses, and those in `allowed`. */
export function mayDial(address: string, allowed: Network[]): boolean {
  const parsed = ipaddr.process(address);
  return (
    parsed.range() === 'unicast' ||
    allowed.some((network) => network[0].kind() === parsed.kind() && parsed.match(network))
  );
}

/** The addresses of `host` that may be dialled. It throws if there are none. */
export async function resolveGuarded(allowed: Network[], host: string): Promise<string[]> {
  const name = host.replace(/^\[|\]$/g, '');
  const found = await lookup(name, { all: true });
  const addresses = found.map(({ address }) => address).filter((address) => mayDial(address, allowed));
  if (addresses.length > 0) return addresses;
  const which = found[0]?.address === name ? host : `${host} (${found[0]?.address})`;
  throw new ForbiddenAddress(`${which} is not a public address, nor in the operator's --allow-networks`);
}

/** Checks the resolved address of every connection, and dials that very address, so redirects and DNS gain nothing. */
export function guardedDispatcher(allowed: Network[], tls: ConnectionOptions = {}): Dispatcher {
  const connect = buildConnector(tls);
  async function dial(options: buildConnector.Options, callback: buildConnector.Callback): Promise<void> {
    const tryFrom = ([hostname = '', ...rest]: string[]): void => {
      connect({ ...options, hostname }, (...result) =>
        result[0] && rest.length > 0 ? tryFrom(rest) : callback(...result),
      );
    };
    tryFrom(await resolveGuarded(allowed, options.hostname));
  }
  return new Agent({
    headersTimeout: 30_000,
    bodyTimeout: 30_000,
    connect: (options, callback) => void dial(options, callback).catch((error: Error) => callback(error, null)),
  });
}
