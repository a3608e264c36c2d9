import { isUtf8 } from 'node:buffer';
import { createWriteStream, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import ignore, { type Ignore } from 'ignore';
import yazl from 'yazl';
import { entryPointTargets } from './entry-points.js';
import { CharmError } from './error.js';
import { FIXED_TIME, normalizeFiles } from './pack.js';
import { checkTree, cleanPath, type TreeEntry } from './paths.js';

/** What Juju leaves out, and the folder of `billet dev`, which holds an administrator's token. */
const ALWAYS_IGNORED = ['.git', '.svn', '.hg', '.bzr', '.tox', '/build/', '.jujuignore', '.billet'];
const MAX_SCRIPT_BYTES = 1024 * 1024;

interface FolderEntry extends TreeEntry {
  size: number;
  executable: boolean;
}

/** Packs a charm's folder into `destination`. The bytes depend on names, contents, links and execute bits alone. */
export async function packFolder(folder: string, destination: string, maxBytes: number): Promise<void> {
  const entries = [...walk(folder, '', ignoreRules(folder))];
  checkTree(entries);
  const programs = entryPointTargets(entries);
  for (const entry of entries) entry.executable ||= programs.has(entry.path);
  const zip = new yazl.ZipFile();
  const output = zip.outputStream as PassThrough;
  zip.on('error', (error: Error) => output.destroy(error));
  for (const entry of entries) addEntry(zip, join(folder, entry.path), entry);
  zip.end();
  async function* limited(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of chunks) {
      if ((bytes += chunk.length) > maxBytes)
        throw new CharmError(
          `it packs to more than ${maxBytes / 1024 ** 2} MiB; list what it does not need in .jujuignore`,
        );
      yield chunk;
    }
  }
  await pipeline(output, limited, createWriteStream(destination));
}

function ignoreRules(folder: string): Ignore {
  const file = join(folder, '.jujuignore');
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  // Rules that are misread would let out what they were meant to keep in.
  if (!isUtf8(bytes) || bytes.includes(0)) throw new CharmError('.jujuignore is not UTF-8 text; save it as that');
  const rules = new TextDecoder().decode(bytes).split(/\r\n?|\n/);
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(ALWAYS_IGNORED).add(rules);
}

function* walk(root: string, parent: string, rules: Ignore): Generator<FolderEntry> {
  for (const name of readdirSync(join(root, parent)).sort()) {
    const path = parent === '' ? name : `${parent}/${name}`;
    const stats = lstatSync(join(root, path));
    if (rules.ignores(stats.isDirectory() ? `${path}/` : path)) continue;
    const entry = { path: cleanPath(path), size: stats.size, executable: (stats.mode & 0o100) !== 0 };
    if (stats.isSymbolicLink()) {
      yield { ...entry, type: 'link', target: readlinkSync(join(root, path)) };
    } else if (stats.isDirectory()) {
      yield { ...entry, type: 'folder' };
      yield* walk(root, path, rules);
    } else if (stats.isFile()) {
      yield { ...entry, type: 'file' };
    } else {
      throw new CharmError(`"${path}" is not a file, folder or link; list it in .jujuignore`);
    }
  }
}

function addEntry(zip: yazl.ZipFile, file: string, entry: FolderEntry): void {
  const name = `./${entry.path}`;
  if (entry.type === 'folder') return zip.addEmptyDirectory(name, { ...FIXED_TIME, mode: 0o40755 });
  if (entry.target !== undefined)
    return zip.addBuffer(Buffer.from(entry.target), name, { ...FIXED_TIME, mode: 0o120777, compress: false });
  const options = { ...FIXED_TIME, mode: entry.executable ? 0o100755 : 0o100644 };
  const mended = mendedScript(file, entry);
  if (mended) zip.addBuffer(mended, name, { ...options, compress: false });
  else zip.addFile(file, name, options);
}

/** A script that was saved with a BOM or CRLF cannot run as it is, so it is mended as an inline one would be. */
function mendedScript(file: string, { path, size, executable }: FolderEntry): Buffer | undefined {
  if (!executable || size > MAX_SCRIPT_BYTES) return undefined;
  const bytes = readFileSync(file);
  if (!isUtf8(bytes) || !/^(\uFEFF#!|#!.*\r\n)/.test(bytes.toString('utf8', 0, 256))) return undefined;
  return Buffer.from(normalizeFiles({ [path]: bytes.toString() })[0]?.[1] ?? '');
}
