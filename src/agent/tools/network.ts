import { lookUp } from '../dictionaries.js';
import { type Address, addressIn, egressSubnet } from '../machine/network.js';
import { UsageError } from './arguments.js';
import type { Output } from './format.js';
import { RELATION_FLAG, relationOf } from './relations.js';
import { SWITCH, type Tools } from './tool.js';

const PARTS: Record<string, (address: Address) => Output> = {
  'bind-address': ({ value }) => value,
  'primary-address': ({ value }) => value,
  'ingress-address': ({ value }) => value,
  'egress-subnets': (address) => [egressSubnet(address)],
};

export const networkTools: Tools = {
  'network-get': {
    usage: '[-r ID] [--bind-address] [--ingress-address] [--egress-subnets] <binding>',
    flags: { ...RELATION_FLAG, ...Object.fromEntries(Object.keys(PARTS).map((name) => [name, SWITCH])) },
    arity: [1, 1],
    run(args, context) {
      const [binding = ''] = args.positionals;
      if (args.text('relation') !== undefined) relationOf(args, context);
      const subnets = lookUp(context.release?.bindings, binding);
      if (!subnets) throw new Error(`no network config found for binding "${binding}"`);
      const address = addressIn(context.services.surroundings().addresses, subnets);
      const asked = Object.entries(PARTS).flatMap(([name, part]): [string, Output][] =>
        args.isOn(name) ? [[name, part(address)]] : [],
      );
      if (asked.length > 1) return Object.fromEntries(asked);
      return asked[0]?.[1] ?? describe(address, args.text('format') !== 'json');
    },
  },
  'unit-get': {
    usage: '<private-address | public-address>',
    arity: [1, 1],
    run({ positionals: [key] }, { services, state }) {
      if (key !== 'private-address' && key !== 'public-address')
        throw new UsageError(`unknown setting "${key}": use private-address or public-address`);
      const publicAddress = key === 'public-address' ? state.machine.publicAddress : undefined;
      return publicAddress ?? addressIn(services.surroundings().addresses).value;
    },
  },
};

/** Juju's YAML also has the older spellings of three keys, which charms still read. */
function describe(address: Address, withOldKeys: boolean): Output {
  const { value, cidr, mac, interfaceName } = address;
  const device = {
    'mac-address': mac,
    'interface-name': interfaceName,
    addresses: [{ hostname: '', value, cidr, ...(withOldKeys && { address: value }) }],
    ...(withOldKeys && { macaddress: mac, interfacename: interfaceName }),
  };
  return { 'bind-addresses': [device], 'egress-subnets': [egressSubnet(address)], 'ingress-addresses': [value] };
}
