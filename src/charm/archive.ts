import { text } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import yauzl from 'yauzl';
import { CharmError } from './error.js';
import { checkTree, cleanPath, type TreeEntry } from './paths.js';

export const MAX_ARCHIVE_BYTES = 1024 ** 3;
const MAX_UNPACKED_BYTES = 4 * 1024 ** 3;
const MAX_ENTRIES = 100_000;
/** Names, links, comments and extra fields, all of which are held in memory. */
const MAX_INDEX_BYTES = 16 * 1024 ** 2;
const MAX_LINK_BYTES = 1024;

const FILE_TYPE_BITS = 0o170000;
const LINK_TYPE = 0o120000;

export interface ArchiveEntry extends TreeEntry {
  size: number;
  executable: boolean;
  read(): AsyncIterable<Buffer>;
}

/** Opens a packed charm, checks its limits and paths, and lends its entries to `use`. */
export async function withArchive<T>(file: string, use: (entries: ArchiveEntry[]) => Promise<T>): Promise<T> {
  const zip = await yauzl.openPromise(file, { lazyEntries: true, autoClose: false }).catch(asCharmError);
  try {
    return await use(await readEntries(zip).catch(asCharmError));
  } finally {
    zip.close();
  }
}

async function readEntries(zip: yauzl.ZipFile): Promise<ArchiveEntry[]> {
  if (zip.entryCount > MAX_ENTRIES) throw new CharmError(`the archive has more than ${MAX_ENTRIES} entries`);
  const entries: ArchiveEntry[] = [];
  let [unpackedBytes, indexBytes] = [0, 0];
  for await (const entry of zip.eachEntry()) {
    const { fileName, uncompressedSize: size } = entry;
    unpackedBytes += size;
    if (unpackedBytes > MAX_UNPACKED_BYTES) throw new CharmError('the archive unpacks to more than 4 GiB');
    const mode = entry.externalFileAttributes >>> 16;
    const type = fileName.endsWith('/') ? 'folder' : (mode & FILE_TYPE_BITS) === LINK_TYPE ? 'link' : 'file';
    if (type === 'link' && size > MAX_LINK_BYTES) throw new CharmError(`the link "${fileName}" is too long`);
    indexBytes +=
      entry.fileNameLength + entry.extraFieldLength + entry.fileCommentLength + (type === 'link' ? size : 0);
    if (indexBytes > MAX_INDEX_BYTES) throw new CharmError("the archive's list of files is larger than 16 MiB");
    // Each is an object many times its size, and none is needed any more.
    entry.extraFields = [];
    const read = (): AsyncIterable<Buffer> => readChecked(zip, entry);
    const target = type === 'link' ? await text(read()) : undefined;
    const path = cleanPath(fileName);
    if (path !== '') entries.push({ path, type, target, size, executable: (mode & 0o100) !== 0, read });
  }
  checkTree(entries);
  return entries;
}

/** The library leaves checksums to its caller. */
async function* readChecked(zip: yauzl.ZipFile, entry: yauzl.Entry): AsyncGenerator<Buffer> {
  let checksum = 0;
  try {
    for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
    if (checksum !== entry.crc32) throw new Error('its checksum is wrong');
  } catch (cause) {
    if (isSystemError(cause as Error)) throw cause;
    throw new CharmError(`${entry.fileName} is damaged in the archive: ${(cause as Error).message}`, { cause });
  }
}

/** Such as a full disk, which is not the charm's fault. */
function isSystemError({ syscall }: NodeJS.ErrnoException): boolean {
  return syscall !== undefined;
}

function asCharmError(cause: Error): never {
  if (cause instanceof CharmError || isSystemError(cause)) throw cause;
  const escaping = /^(?:invalid relative|absolute) path: (.*)/s.exec(cause.message);
  if (escaping) throw new CharmError(`the path "${escaping[1]}" leaves the charm`);
  throw new CharmError(`the file is not a charm archive: ${cause.message}`, { cause });
}
