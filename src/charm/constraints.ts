import { CharmError } from './error.js';

const MEBIBYTES = { '': 1n, M: 1n, G: 1024n, T: 1024n ** 2n, P: 1024n ** 3n };
const ARCHITECTURES = ['amd64', 'arm64', 'ppc64el', 's390x', 'riscv64'] as const;

/** Each reader gives `undefined` for a value that it cannot read. */
const size = {
  expected: 'a size such as 512M or 4G',
  read(text: string): number | undefined {
    const [, whole, fraction = '', unit = ''] = /^(\d{1,20})(?:\.(\d{1,20}))?([MGTP]?)$/.exec(text) ?? [];
    if (whole === undefined) return undefined;
    // In whole numbers, so that rounding up never adds a MiB that only floating point had.
    const scale = 10n ** BigInt(fraction.length);
    return safe((BigInt(whole + fraction) * MEBIBYTES[unit as keyof typeof MEBIBYTES] + scale - 1n) / scale);
  },
};
const count = {
  expected: 'a whole number',
  read: (text: string): number | undefined => (/^\d{1,20}$/.test(text) ? safe(BigInt(text)) : undefined),
};
const names = {
  expected: 'names with commas between them',
  read: (text: string): string[] | undefined => (/(^|,)\^?(,|$)/.test(text) ? undefined : text.split(',')),
};
const word = { expected: 'a name', read: (text: string): string => text };
const arch = {
  expected: `one of ${ARCHITECTURES.join(', ')}`,
  read: (text: string) => ARCHITECTURES.find((each) => each === text),
};
const flag = {
  expected: 'true or false',
  read: (text: string): boolean | undefined => (['true', 'false'].includes(text) ? text === 'true' : undefined),
};

const READERS = {
  cores: count,
  mem: size,
  'root-disk': size,
  arch,
  'instance-type': word,
  zones: names,
  spaces: names,
  tags: names,
  'cpu-power': count,
  'instance-role': word,
  'image-id': word,
  'virt-type': word,
  'root-disk-source': word,
  container: word,
  'allocate-public-ip': flag,
};
type Key = keyof typeof READERS;

/** Sizes are in MiB. `null` is a key with an empty value, which in Juju lifts an inherited constraint. */
export type JujuConstraints = { [K in Key]?: NonNullable<ReturnType<(typeof READERS)[K]['read']>> | null };

/** Reads Juju's `key=value key=value`, in which a backslash escapes a space. */
export function parseConstraints(text: string): JujuConstraints {
  const parsed: Partial<Record<Key, unknown>> = {};
  for (const pair of text.match(/(?:\\ |\S)+/g) ?? []) {
    const [, name, value] = /^([^=]+)=(.*)$/.exec(pair.replaceAll('\\ ', ' ')) ?? [];
    if (name === undefined || value === undefined)
      throw new CharmError(`the constraint "${pair}" is not key=value; write them as "cores=2 mem=4G"`);
    const key = keyCalled(name);
    if (key in parsed) throw new CharmError(`the constraint ${key} is given twice; keep one`);
    parsed[key] = value === '' ? null : READERS[key].read(value);
    if (parsed[key] === undefined) {
      const hint = value.includes('=') ? '; put spaces, not commas, between constraints' : '';
      throw new CharmError(`the constraint ${name} must be ${READERS[key].expected}, not "${value}"${hint}`);
    }
  }
  return parsed as JujuConstraints;
}

function keyCalled(name: string): Key {
  if (name === 'cpu-cores') return 'cores';
  if (Object.hasOwn(READERS, name)) return name as Key;
  throw new CharmError(
    `unknown constraint "${name}"; use cores, mem, root-disk, arch, instance-type, zones, spaces or tags`,
  );
}

function safe(value: bigint): number | undefined {
  return value <= Number.MAX_SAFE_INTEGER ? Number(value) : undefined;
}
