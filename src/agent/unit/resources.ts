import { existsSync, readFileSync } from 'node:fs';
import { copyFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Release } from '../../protocol/goal.js';
import type { Archives } from '../disk/archives.js';
import { patiently } from '../patience.js';

/** The path of a unit's own copy of a resource, which is downloaded only if that copy is missing or out of date. */
export async function placeResource(
  archives: Archives,
  folder: string,
  name: string,
  { sha256, filename }: Release['resources'][string],
): Promise<string> {
  const home = join(folder, encodeURIComponent(name).replaceAll('.', '%2E'));
  const [file, receipt] = [join(home, basename(filename)), `${home}.sha256`];
  if (existsSync(file) && existsSync(receipt) && readFileSync(receipt, 'utf8') === sha256) return file;
  // Any error may pass: an operator that has just started answers 404 until it has the file again.
  const downloaded = await patiently(
    () => archives.get(sha256),
    () => true,
  );
  await rm(receipt, { force: true });
  await rm(home, { recursive: true, force: true });
  await mkdir(dirname(file), { recursive: true });
  await copyFile(downloaded, file);
  await writeFile(receipt, sha256);
  return file;
}
