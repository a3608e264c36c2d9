import { createHash, randomUUID } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { EnvHttpProxyAgent, fetch } from 'undici';

export const MICROMAMBA_RELEASE = 'https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0';

const PLATFORMS: Record<string, string> = { x64: 'linux-64', arm64: 'linux-aarch64', ppc64: 'linux-ppc64le' };
const DEADLINE_MS = 600_000;

/** Downloads micromamba from its makers' release to `destination`, if it has the checksum published beside it. */
export async function downloadMicromamba(release: string, destination: string): Promise<void> {
  const url = `${release}/micromamba-${PLATFORMS[process.arch] ?? process.arch}`;
  const [program, published] = await Promise.all([get(url), get(`${url}.sha256`)]);
  const expected = /[0-9a-f]{64}/i.exec(published.toString())?.[0].toLowerCase();
  const actual = createHash('sha256').update(program).digest('hex');
  if (actual !== expected)
    throw new Error(`${url} has the checksum ${actual}, not the published ${expected ?? '(none)'}`);
  const draft = `${destination}.${randomUUID()}`;
  await mkdir(dirname(destination), { recursive: true });
  await writeFile(draft, program, { mode: 0o755 });
  await rename(draft, destination);
}

async function get(url: string): Promise<Buffer> {
  const dispatcher = new EnvHttpProxyAgent();
  try {
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(DEADLINE_MS) });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const cause = ((error as Error).cause ?? error) as Error;
    throw new Error(`cannot download ${url}: ${cause.message}; install micromamba yourself, and try again`, {
      cause: error,
    });
  } finally {
    await dispatcher.destroy();
  }
}
