import { createHash } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { serve, sha256, zip } from './zip.js';

interface Action {
  'instance-key': string;
  name: string;
  channel?: string;
  revision?: number;
  base: { name: string; channel: string; architecture: string } | null;
  'resource-revisions'?: { name: string; revision: number }[];
}

interface Revision {
  name: string;
  revision: number;
  files: Record<string, string>;
  archive: Buffer;
}

const BASE = { name: 'ubuntu', channel: '22.04', architecture: 'amd64' };

/** A Charmhub on loopback, which the operator and the CLI use for the rest of the test. Call it before `startModel`. */
export async function startCharmhub() {
  const hub = new LoopbackCharmhub();
  hub.url = await serve(async (request, response) => {
    if (hub.isDown) return void response.writeHead(503).end('<html>down</html>');
    if (request.method === 'POST' && request.url === '/v2/charms/refresh')
      return void response.end(JSON.stringify(hub.refresh((await json(request)) as Parameters<typeof hub.refresh>[0])));
    const [, folder, id = ''] = request.url!.split('/');
    if (folder === 'download') return void response.writeHead(302, { location: `/storage/${id}` }).end();
    response.end(hub.isCorrupt ? 'something else' : hub.blobs.get(id));
  });
  vi.stubEnv('BILLET_CHARMHUB_URL', hub.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  return hub;
}

class LoopbackCharmhub {
  url = '';
  isDown = false;
  isCorrupt = false;
  readonly actions: Action[] = [];
  readonly blobs = new Map<string, Buffer>();
  readonly #revisions: Revision[] = [];
  readonly #resources = new Map<string, string[]>();
  readonly #channels = new Map<string, Revision>();

  /** Revisions count from 1. One that has a bundle.yaml is a bundle. */
  async publish(name: string, files: Record<string, string>, channel = 'stable') {
    const revision = this.#revisions.filter((each) => each.name === name).length + 1;
    this.#revisions.push({ name, revision, files, archive: await zip(files) });
    this.#channels.set(`${name} ${channel}`, this.#revisions.at(-1)!);
  }

  /** The latest revision is in every channel of every charm. */
  publishResource(name: string, content: string) {
    this.#resources.set(name, [...(this.#resources.get(name) ?? []), content]);
  }

  refresh({ context, actions, fields }: { context?: unknown[]; actions: Action[]; fields: string[] }) {
    if (!context) return { 'error-list': [{ code: 'bad-argument', message: 'context is required' }] };
    this.actions.push(...actions);
    const results = actions.map((action) => ({
      'instance-key': action['instance-key'],
      ...this.#answer(action, fields),
    }));
    return { results, 'error-list': [] };
  }

  #answer({ name, channel, revision, base, 'resource-revisions': asked = [] }: Action, fields: string[]) {
    const refuse = (code: string, message: string, extra?: object) => ({ error: { code, message, extra } });
    if (!this.#revisions.some((each) => each.name === name)) return refuse('name-not-found', 'No such name.');
    const found = channel
      ? this.#channels.get(`${name} ${channel}`)
      : this.#revisions.find((each) => each.name === name && each.revision === revision);
    if (channel && base?.name === 'NA')
      return refuse('invalid-charm-base', 'Choose a base.', { 'default-bases': [BASE] });
    if (!found || (channel && base?.channel !== BASE.channel))
      return refuse('revision-not-found', 'No such release.', { releases: [{ channel: 'stable', base: BASE }] });
    const latest = [...this.#resources].map(([name, contents]) => ({ name, revision: contents.length }));
    const resources = (channel ? latest : asked).flatMap((each) => {
      const content = this.#resources.get(each.name)?.[each.revision - 1];
      return content === undefined ? [] : [{ ...each, type: 'file', download: this.#offer(Buffer.from(content)) }];
    });
    const charm = {
      name,
      type: 'bundle.yaml' in found.files ? 'bundle' : 'charm',
      revision: found.revision,
      bases: [BASE],
      download: this.#offer(found.archive),
      resources,
      'metadata-yaml': found.files['metadata.yaml'],
      'config-yaml': found.files['config.yaml'] ?? '{}\n',
    };
    return { charm: Object.fromEntries(Object.entries(charm).filter(([field]) => fields.includes(field))) };
  }

  #offer(bytes: Buffer) {
    const id = sha256(bytes);
    this.blobs.set(id, bytes);
    const sha384 = createHash('sha384').update(bytes).digest('hex');
    return { url: `${this.url}/download/${id}`, size: bytes.length, 'hash-sha-256': id, 'hash-sha-384': sha384 };
  }
}
