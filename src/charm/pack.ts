import yazl from 'yazl';
import { isEntryPoint } from './entry-points.js';
import { CharmError } from './error.js';
import { cleanPath } from './paths.js';

/** The zip format's first day: the same files always pack to the same bytes. */
export const FIXED_TIME = { mtime: new Date(1980, 0, 1), forceDosTimestamp: true };

/** Inline files by clean path, in order. Scripts lose a BOM and CRLF, with which no kernel would run them. */
export function normalizeFiles(files: Record<string, string>): [path: string, text: string][] {
  const entries = Object.entries(files).map(([given, text]): [string, string] => {
    const path = cleanPath(given);
    if (path === '' || given.endsWith('/')) throw new CharmError(`the path "${given}" names no file`);
    const plain = text.replace(/^\uFEFF/, '');
    return [path, isScript(path, plain) ? plain.replaceAll('\r\n', '\n') : text];
  });
  return entries.sort(([a], [b]) => (a < b ? -1 : 1));
}

export function packFiles(files: [path: string, text: string][]): NodeJS.ReadableStream {
  const zip = new yazl.ZipFile();
  for (const [path, text] of files) {
    const mode = isScript(path, text) ? 0o100755 : 0o100644;
    // The prefix keeps the library from reading a name such as "c:d" as a Windows drive.
    zip.addBuffer(Buffer.from(text), `./${path}`, { ...FIXED_TIME, mode, compress: false });
  }
  zip.end();
  return zip.outputStream;
}

export function isScript(path: string, text: string): boolean {
  return text.startsWith('#!') || isEntryPoint(path);
}
