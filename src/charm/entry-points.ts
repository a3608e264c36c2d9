import { basename, dirname } from 'node:path/posix';
import { followLinks, type TreeEntry } from './paths.js';

/** A file that the agent runs. */
export function isEntryPoint(path: string): boolean {
  return /^(dispatch|(hooks|actions)\/[^/.]+)$/.test(path);
}

/** Where the entry points of a checked tree lead. Each may be a link, and so may its folder. */
export function entryPointTargets(entries: TreeEntry[]): Set<string> {
  const byPath = new Map(entries.map((entry) => [entry.path, entry]));
  const inFolders = ['hooks', 'actions'].flatMap((folder) => {
    const real = followLinks(folder, byPath) || '.';
    return entries.filter(({ path }) => dirname(path) === real && isEntryPoint(`${folder}/${basename(path)}`));
  });
  return new Set(['dispatch', ...inFolders.map(({ path }) => path)].map((path) => followLinks(path, byPath)));
}
