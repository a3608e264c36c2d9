import { createHash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { run } from './run.js';

/** The path of a Python that has `packages`, each pinned as `name==version`. Its venv is cached between runs. */
export async function pythonWith(...packages: string[]) {
  const loose = packages.find((each) => !each.includes('=='));
  if (loose) throw new Error(`pin a version of ${loose}, as name==version`);
  const base = await mustRun('python3', ['-c', 'import sys; print(sys.executable, sys.version)']);
  const id = createHash('sha256')
    .update([base, ...packages.toSorted()].join('\n'))
    .digest('hex')
    .slice(0, 16);
  const parent = join(envPaths('billet', { suffix: '' }).cache, 'test-venvs');
  const folder = join(parent, id);
  const [python, done] = [join(folder, 'bin/python'), join(folder, 'installed')];
  if (existsSync(done)) return python;

  mkdirSync(parent, { recursive: true });
  // Under a lock, since test files run side by side and a venv cannot be moved into place.
  const install = `[ -e "$0/installed" ] && exit
    python3 -m venv --clear "$0" && "$0/bin/python" -m pip install --quiet --disable-pip-version-check "$@" && touch "$0/installed"`;
  await mustRun('flock', [`${folder}.lock`, 'sh', '-c', install, folder, ...packages]);
  return python;
}

async function mustRun(program: string, args: string[]) {
  const { code, stdout, stderr } = await run(program, args);
  if (code !== 0) throw new Error(`cannot set up Python; it needs python3 with venv, and PyPI: ${stderr}`);
  return stdout;
}
