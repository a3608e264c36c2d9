import * as z from 'zod';
import { reference } from './fields.js';

const UNITS = { k: 1e3, M: 1e6, G: 1e9, T: 1e12, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

// A bare number is refused: it means bytes to Kubernetes and MiB to Juju.
const size = z
  .string()
  .max(20)
  .regex(new RegExp(`^[0-9]+(\\.[0-9]+)?(${Object.keys(UNITS).join('|')})$`));

const words = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string().min(1).max(255).describe('One name.')).max(64).describe(description).optional();

export const Constraints = z.object({
  cores: z.int().min(0).describe('The least number of CPU cores.').optional(),
  memory: size.describe('The least memory, with a unit, such as 4Gi.').optional(),
  rootDisk: size.describe('The least size of the root disk, with a unit, such as 20Gi.').optional(),
  arch: z.enum(['amd64', 'arm64', 'ppc64el', 's390x', 'riscv64']).describe('The CPU architecture.').optional(),
  instanceType: z.string().max(255).describe("The cloud's own name for a type of instance.").optional(),
  zones: words('The availability zones that may be used.'),
  spaces: words('Spaces of the Cloud that the machine must be in. A leading ^ excludes one.'),
  tags: words('Tags that the machine must have. A leading ^ excludes one.'),
});
export type Constraints = z.infer<typeof Constraints>;

/** What a Machine asks of its cloud. An Application has the same fields, for the Machines made for it. */
export const provisioningFields = {
  cloudRef: reference('Cloud').describe('The Cloud that instances come from.').default({ name: 'default' }),
  constraints: Constraints.describe('What an instance must have. Read when it is provisioned.').optional(),
  base: z
    .string()
    .max(63)
    .regex(/^[a-z][a-z0-9-]*@[0-9a-z.]+$/)
    .describe('The operating system, such as ubuntu@24.04. Read when an instance is provisioned.')
    .optional(),
};

export function toBytes(quantity: string): number {
  const unit = quantity.replace(/^[0-9.]+/, '') as keyof typeof UNITS;
  return Math.ceil(parseFloat(quantity) * UNITS[unit]);
}

export function toQuantity(bytes: number): string {
  return `${Math.floor(bytes / UNITS.Mi)}Mi`;
}

/** Parts a list of spaces or tags into those asked for and those with a leading `^`. */
export function splitExclusions(names: string[] = []): { wanted: string[]; excluded: string[] } {
  return {
    wanted: names.filter((name) => !name.startsWith('^')),
    excluded: names.filter((name) => name.startsWith('^')).map((name) => name.slice(1)),
  };
}

/**
 * A Machine's own constraints over its Cloud's. Zero or an empty value lifts a default, and is left out. A type and
 * the sizes that it fixes are one choice, so giving either drops the default for the other.
 */
export function withDefaults(own: Constraints = {}, defaults: Constraints = {}): Constraints {
  const given = withoutEmpty(own);
  const displaced = {
    ...(given.instanceType && { cores: undefined, memory: undefined, arch: undefined }),
    ...((given.cores ?? given.memory) && { instanceType: undefined }),
  };
  return withoutEmpty({ ...defaults, ...displaced, ...own });
}

export function withoutEmpty(constraints: Constraints): Constraints {
  const isGiven = ([name, value]: [string, Constraints[keyof Constraints]]): boolean => {
    if (Array.isArray(value)) return value.length > 0;
    return Boolean(name === 'memory' || name === 'rootDisk' ? parseFloat(String(value)) : value);
  };
  return Object.fromEntries(Object.entries(constraints).filter(isGiven));
}
