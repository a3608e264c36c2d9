import { CharmError } from './error.js';

/** As many as Linux follows. */
const MAX_LINK_HOPS = 40;
const MAX_PATH_BYTES = 1024;
/** For all the links of a charm together. A step is one part of a path. */
const MAX_LINK_STEPS = 200_000;

export interface TreeEntry {
  path: string;
  type: 'file' | 'folder' | 'link';
  /** Where a link points. */
  target?: string | undefined;
}

/** The path without `.` and empty parts; the empty string for the charm's root. */
export function cleanPath(path: string): string {
  const parts = path.split('/').filter((part) => part !== '' && part !== '.');
  if (path.startsWith('/') || parts.includes('..')) throw new CharmError(`the path "${path}" leaves the charm`);
  if (/[\0\\]/.test(path) || Buffer.byteLength(path) > MAX_PATH_BYTES) {
    throw new CharmError(`the path "${path.slice(0, 100)}" has a backslash, a NUL or over ${MAX_PATH_BYTES} bytes`);
  }
  return parts.join('/');
}

/** Refuses a tree that could write, or lead a reader, outside the charm's folder. */
export function checkTree(entries: TreeEntry[]): void {
  const byPath = new Map<string, TreeEntry>();
  for (const entry of entries) {
    const twin = byPath.get(entry.path);
    if (twin && (twin.type !== 'folder' || entry.type !== 'folder')) {
      throw new CharmError(`the path "${entry.path}" appears twice`);
    }
    byPath.set(entry.path, entry);
  }
  // With the slash made the lowest character, what is inside a path comes right after it.
  const sorted = [...byPath.keys()].map((path) => path.replaceAll('/', '\0')).sort();
  for (const [index, key] of sorted.entries()) {
    const [parent, next] = [byPath.get(key.replaceAll('\0', '/')), sorted[index + 1]];
    if (parent && parent.type !== 'folder' && next?.startsWith(`${key}\0`))
      throw new CharmError(`"${next.replaceAll('\0', '/')}" is inside the ${parent.type} "${parent.path}"`);
  }
  const effort = { steps: 0 };
  for (const { path, type } of entries) if (type === 'link') followLinks(path, byPath, effort);
}

/** Where `path` really leads. Links are followed one by one, as two harmless ones can leave the charm together. */
export function followLinks(path: string, byPath: Map<string, TreeEntry>, effort = { steps: 0 }): string {
  /** The path to each folder on the way, and the parts still to go with the next one last. */
  const [walked, ahead]: [string[], string[]] = [[], path.split('/').reverse()];
  let hops = 0;
  for (let part = ahead.pop(); part !== undefined; part = ahead.pop()) {
    if (++effort.steps > MAX_LINK_STEPS)
      throw new CharmError(`the charm's links take over ${MAX_LINK_STEPS} steps to follow`);
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (walked.pop() === undefined) throw new CharmError(`the link "${path}" leaves the charm`);
      continue;
    }
    const here = walked.length > 0 ? `${walked.at(-1)}/${part}` : part;
    const target = here.length > MAX_PATH_BYTES ? undefined : byPath.get(here)?.target;
    if (target === undefined) walked.push(here);
    else if (target.startsWith('/')) throw new CharmError(`the link "${path}" leaves the charm`);
    else if (++hops > MAX_LINK_HOPS) throw new CharmError(`the link "${path}" goes round in a loop`);
    else ahead.push(...target.split('/').reverse());
  }
  return walked.at(-1) ?? '';
}
