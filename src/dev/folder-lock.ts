import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Keeps other billet processes out of a folder. The lock is an abstract socket, so it ends with this process. */
export async function lockFolder(
  folder: string,
  { wait, signal }: { wait: boolean; signal?: AbortSignal | undefined },
): Promise<() => void> {
  const name = `\0billet-${createHash('sha256').update(realpathSync(folder)).digest('hex')}`;
  for (;;) {
    const server = createServer((socket) => socket.destroy()).unref();
    try {
      await once(server.listen(name), 'listening');
      return () => void server.close();
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw cause;
      if (!wait) throw new Error(`another billet already uses ${folder}; stop it, or give another folder`, { cause });
      await sleep(250, undefined, { signal });
    }
  }
}
