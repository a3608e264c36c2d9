import { z } from 'zod';

// Booting and upgrading. An agent of any age must understand these, since they are how it catches up: only add to them.

/** Gives the shell code that installs the agent. Followed by what `uname -m` prints. */
export const INSTALL_PATH = '/agent/v1/install/';
/** Followed by the SHA-256 of an agent or a runtime, which comes in gzip. */
export const PROGRAMS_PATH = '/agent/v1/programs/';
/** Takes a line that says which step of a boot failed, and then the end of its stderr. */
export const BOOT_FAILURE_PATH = '/agent/v1/boot-failure';

const Digest = z.string().regex(/^[0-9a-f]{64}$/);

/** An agent's bundle and the Node that runs it. A local instance has the host's Node, and so names none. */
export const Build = z.object({ agent: Digest, runtime: Digest.optional() });
export type Build = z.infer<typeof Build>;
