import { openSync } from 'node:fs';
import * as z from 'zod';

// `juju-exec` and the agent exchange lines of JSON on a socket: the arguments one way, then pieces of the answer back.

export const ExecArguments = z.array(z.string());

export const ExecPiece = z.object({
  stdout: z.string().optional(),
  stderr: z.string().optional(),
  /** In the last piece. */
  code: z.int().optional(),
});
export type ExecPiece = z.infer<typeof ExecPiece>;

/** A socket's path has room for about a hundred bytes, so this goes through a descriptor of its folder. */
export function execSocketPath(runFolder: string): string {
  return `/proc/self/fd/${openSync(runFolder, 'r')}/exec.socket`;
}
