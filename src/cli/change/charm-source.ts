import { createHash } from 'node:crypto';
import { createReadStream, existsSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type CharmSpec, MAX_UPLOAD_BYTES } from '../../api/charm.js';
import { type CharmDescription, describeCharm } from '../../charm/describe.js';
import { packFolder } from '../../charm/folder.js';
import { asInlineFiles } from '../../charm/inline.js';
import { messageOf } from '../../kube/errors.js';

export type Source = { type: 'folder' | 'archive' | 'bundle'; path: string } | { type: 'charmhub'; name: string };

/** A charm that is ready to be put in a model. */
export interface PreparedCharm extends CharmDescription {
  spec: CharmSpec;
  /** In hex. The same content gets the same Charm. */
  digest: string;
  /** The file that `spec.upload` describes. */
  archive: string;
}

export function classifySource(argument: string): Source {
  const stats = statSync(argument, { throwIfNoEntry: false });
  if (!stats) {
    if (/^(ch:)?[a-z][a-z0-9-]*$/.test(argument)) return { type: 'charmhub', name: argument.replace(/^ch:/, '') };
    throw new Error(`there is no folder or file "${argument}"; give the path of a charm's folder or a .charm file`);
  }
  if (!stats.isDirectory()) return { type: /\.ya?ml$/i.test(argument) ? 'bundle' : 'archive', path: argument };
  const has = (name: string): boolean => existsSync(join(argument, name));
  if (has('metadata.yaml')) return { type: 'folder', path: argument };
  if (has('bundle.yaml')) return { type: 'bundle', path: join(argument, 'bundle.yaml') };
  // Before packing, which for a folder named by mistake could take long.
  const step = has('charmcraft.yaml')
    ? 'this is a source tree, so pack it with charmcraft first'
    : "give a charm's folder";
  throw new Error(`${argument} has no metadata.yaml; ${step}`);
}

export async function prepareCharm(type: 'folder' | 'archive', path: string): Promise<PreparedCharm> {
  try {
    const archive = type === 'folder' ? await packToScratch(path) : path;
    const { size } = statSync(archive);
    if (size > MAX_UPLOAD_BYTES)
      throw new Error(
        `it is larger than ${MAX_UPLOAD_BYTES / 1024 ** 2} MiB; serve it over HTTP, and apply a Charm with its url`,
      );
    const description = await describeCharm(archive);
    const files = await asInlineFiles(archive);
    const hash = createHash('sha256');
    await pipeline(files ? [JSON.stringify(files)] : createReadStream(archive), hash);
    const digest = hash.digest('hex');
    return { ...description, archive, digest, spec: files ? { files } : { upload: { sha256: digest, size } } };
  } catch (cause) {
    throw new Error(`cannot deploy ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function packToScratch(folder: string): Promise<string> {
  const scratch = mkdtempSync(join(tmpdir(), 'billet-deploy-'));
  process.once('exit', () => rmSync(scratch, { recursive: true, force: true }));
  // Left to itself, a signal ends the process without an exit event.
  process.once('SIGINT', () => process.exit(130)).once('SIGTERM', () => process.exit(143));
  const archive = join(scratch, 'packed.charm');
  await packFolder(folder, archive, MAX_UPLOAD_BYTES);
  return archive;
}
