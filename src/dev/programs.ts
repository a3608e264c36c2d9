import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import which from 'which';
import { lockFolder } from './folder-lock.js';
import { downloadMicromamba, MICROMAMBA_RELEASE } from './micromamba.js';

const NAMES = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'] as const;
/** The path of each program that a control plane needs. */
export type Programs = Record<(typeof NAMES)[number], string>;

const KUBERNETES = '1.34.3';
const ETCD = '3.4.16';

export interface CondaPackages {
  /** Its name in the cache, which must change when `packages` does. */
  folder: string;
  title: string;
  megabytes: number;
  packages: string[];
}

export const CONTROL_PLANE: CondaPackages = {
  folder: `kubernetes-${KUBERNETES}-etcd-${ETCD}`,
  title: `Kubernetes ${KUBERNETES} and etcd ${ETCD}`,
  megabytes: 200,
  packages: [`kubernetes-server=${KUBERNETES}`, `kubernetes-client=${KUBERNETES}`, `etcd=${ETCD}`],
};

export interface ProgramOptions {
  say: (line: string) => void;
  signal?: AbortSignal;
  path?: string;
  cacheFolder?: string;
  micromambaRelease?: string;
}

/** Takes each program from PATH if it is there, and the rest from pinned conda-forge builds, installed once. */
export async function findPrograms(options: ProgramOptions): Promise<Programs> {
  const onPath = NAMES.map((name) => which.sync(name, { nothrow: true, path: options.path }));
  const installed = onPath.includes(null) ? await installFromCondaForge(CONTROL_PLANE, options) : '';
  return Object.fromEntries(
    NAMES.map((name, index) => [name, onPath[index] ?? join(installed, 'bin', name)]),
  ) as Programs;
}

/** Installs the packages into the cache unless they are there, and gives the folder that holds their `bin`. */
export async function installFromCondaForge(
  { folder, title, megabytes, packages }: CondaPackages,
  options: ProgramOptions,
): Promise<string> {
  const { say, signal, cacheFolder = envPaths('billet', { suffix: '' }).cache } = options;
  const prefix = join(cacheFolder, folder);
  const complete = join(prefix, 'complete');
  if (existsSync(complete)) return prefix;
  await mkdir(cacheFolder, { recursive: true });
  const unlock = await lockFolder(cacheFolder, { wait: true, signal });
  try {
    if (existsSync(complete)) return prefix;
    const micromamba = await findMicromamba(options, cacheFolder);
    say(`Installing ${title} into ${prefix} (once; a download of about ${megabytes} MB)`);
    await rm(prefix, { recursive: true, force: true });
    const root = join(cacheFolder, 'micromamba-root');
    const args = ['create', '--yes', '--quiet', '--root-prefix', root, '--prefix', prefix, '--override-channels'];
    await promisify(execFile)(micromamba, [...args, '--channel', 'conda-forge', ...packages], { signal }).catch(
      (cause: Error & { stderr?: string }) => {
        throw new Error(
          `micromamba could not install ${packages.join(' ')}: ${cause.stderr?.trim() || cause.message}`,
          { cause },
        );
      },
    );
    await rm(root, { recursive: true, force: true });
    await writeFile(complete, '');
    return prefix;
  } finally {
    unlock();
  }
}

async function findMicromamba(
  { say, path, micromambaRelease = MICROMAMBA_RELEASE }: ProgramOptions,
  cacheFolder: string,
): Promise<string> {
  const found = which.sync('micromamba', { nothrow: true, path });
  const cached = join(cacheFolder, 'micromamba');
  if (found === null && !existsSync(cached)) {
    say(`Downloading micromamba from ${micromambaRelease}`);
    await downloadMicromamba(micromambaRelease, cached);
  }
  return found ?? cached;
}
