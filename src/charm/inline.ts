import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { type ArchiveEntry, withArchive } from './archive.js';
import { isEntryPoint } from './entry-points.js';
import { isScript, normalizeFiles } from './pack.js';

/** `kubectl apply` keeps a copy of each object in an annotation, which holds 256 KiB. */
const MAX_INLINE_BYTES = 192 * 1024;

/** The archive as a Charm's `files`, if it is small and they would unpack to the same tree. */
export function asInlineFiles(file: string): Promise<Record<string, string> | undefined> {
  return withArchive(file, async (entries) => {
    const leaves = entries.filter(({ type }) => type !== 'folder');
    if (leaves.reduce((sum, { size, path }) => sum + size + path.length, 0) > MAX_INLINE_BYTES) return undefined;
    const hasEmptyFolder = entries.some(
      ({ type, path }) => type === 'folder' && !leaves.some((leaf) => leaf.path.startsWith(`${path}/`)),
    );
    if (hasEmptyFolder) return undefined;
    const texts: [string, string][] = [];
    for (const entry of leaves) {
      const text = await inlineText(entry);
      if (text === undefined) return undefined;
      texts.push([entry.path, text]);
    }
    const files = Object.fromEntries(texts.sort(([a], [b]) => (a < b ? -1 : 1)));
    // Go's JSON, which kubectl writes, spends six bytes on each of these three.
    const json = JSON.stringify(files).replace(/[<>&]/g, '\\u0000');
    return Buffer.byteLength(json) <= MAX_INLINE_BYTES ? files : undefined;
  });
}

async function inlineText({ type, path, executable, ...entry }: ArchiveEntry): Promise<string | undefined> {
  if (type !== 'file') return undefined;
  const bytes = await buffer(entry.read());
  if (!isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  // Control characters, and those that YAML 1.1 reads as line breaks, would not survive a manifest.
  if (/[^\P{Cc}\t\r\n]|[\u2028\u2029\uFFFE\uFFFF]/u.test(text)) return undefined;
  const keepsMode = isEntryPoint(path) || executable === isScript(path, text);
  return keepsMode && normalizeFiles({ [path]: text })[0]?.[1] === text ? text : undefined;
}
