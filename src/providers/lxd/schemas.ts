import * as z from 'zod';

/** Go writes an empty list or map as null. */
export const listOf = <Item extends z.ZodType>(item: Item): z.ZodType<z.infer<Item>[]> =>
  z
    .array(item)
    .nullish()
    .transform((list) => list ?? []);

const mapOf = <Item extends z.ZodType>(item: Item): z.ZodType<Record<string, z.infer<Item>>> =>
  z
    .record(z.string(), item)
    .nullish()
    .transform((map) => map ?? {});

const Config = mapOf(z.string());
const Devices = mapOf(Config);
export type Device = Record<string, string>;
export type Devices = Record<string, Device>;

export const Greeting = z.object({ auth: z.string(), api_extensions: listOf(z.string()) });

/** Only a trusted client is told this. */
export const Server = z.object({
  environment: z.object({
    server: z.string(),
    server_name: z.string(),
    server_clustered: z.boolean(),
    architectures: listOf(z.string()),
  }),
});
export type Server = z.infer<typeof Server>['environment'];

export const Profile = z.object({ devices: Devices });
export const Member = z.object({ server_name: z.string(), status: z.string(), architecture: z.string() });
export const Resources = z.object({ cpu: z.object({ total: z.int() }), memory: z.object({ total: z.number() }) });
export const Network = z.object({ name: z.string(), type: z.string(), managed: z.boolean(), config: Config });
export type Network = z.infer<typeof Network>;

const Addresses = listOf(z.object({ family: z.string(), address: z.string(), netmask: z.string(), scope: z.string() }));
export const NetworkState = z.object({ addresses: Addresses });

export const LxdInstance = z.object({
  name: z.string(),
  status: z.string(),
  status_code: z.int(),
  architecture: z.string(),
  location: z.string().default(''),
  config: Config,
  expanded_config: Config,
  expanded_devices: Devices,
  /** Only where it was asked for. */
  state: z.object({ network: mapOf(z.object({ hwaddr: z.string(), addresses: Addresses })) }).nullish(),
});
export type LxdInstance = z.infer<typeof LxdInstance>;
