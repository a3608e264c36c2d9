import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { ExecPiece, execSocketPath } from './exec-wire.js';

/** The program `juju-exec`. It gives the exit code. */
export async function execClient(runFolder: string, args: string[]): Promise<number> {
  const refuse = (why: string): number => (process.stderr.write(`ERROR ${why}\n`), 1);
  // It would wait for the lock that its own hook holds.
  if (process.env.JUJU_CONTEXT_ID)
    return refuse('juju-exec cannot be called from within a hook: JUJU_CONTEXT_ID is set');
  try {
    const socket = connect(execSocketPath(runFolder));
    await once(socket, 'connect');
    socket.write(`${JSON.stringify(args)}\n`);
    for await (const line of createInterface({ input: socket })) {
      const { stdout, stderr, code } = ExecPiece.parse(JSON.parse(line));
      if (stdout) process.stdout.write(stdout);
      if (stderr) process.stderr.write(stderr);
      if (code !== undefined) return code;
    }
    return refuse('the agent stopped before the command had ended');
  } catch (error) {
    return refuse(
      `cannot reach the agent at ${runFolder} (${(error as NodeJS.ErrnoException).code}); it must be running, and the caller must be its user`,
    );
  }
}
