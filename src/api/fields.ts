import * as z from 'zod';

const OBJECT_NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;

export function objectName(description: string, maxLength = 253): z.ZodString {
  return z.string().max(maxLength).regex(OBJECT_NAME).describe(description);
}

export function reference(kind: string, maxLength?: number): z.ZodObject<{ name: z.ZodString }> {
  return z.object({ name: objectName(`The name of a ${kind} in this namespace.`, maxLength) });
}

export function time(description: string): z.ZodString {
  return z.string().meta({ format: 'date-time', description });
}

/** A status field with a state: what it is, why, and since when. */
export function stateFields<const States extends readonly [string, ...string[]]>(
  states: States,
): { state: z.ZodEnum<{ [State in States[number]]: State }>; message: z.ZodString; lastTransitionTime: z.ZodString } {
  return {
    state: z.enum(states).describe(`One of ${states.join(', ')}.`),
    message: z.string().describe('The detail or cause of the state.'),
    lastTransitionTime: time('When state last changed.'),
  };
}

export const LastFailure = z
  .object({
    reason: z.string().describe('The kind of failure, as one word.'),
    message: z.string().describe('The failure, in the words of the cloud or the hook.'),
    time: time('When billet learned of it.'),
  })
  .describe('The latest failure. It stays after recovery.');
export type LastFailure = z.infer<typeof LastFailure>;

export const Workload = z.object(stateFields(['Unknown', 'Maintenance', 'Waiting', 'Blocked', 'Active', 'Terminated']));
export type Workload = z.infer<typeof Workload>;

export const handledRetry = z.string().describe('The value of billet.dev/retry that was last acted on.').optional();
