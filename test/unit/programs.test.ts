import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findPrograms } from '../../src/dev/programs.js';
import { scratchFolder } from '../support/scratch.js';
import { serve, sha256 } from '../support/zip.js';

/** Stands in for micromamba: it notes its arguments and makes the prefix. */
const PROGRAM = '#!/bin/sh\necho "$@" >>"$0.calls"\nwhile [ "$1" != --prefix ]; do shift; done\nmkdir -p "$2/bin"\n';

async function setUp(checksum: string) {
  const [cacheFolder, requests, said] = [scratchFolder(), [] as string[], [] as string[]];
  const path = join(cacheFolder, 'path');
  mkdirSync(path);
  const micromambaRelease = await serve(({ url }, response) =>
    response.end((requests.push(url!), url!.endsWith('.sha256') ? `${checksum}\n` : PROGRAM)),
  );
  return {
    cacheFolder,
    path,
    requests,
    said,
    find: () => findPrograms({ say: (line) => said.push(line), path, cacheFolder, micromambaRelease }),
  };
}

test('with nothing on PATH, micromamba is downloaded and pinned builds are installed, once', async () => {
  const { cacheFolder, path, requests, said, find } = await setUp(sha256(PROGRAM));
  writeFileSync(join(path, 'kubectl'), '', { mode: 0o755 });
  const [programs, again] = await Promise.all([find(), find()]);
  expect(programs).toMatchObject({
    kubectl: join(path, 'kubectl'),
    etcd: expect.stringMatching(`^${cacheFolder}/.*/bin/etcd$`),
  });
  expect([again, await find()]).toEqual([programs, programs]);
  expect(requests).toHaveLength(2);
  expect(readFileSync(join(cacheFolder, 'micromamba.calls'), 'utf8')).toMatch(
    /^create .*--override-channels --channel conda-forge kubernetes-server=1[\d.]+ .* etcd=3[\d.]+\n$/,
  );
  expect(said).toEqual([
    expect.stringContaining('Downloading micromamba'),
    expect.stringContaining('Installing Kubernetes'),
  ]);
});

test('a download with the wrong checksum is neither kept nor run', async () => {
  const { cacheFolder, find } = await setUp(sha256('something else'));
  await expect(find()).rejects.toThrow(`has the checksum ${sha256(PROGRAM)}`);
  expect(['micromamba', 'micromamba.calls'].filter((name) => existsSync(join(cacheFolder, name)))).toEqual([]);
});

test('with every program on PATH, nothing is fetched', async () => {
  const { path, requests, find } = await setUp('');
  for (const name of ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'])
    writeFileSync(join(path, name), '', { mode: 0o755 });
  expect([(await find()).etcd, requests]).toEqual([join(path, 'etcd'), []]);
});
