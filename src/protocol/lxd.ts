import * as z from 'zod';

/** One call to the LXD of the agent's machine. The operator holds all the logic, and the agent only relays. */
export const LxdCall = z.object({
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']),
  path: z.string().startsWith('/1.0'),
  body: z.unknown().optional(),
});
export type LxdCall = z.infer<typeof LxdCall>;

export const MAX_LXD_REPLY_BYTES = 4 * 2 ** 20;

export const LxdAnswer = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('replied'), status: z.int(), text: z.string() }),
  /** `absent`: the machine has no LXD to call. `failed`: it has, and the call may have taken effect. */
  z.object({ outcome: z.enum(['absent', 'failed']), why: z.string().max(4096) }),
]);
export type LxdAnswer = z.infer<typeof LxdAnswer>;

export const LxdCallMessage = z.object({ type: z.literal('lxd'), id: z.int(), call: LxdCall });
export type LxdCallMessage = z.infer<typeof LxdCallMessage>;

export const LxdAnswerMessage = z.object({ type: z.literal('lxd'), id: z.int(), answer: LxdAnswer });
export type LxdAnswerMessage = z.infer<typeof LxdAnswerMessage>;
