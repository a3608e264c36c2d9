import { setFlagsFromString } from 'node:v8';

/** Left to itself, V8 takes 64 MB for new objects, and each of its threads gets a malloc arena. */
const FLAGS = ['--max-semi-space-size=4'];
const ENVIRONMENT = { MALLOC_ARENA_MAX: '1' };

/** Node takes those only at its start, so it replaces itself, unless someone has sized it already. */
export function becomeSmall(): void {
  const { execPath, execArgv, argv, env, channel } = process;
  if (!/--max.semi.space.size/.test([...execArgv, env.NODE_OPTIONS].join())) {
    // Only the standard streams outlast this, so a parent's channel must be one of them.
    const parent = channel && { NODE_CHANNEL_FD: '0' };
    process.execve?.(execPath, [execPath, ...FLAGS, ...execArgv, ...argv.slice(1)], {
      ...ENVIRONMENT,
      ...env,
      ...parent,
    });
  }
  // Given room, V8 lets its heap grow to four times what is live.
  setFlagsFromString('--heap-growing-percent=30');
  // Each TLS socket keeps a few bytes of the pool that was current when it opened, and with them all 64 KB.
  Buffer.poolSize = 2048;
}
