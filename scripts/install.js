// Lets `npm start` and `npm test` work on a fresh clone: installs the locked dependencies unless they are there.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.log('Installing dependencies');
  const args = ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  process.exitCode = spawnSync('npm', args, { stdio: 'inherit' }).status ?? 1;
}
