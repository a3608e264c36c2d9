import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { toBytes } from '../../src/api/constraints.js';
import { parseConstraints } from '../../src/charm/constraints.js';
import { CharmError } from '../../src/charm/error.js';
import { parseDirective, parsePlacement } from '../../src/charm/placement.js';
import { toConstraints } from '../../src/cli/change/provisioning.js';

const seeded = { seed: 4, numRuns: 1000 };
const soup = (...tokens: string[]) =>
  fc
    .array(fc.oneof({ arbitrary: fc.constantFrom(...tokens), weight: 6 }, fc.string({ unit: 'binary', maxLength: 2 })))
    .map((parts) => parts.join(''));

test.each([
  ['', {}],
  ['  cores=2 \t mem=4G\r\n', { cores: 2, mem: 4096 }],
  ['cpu-cores=0 mem=512 root-disk=1.5T', { cores: 0, mem: 512, 'root-disk': 1572864 }],
  ['mem=0.1 root-disk=0.1G', { mem: 1, 'root-disk': 103 }],
  ['tags=big\\ disk,^slow zones=a,b', { tags: ['big disk', '^slow'], zones: ['a', 'b'] }],
  ['mem= arch=arm64 allocate-public-ip=false', { mem: null, arch: 'arm64', 'allocate-public-ip': false }],
])('the constraints %j are read', (text, expected) => {
  expect(parseConstraints(text)).toEqual(expected);
});

test.each([
  ['mem', 'is not key=value'],
  ['memory=4G', 'unknown constraint "memory"'],
  ['constructor=1', 'unknown constraint'],
  ['cores=1 cpu-cores=2', 'cores is given twice'],
  ['mem= mem=1', 'mem is given twice'],
  ['mem=4g', 'a size such as'],
  ['mem=1,5G', 'a size such as'],
  ['mem=99999999999P', 'a size such as'],
  ['cores=-1', 'a whole number'],
  ['cores=2,mem=4G', 'put spaces, not commas'],
  ['arch=x86', 'one of amd64'],
  ['zones=a,,b', 'names with commas'],
])('the constraints %j are refused', (text, message) => {
  expect(() => parseConstraints(text)).toThrow(message);
});

test('a constraint that no spec can hold is refused, unless it is empty', () => {
  expect(() => toConstraints('virt-type=kvm')).toThrow('virt-type is not supported');
  expect(toConstraints('virt-type=')).toBeUndefined();
});

test('constraints reach the spec with their values, in any order', async () => {
  const names = fc.array(fc.stringMatching(/^\^?[a-z][a-z0-9 =-]{0,8}$/), { minLength: 1 });
  const values = fc.tuple(fc.nat(), fc.nat(99_999), fc.constantFrom('', 'M', 'G', 'T'), names, fc.nat(2));
  await fc.assert(
    fc.property(values, ([cores, amount, unit, tags, turn]) => {
      const pairs = [`cores=${cores}`, `mem=${amount}${unit}`, `tags=${tags.join(',').replaceAll(' ', '\\ ')}`];
      const { memory, ...rest } = toConstraints([...pairs.slice(turn), ...pairs.slice(0, turn)].join(' '))!;
      expect(rest).toEqual({ cores, tags });
      expect(toBytes(memory!)).toBe(amount * 2 ** (20 + 10 * Math.max(0, 'MGT'.indexOf(unit))));
    }),
    seeded,
  );
});

test('any text gives constraints with sound values, or a CharmError', async () => {
  const texts = soup(
    'mem=',
    'cores=',
    'tags=',
    '__proto__',
    '=',
    ' ',
    '\\',
    ',',
    '^',
    '1',
    '0',
    '.',
    'G',
    'P',
    'e9',
    '-',
  );
  await fc.assert(
    fc.property(texts, (text) => {
      let parsed;
      try {
        parsed = parseConstraints(text);
      } catch (error) {
        return error instanceof CharmError;
      }
      return (
        [parsed.mem, parsed.cores].every((each) => Number.isSafeInteger(each ?? 0) && (each ?? 0) >= 0) &&
        !parsed.tags?.includes('')
      );
    }),
    seeded,
  );
});

test('every form of placement is read', () => {
  expect(parsePlacement('3, 3/lxd/0,box,lxd,lxd:3,zone=eu-1a')).toEqual([
    { type: 'machine', machine: '3' },
    { type: 'machine', machine: '3/lxd/0' },
    { type: 'machine', machine: 'box' },
    { type: 'container' },
    { type: 'container', machine: '3' },
    { type: 'provider', key: 'zone', value: 'eu-1a' },
  ]);
});

test.each(['', '0,', 'lxd:', 'kvm:0', 'lxd:0/lxd/1', 'web/0', 'zone=', '../x', 'Box'])('%j is no placement', (text) => {
  expect(() => parsePlacement(text)).toThrow('is not a placement');
});

test('a placement that is accepted loses nothing of its text', async () => {
  await fc.assert(
    fc.property(soup('lxd', ':', '/', '0', '12', 'box', '-', 'zone', '=', '\n'), (text) => {
      let directive;
      try {
        directive = parseDirective(text);
      } catch (error) {
        return error instanceof CharmError;
      }
      if (directive.type === 'provider') return text === `${directive.key}=${directive.value}`;
      return (
        text ===
        (directive.type === 'machine' ? directive.machine : `lxd${directive.machine ? `:${directive.machine}` : ''}`)
      );
    }),
    seeded,
  );
});
