import * as z from 'zod';

const MAX_SOURCES = 64;
const EVERYONE = ['0.0.0.0/0', '::/0'];
/** In a Ready message, where there is no firewall. */
export const NO_EFFECT = 'has no effect';

export function cidrList(description: string): z.ZodArray<z.ZodString> {
  return z
    .array(z.string().max(49).meta({ format: 'cidr', description: 'A network in CIDR notation.' }))
    .max(MAX_SOURCES)
    .describe(description);
}

// Empty lists and maps are refused: one that a template left empty must not come to mean everyone.
const audienceFields = {
  cidrs: cidrList('').min(1).describe('The networks that may connect.').optional(),
  spaces: z
    .array(z.string().min(1).max(63).describe('A space of the Cloud.'))
    .min(1)
    .max(MAX_SOURCES)
    .describe('The spaces whose subnets may connect.')
    .optional(),
};

const Audience = z.object(audienceFields).describe('Who may connect. With neither field, everyone.');
export type Audience = z.infer<typeof Audience>;

export const Expose = z
  .object({
    ...audienceFields,
    endpoints: z
      .record(z.string(), Audience)
      .meta({
        description: 'Who may reach the ports of each endpoint. Other endpoints then need cidrs or spaces to be open.',
        minProperties: 1,
        maxProperties: 64,
      })
      .optional(),
  })
  .describe("Opens the cloud's firewall for the ports that its units have opened. Empty, it opens them to everyone.");
export type Expose = z.infer<typeof Expose>;

/** Juju's form: by endpoint, with "" for all those that have no entry. */
export type Audiences = Record<string, Audience>;

export function audiencesOf(expose: Expose | undefined): Audiences {
  if (!expose) return {};
  const { endpoints, ...rest } = expose;
  return !endpoints || rest.cidrs || rest.spaces ? { '': rest, ...endpoints } : endpoints;
}

export function exposeOf({ '': rest, ...endpoints }: Audiences): Expose | undefined {
  if (Object.keys(endpoints).length === 0) return rest;
  return { ...(rest && withDefault(rest)), endpoints };
}

export function withDefault(audience: Audience): Audience {
  return audience.cidrs || audience.spaces ? audience : { cidrs: EVERYONE };
}
