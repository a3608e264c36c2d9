import * as z from 'zod';

// Booting and upgrading. An agent of any age must understand these, since they are how it catches up: only add to them.

/** Gives the shell code that installs the agent. Followed by what `uname -m` prints. */
export const INSTALL_PATH = '/agent/v1/install/';
/** Followed by the SHA-256 of an agent, a runtime or its library, which comes in gzip. */
export const PROGRAMS_PATH = '/agent/v1/programs/';
/** Takes a line that says which step of a boot failed, and then the end of its stderr. */
export const BOOT_FAILURE_PATH = '/agent/v1/boot-failure';

const Digest = z.string().regex(/^[0-9a-f]{64}$/);

/** An agent's bundle and the Node that runs it. A local instance has the host's Node, and so names none. */
export const Build = z.object({ agent: Digest, runtime: Digest.optional() });
export type Build = z.infer<typeof Build>;

/** Node needs it, and a small image lacks it. It goes beside the runtime. */
export const LIBATOMIC = 'libatomic.so.1';

/** A new agent has this long to start and hear from the operator, before the one that it replaces comes back. */
export const TRIAL_SECONDS = 30;

/** Lines of Node's report of a crash that do not help: the source, which in a bundle is pages long, and the stack. */
export const CRASH_NOISE = /^ *(at |\^*$|Node\.js v)|^.{1000}/;

const Word = z.string().max(255);

/** Tells an agent that it is its turn to become another build. It lapses with the link that carried it. */
export const Upgrade = z.object({
  /** An upgrade that has failed on a machine is not tried there again under the same id. */
  id: Word,
  build: Build,
  libatomic: Digest.optional(),
  /** For Node. */
  flags: z.array(z.string().regex(/^--[\w=-]+$/)),
});
export type Upgrade = z.infer<typeof Upgrade>;

export const UpgradeFailure = z.object({ id: Word, message: z.string().max(2048) });
export type UpgradeFailure = z.infer<typeof UpgradeFailure>;

/** What an agent says of itself first on each link, and again when it changes. */
export const Installed = z.object({
  build: Build,
  /** As Node names it. */
  arch: Word,
  failure: UpgradeFailure.optional(),
  /** It is about to drop the link, to start as another build. */
  restarting: z.boolean(),
});
export type Installed = z.infer<typeof Installed>;
