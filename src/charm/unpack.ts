import { closeSync, existsSync, lstatSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, rm, rmdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pMap from 'p-map';
import { type ArchiveEntry, withArchive } from './archive.js';
import { entryPointTargets } from './entry-points.js';

const PARALLEL_FILES = 8;

/** Remembers which paths came from an archive, as opposed to those that the charm made while it ran. */
export interface Inventory {
  read(): string[];
  write(paths: string[]): void;
}

/** Unpacks over what is in `folder`. Only paths that an earlier archive brought, and this one lacks, are removed. */
export function unpackCharm(file: string, folder: string, inventory: Inventory): Promise<void> {
  return withArchive(file, async (entries) => {
    const leaves = entries.filter(({ type }) => type !== 'folder');
    const paths = new Set(leaves.map(({ path }) => path));
    const brought = new Set(inventory.read());
    for (const path of paths) requireRoom(folder, path, brought);
    const obsolete = brought.difference(paths);
    // Both sets are on record while both may be on disk, so that a crash here leaves nothing unaccounted for.
    inventory.write([...obsolete, ...paths]);
    for (const path of obsolete) await removeWithEmptyParents(folder, path);
    const folders = new Set(entries.map(({ path, type }) => (type === 'folder' ? path : dirname(path))));
    for (const path of folders) await mkdir(join(folder, path), { recursive: true });
    // An entry point is run even if whoever packed it lost its mode.
    const programs = entryPointTargets(entries);
    for (const entry of leaves) entry.executable ||= programs.has(entry.path);
    await pMap(leaves, (entry) => writeEntry(entry, join(folder, entry.path)), { concurrency: PARALLEL_FILES });
    if (!paths.has('revision')) await writeFile(join(folder, 'revision'), '0');
    inventory.write([...paths]);
  });
}

/** A file takes the place of a folder only if nothing that the charm made goes with that. */
function requireRoom(folder: string, path: string, brought: Set<string>): void {
  const destination = join(folder, path);
  if (!existsSync(destination) || !lstatSync(destination).isDirectory()) return;
  // A link that is about to go leads to a folder that stays.
  for (let parent = dirname(path); parent !== '.'; parent = dirname(parent))
    if (brought.has(parent) && lstatSync(join(folder, parent)).isSymbolicLink()) return;
  const own = filesIn(folder, path).find((each) => !brought.has(each));
  if (own === undefined) return;
  throw new Error(
    `the new charm has a file "${path}", but the folder of that name holds "${own}", which the charm made; move it away, or put the old charm back`,
  );
}

function filesIn(folder: string, path: string): string[] {
  return readdirSync(join(folder, path), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(folder, join(path, entry.name)) : join(path, entry.name),
  );
}

/** A charm has thousands of small files, and a trip to the thread pool costs more than a call on one of them. */
async function writeEntry(entry: ArchiveEntry, destination: string): Promise<void> {
  if (lstatSync(destination, { throwIfNoEntry: false })) rmSync(destination, { recursive: true });
  if (entry.target !== undefined) return symlink(entry.target, destination);
  const file = openSync(destination, 'w', entry.executable ? 0o755 : 0o644);
  try {
    for await (const chunk of entry.read()) writeFileSync(file, chunk);
  } finally {
    closeSync(file);
  }
}

async function removeWithEmptyParents(folder: string, path: string): Promise<void> {
  try {
    await rm(join(folder, path), { force: true });
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) await rmdir(join(folder, parent));
  } catch (error) {
    const inUse = ['ENOTEMPTY', 'ENOENT', 'ENOTDIR', 'ERR_FS_EISDIR'];
    if (!inUse.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}
