import * as z from 'zod';

export const LINK_PATH = '/agent/v1/link';
/** Followed by the SHA-256 of the archive. */
export const CHARMS_PATH = '/agent/v1/charms/';

/** `namespace/name` of the Machine that the caller claims to be. Its key is the bearer token. */
export const MACHINE_HEADER = 'billet-machine';
/** Sent until the operator has stored the agent's own key. */
export const JOIN_TOKEN_HEADER = 'billet-join-token';

/** The operator pings this often. Either end drops a link after this many pings' worth of silence. */
export const PING_MS = 10_000;
export const MISSED_PINGS = 3;

const FIRST_REDIAL_MS = 100;
/** Short, because the operator waits only so long for its agents after a restart. */
export const MAX_REDIAL_MS = 3000;

export function redialDelay(failures: number, limitMs = MAX_REDIAL_MS): number {
  return Math.min(FIRST_REDIAL_MS * 2 ** failures, limitMs) * (0.5 + Math.random() / 2);
}

/** To an agent, and from one. The largest that an agent has cause to send is a quoted reply of its LXD. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
export const MAX_AGENT_MESSAGE_BYTES = 8 * 1024 * 1024;
/** Leaves room for the rest of its message. */
export const MAX_GOAL_BYTES = MAX_MESSAGE_BYTES - 1024;

/** Where the gateway is, and whom to trust there. */
export const Contact = z.object({
  /** `host:port` */
  gateway: z.string(),
  caCertificate: z.string(),
});
export type Contact = z.infer<typeof Contact>;

/** What an instance is born with: enough for its agent to find the gateway and prove who it is. */
export const BootConfig = z.object({
  ...Contact.shape,
  /** The agent's own note of what worked before the gateway announced another address. */
  fallback: Contact.optional(),
  machine: z.string(),
  joinToken: z.string(),
});
export type BootConfig = z.infer<typeof BootConfig>;

/** The gateway's certificate has this name whatever its address, which can then change freely. */
export const GATEWAY_SERVER_NAME = 'gateway.billet.internal';
