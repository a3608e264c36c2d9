import { CharmError } from './error.js';

/** As many as Linux follows. */
const MAX_LINK_HOPS = 40;
const MAX_PATH_BYTES = 1024;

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
  for (const { path, type } of entries) {
    for (let slash = path.indexOf('/'); slash > 0; slash = path.indexOf('/', slash + 1)) {
      const parent = byPath.get(path.slice(0, slash));
      if (parent && parent.type !== 'folder')
        throw new CharmError(`"${path}" is inside the ${parent.type} "${parent.path}"`);
    }
    if (type === 'link') followLinks(path, byPath);
  }
}

/** Where `path` really leads. Links are followed one by one, as two harmless ones can leave the charm together. */
export function followLinks(path: string, byPath: Map<string, TreeEntry>): string {
  const [walked, ahead]: [string[], string[]] = [[], path.split('/')];
  let hops = 0;
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (walked.pop() === undefined) throw new CharmError(`the link "${path}" leaves the charm`);
      continue;
    }
    const target = byPath.get([...walked, part].join('/'))?.target;
    if (target === undefined) walked.push(part);
    else if (target.startsWith('/')) throw new CharmError(`the link "${path}" leaves the charm`);
    else if (++hops > MAX_LINK_HOPS) throw new CharmError(`the link "${path}" goes round in a loop`);
    else ahead.unshift(...target.split('/'));
  }
  return walked.join('/');
}
