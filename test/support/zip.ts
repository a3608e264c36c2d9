import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import yazl from 'yazl';

/** A zip of files and links. `UP` in a name becomes `..`, which the library would refuse to write. */
export async function zip(entries: Record<string, string | { link: string } | { text: string; mode: number }>) {
  const archive = new yazl.ZipFile();
  for (const [name, entry] of Object.entries(entries)) {
    const { text, mode } =
      typeof entry === 'string'
        ? { text: entry, mode: 0o100755 }
        : 'link' in entry
          ? { text: entry.link, mode: 0o120777 }
          : entry;
    archive.addBuffer(Buffer.from(text), name, { mode, compress: false });
  }
  archive.end();
  const bytes = await buffer(archive.outputStream);
  return Buffer.from(bytes.toString('latin1').replaceAll('UP/', '../'), 'latin1');
}

export const sha256 = (bytes: Buffer | string) => createHash('sha256').update(bytes).digest('hex');

/** An HTTP server on loopback for the length of the test. Gives its URL. */
export async function serve(listener: RequestListener, host = '127.0.0.1') {
  const server = createServer(listener);
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://${host}:${(server.address() as AddressInfo).port}`;
}
